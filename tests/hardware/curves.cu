// Kernels written to the methods of RRZE-HPC/gpu-benches, whose results are published for cards
// that we cannot measure. Each argument is a point, "KIND:A:B". For each, it prints the units of
// work of its last launch, which an empty one follows.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr size_t kStreamBytes = size_t{24} << 20;
constexpr size_t kArenaBytes = size_t{512} << 20;
cudaDeviceProp card;
char* arena;

template <typename T>
T* at(size_t bytes) {
  return reinterpret_cast<T*>(arena + bytes);
}

__device__ size_t thread_number() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void touch_nodes(void** nodes, const unsigned* order, size_t count, int node_words) {
  size_t sum = 0;
  for (size_t i = threadIdx.x; i < count; i += blockDim.x)
    sum += reinterpret_cast<size_t>(nodes[size_t{order[i]} * node_words]);
  if (sum == 1) *nodes = nullptr;
}

__global__ void chase(void** start, int loads) {
  void** node = start;
#pragma unroll 32
  for (int i = 0; i < loads; ++i) node = static_cast<void**>(*node);
  if (node == nullptr) *start = nullptr;
}

// The L1 is emptied between launches, so a chain that might fit in it is followed for many laps.
double latency(size_t kib, int node_bytes) {
  const int words = node_bytes / 8;
  std::vector<unsigned> order(kib * 1024 / node_bytes);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  std::vector<void*> nodes(order.size() * words);
  for (size_t i = 0; i < order.size(); ++i)
    nodes[size_t{order[i]} * words] = at<void*>(0) + size_t{order[(i + 1) % order.size()]} * words;
  unsigned* device_order = at<unsigned>(kArenaBytes / 2);
  cudaMemcpy(arena, nodes.data(), nodes.size() * 8, cudaMemcpyHostToDevice);
  cudaMemcpy(device_order, order.data(), order.size() * 4, cudaMemcpyHostToDevice);
  touch_nodes<<<1, 1024>>>(at<void*>(0), device_order, order.size(), words);
  const int loads = kib <= 256 ? 200000 : std::min<size_t>(order.size(), 20000);
  chase<<<1, 1>>>(at<void*>(0) + size_t{order[0]} * words, loads);
  return loads;
}

template <int kInputs, bool kStores>
__global__ void stream_once(double* out, const double* __restrict__ in, size_t count) {
  const size_t i = thread_number();
  if (i >= count) return;
  const double value = kInputs == 0   ? 0.23
                       : kInputs == 1 ? in[i]
                       : kInputs == 2 ? 1.2 * in[i] + in[count + i]
                                      : in[i] * in[2 * count + i] + in[count + i];
  if (kStores || value == 123) out[i] = value;
}

// Each launch goes on through the arena, so that the L2 is as in the middle of a long stream.
template <int kInputs, bool kStores>
double stream(int block, int blocks_per_sm) {
  static size_t offset = 0;
  const size_t count = kStreamBytes / 8 / (kInputs + kStores);
  const auto kernel = stream_once<kInputs, kStores>;
  const auto launch = [&](int threads, int shared) {
    kernel<<<count / threads + 1, threads, shared>>>(at<double>(offset) + kInputs * count,
                                                     at<double>(offset), count);
    offset = (offset + kStreamBytes) % (kArenaBytes / kStreamBytes * kStreamBytes);
  };
  for (const bool is_first = offset == 0; is_first && offset <= card.l2CacheSize;) launch(1024, 0);
  const int shared = card.sharedMemPerMultiprocessor / (blocks_per_sm + 1) + 1024;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
  launch(block, shared);
  return kStreamBytes;
}

__global__ void read_shared_set(const double* data, double* out, int count, int passes) {
  double sum = 0;
  int i = threadIdx.x;
#pragma unroll 32
  for (int load = 0; load < passes * (count / 256); ++load) {
    sum += data[i];
    i = i + 256 < count ? i + 256 : threadIdx.x;
  }
  if (sum == 123) *out = sum;
}

// Every SM reads the same buffer.
double shared_set(size_t kib) {
  const int count = kib * 128 / 256 * 256;
  const int passes = std::max<size_t>(1, 4096 / kib);
  read_shared_set<<<card.multiProcessorCount, 256>>>(at<double>(0), at<double>(0), count, passes);
  return 8.0 * count * passes * card.multiProcessorCount;
}

__global__ void read_spread_set(const double* data, double* out, int pieces) {
  double sum = 0;
  for (int step = 0; step < 32; ++step) {
    const size_t i = 2048 * (size_t{1} * pieces * step + blockIdx.x % pieces) + threadIdx.x;
    sum += data[i] * data[i + 1024];
  }
  if (sum == 123) *out = sum;
}

// Each block reads 512 KiB of the buffer.
double spread_set(size_t kib) {
  const int pieces = kib / 512;
  const int blocks = 4 * card.multiProcessorCount;
  read_spread_set<<<2 * pieces, 1024>>>(at<double>(0), at<double>(0), pieces);
  read_spread_set<<<blocks, 1024>>>(at<double>(0), at<double>(0), pieces);
  return blocks * 524288.0;
}

__global__ void read_strided(const float* data, float* out, int stride, int zero) {
  const float* own = data + threadIdx.x % 64 * stride;
  float sum = 0;
  for (int lap = 0; lap < 128; ++lap, own += zero) {
    for (int i = 0; i < 32; i += 8) sum += own[i] * own[i + 4];
  }
  if (sum == 123) *out = sum;
}

double strides(int stride) {
  read_strided<<<1, 1024>>>(at<float>(0), at<float>(0), stride, 0);
  return 32 * 128 * 8;
}

__global__ void nothing() {}

double run_point(const std::string& kind, int a, int b) {
  if (kind == "latency") return latency(a, b);
  if (kind == "init") return stream<0, true>(a, b);
  if (kind == "read") return stream<1, false>(a, b);
  if (kind == "scale") return stream<1, true>(a, b);
  if (kind == "triad3") return stream<2, true>(a, b);
  if (kind == "triad4") return stream<3, true>(a, b);
  if (kind == "shared_set") return shared_set(a);
  return kind == "spread_set" ? spread_set(a) : strides(a);
}

}  // namespace

int main(int argc, char** argv) {
  cudaGetDeviceProperties(&card, 0);
  cudaMalloc(&arena, kArenaBytes);
  for (int i = 1; i < argc; ++i) {
    char kind[16];
    int a = 0, b = 0;
    if (std::sscanf(argv[i], "%15[^:]:%d:%d", kind, &a, &b) < 2) return 2;
    const double units = run_point(kind, a, b);
    nothing<<<1, 1>>>();
    std::printf("units %.0f\n", units);
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
