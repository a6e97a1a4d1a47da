// Kernels written to the methods of RRZE-HPC/gpu-benches, BabelStream and NVBench, whose results
// are published for cards that we cannot measure. Each argument is a point, "KIND:A:B". Its last
// two launches are followed by a marker, and it prints how much more work the second does. The
// difference of their cycles leaves out the start, as the sources' long runs do.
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

// The L1 is emptied between launches, so a chain that might fit in it gets a lap to fill it.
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
  const bool might_fit = kib <= 512;
  const int first_lap = might_fit ? order.size() : 0;
  const int loads = std::min<size_t>(might_fit ? 20000 : order.size(), 20000);
  for (const int more : {0, loads})
    chase<<<1, 1>>>(at<void*>(0) + size_t{order[0]} * words, first_lap + more);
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
  const auto kernel = stream_once<kInputs, kStores>;
  const auto launch = [&](size_t bytes, int threads, int shared) {
    const size_t count = bytes / 8 / (kInputs + kStores);
    offset = offset + bytes > kArenaBytes ? 0 : offset;
    kernel<<<count / threads + 1, threads, shared>>>(at<double>(offset) + kInputs * count,
                                                     at<double>(offset), count);
    offset += bytes;
  };
  if (offset == 0) launch(size_t{2} * card.l2CacheSize, 1024, 0);
  const int shared =
      blocks_per_sm == 0 ? 0 : card.sharedMemPerMultiprocessor / (blocks_per_sm + 1) + 1024;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
  launch(kStreamBytes / 4, block, shared);
  launch(kStreamBytes, block, shared);
  return kStreamBytes * 3 / 4;
}

__global__ void copy_in_strides(const int* in, int* out, size_t count) {
  for (size_t i = thread_number(); i < count; i += size_t{gridDim.x} * blockDim.x) out[i] = in[i];
}

double strided_copy(int block, int grid) {
  constexpr size_t kCount = 1 << 21;
  for (const size_t part : {0, 1, 2})
    copy_in_strides<<<grid, block>>>(at<int>(part << 26), at<int>((part + 4) << 26),
                                     kCount << part / 2);
  return kCount * 8;
}

template <int kRows>
__global__ void __launch_bounds__(256, 1)
    read_shared_set(const double* data, double* out, int passes, int zero) {
  double sum = 0;
#pragma unroll(kRows < 32 ? 32 / kRows : 1)
  for (int pass = 0; pass < passes; ++pass, data += zero) {
#pragma unroll 32
    for (int row = 0; row < kRows; ++row) sum += data[256 * row + threadIdx.x];
    sum *= 1.3;
  }
  if (sum == 123) *out = sum;
}

// Every SM reads the same buffer. As in the source, its size is known to the compiler.
template <int kKiB, int... kOthers>
double shared_set(int kib) {
  if constexpr (sizeof...(kOthers) > 0) {
    if (kib != kKiB) return shared_set<kOthers...>(kib);
  }
  const int passes = std::max(1, 2048 / kKiB);
  for (const int all : {1, 2, 2 + passes})
    read_shared_set<kKiB / 2>
        <<<card.multiProcessorCount, 256>>>(at<double>(0), at<double>(0), all, 0);
  return kib == kKiB ? 1024.0 * kKiB * passes * card.multiProcessorCount : 0;
}

// The first wave's blocks start part of the way through, as they are staggered in a long run.
__global__ void read_spread_set(const double* data, double* out, int pieces, int wave) {
  double sum = 0;
  for (int step = max(0, 31 - 32 * static_cast<int>(blockIdx.x) / wave); step < 32; ++step) {
    const size_t i = 2048 * (size_t{1} * pieces * step + blockIdx.x % pieces) + threadIdx.x;
    sum += data[i] * data[i + 1024];
  }
  if (sum == 123) *out = sum;
}

// Each block reads 512 KiB of the buffer.
double spread_set(size_t kib) {
  const int pieces = kib / 512;
  const int blocks = 2 * card.multiProcessorCount;
  read_spread_set<<<2 * pieces, 1024>>>(at<double>(0), at<double>(0), pieces, 1);
  for (const int all : {blocks, 2 * blocks})
    read_spread_set<<<all, 1024>>>(at<double>(0), at<double>(0), pieces, blocks);
  return blocks * 524288.0;
}

__global__ void read_strided(const float* data, float* out, int stride, int laps, int zero) {
  const float* own = data + threadIdx.x % 64 * stride;
  float sum = 0;
  for (int lap = 0; lap < laps; ++lap, own += zero) {
    for (int i = 0; i < 32; i += 8) sum += own[i] * own[i + 4];
  }
  if (sum == 123) *out = sum;
}

double strides(int stride) {
  for (const int laps : {4, 132})
    read_strided<<<1, 1024>>>(at<float>(0), at<float>(0), stride, laps, 0);
  return 32 * 128 * 8;
}

__global__ void marker() {}

double run_point(const std::string& kind, int a, int b) {
  if (kind == "latency") return latency(a, b);
  if (kind == "init") return stream<0, true>(a, b);
  if (kind == "read") return stream<1, false>(a, b);
  if (kind == "scale") return stream<1, true>(a, b);
  if (kind == "triad3") return stream<2, true>(a, b);
  if (kind == "triad4") return stream<3, true>(a, b);
  if (kind == "shared_set") return shared_set<2, 24, 52, 80, 108, 172, 524, 1844>(a);
  if (kind == "strided_copy") return strided_copy(a, b);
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
    marker<<<1, 1>>>();
    std::printf("units %.0f\n", units);
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
