// Kernels that each press on one limit of the simulator. Usage: stress KIND AMOUNT
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr unsigned kTableWords = 1 << 22;

__global__ void empty() {}

__global__ void fill_table(unsigned* table) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  table[i] = (i * 1664525 + 1013904223) % kTableWords;
}

__global__ void short_blocks(const unsigned* table, unsigned* out) {
  const unsigned i = (blockIdx.x * blockDim.x + threadIdx.x) % kTableWords;
  unsigned value = table[i];
  for (int round = 0; round < 8; ++round) value = (value ^ value >> 7) * 0x9E3779B1;
  out[i] = value;
}

// Each lane hashes its way to a word of its own, as a hash join does.
__global__ void gathers(const unsigned* table, unsigned* out, int count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned key = i;
  for (int step = 0; step < count; ++step) {
    for (int round = 0; round < 8; ++round) key = (key ^ key >> 7) * 0x9E3779B1 + step;
    key += table[key >> 10];
  }
  out[i] = key;
}

__global__ void chase(const unsigned* table, unsigned* out, int count) {
  unsigned at = 0;
  for (int step = 0; step < count; ++step) at = table[at];
  *out = at;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string kind = argv[1];
  const int amount = std::atoi(argv[2]);
  unsigned *table = nullptr, *out = nullptr;
  cudaMalloc(&table, kTableWords * sizeof(unsigned));
  cudaMalloc(&out, kTableWords * sizeof(unsigned));
  if (kind == "gathers" || kind == "chase") fill_table<<<kTableWords / 1024, 1024>>>(table);

  if (kind == "short_blocks") short_blocks<<<amount, 256>>>(table, out);
  if (kind == "gathers") gathers<<<132 * 8, 256>>>(table, out, amount);
  if (kind == "chase") chase<<<1, 1>>>(table, out, amount);
  for (int i = 0; i < amount && (kind == "queued" || kind == "awaited"); ++i) {
    empty<<<1, 32>>>();
    if (kind == "awaited") cudaDeviceSynchronize();
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
