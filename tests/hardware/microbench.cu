// Measures the values in a profile. It runs unchanged on a card and under warpsim, and prints
// "name,value,unit" lines. Usage: microbench [GROUP...]
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int kUnroll = 64;
constexpr int kLaps = 8;

long long* cycles;
unsigned* sink;
cudaDeviceProp card;

void report(const std::string& name, double value, const char* unit) {
  std::printf("%s,%.2f,%s\n", name.c_str(), value, unit);
}

template <typename T>
T* allocate(size_t count) {
  T* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  return data;
}

long long fetch_cycles() {
  long long value = 0;
  cudaMemcpy(&value, cycles, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

// Each operation is a type with a value and one step that depends on the step before.
#define OPERATION(Name, Type, ...)                                  \
  struct Name {                                                     \
    using Value = Type;                                             \
    __device__ static void step(Value& x, Value y) { __VA_ARGS__; } \
  }
OPERATION(Fp32, float, asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x) : "f"(y)));
OPERATION(Fp64, double, asm volatile("fma.rn.f64 %0, %0, %1, %1;" : "+d"(x) : "d"(y)));
#if __CUDA_ARCH__ >= 530 || !defined(__CUDA_ARCH__)
OPERATION(Half2, unsigned, asm volatile("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(y)));
#else
OPERATION(Half2, unsigned, x += y);
#endif
OPERATION(Multiply, unsigned, asm volatile("mad.lo.u32 %0, %0, %0, %1;" : "+r"(x) : "r"(y)));
OPERATION(Integer, unsigned, asm volatile("shf.l.wrap.b32 %0, %0, %1, %1;" : "+r"(x) : "r"(y)));
OPERATION(Special, float, asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)));
OPERATION(Convert, int, x = __float_as_int(__int2float_rn(x)));
OPERATION(Divide, float, x = __fdiv_rn(y + 1.0f, x + 1.0f));
OPERATION(Shuffle, unsigned, x = __shfl_xor_sync(~0u, x, y));
OPERATION(Barrier, unsigned, __syncthreads());

// A card lets a clock read pass a plain barrier, but not a branch on a barrier's result.
__device__ void wait_for_block() {
  if (__syncthreads_count(1) == 0) __trap();
}

// The first lap fills the instruction caches, and is not timed.
template <typename Body>
__device__ void time_laps(long long* out, Body body) {
  long long start = 0;
#pragma unroll 1
  for (int lap = 0; lap <= kLaps; ++lap) {
    if (lap == 1) {
      wait_for_block();
      start = clock64();
    }
    body();
  }
  wait_for_block();
  if (threadIdx.x == 0) *out = clock64() - start;
}

template <typename Operation, int kChains, int kSteps>
__global__ void run_chains(long long* out, unsigned* keep, typename Operation::Value seed) {
  typename Operation::Value x[kChains];
  for (int i = 0; i < kChains; ++i) x[i] = seed + threadIdx.x + i;
  time_laps(out, [&] {
#pragma unroll
    for (int i = 0; i < kSteps * kChains; ++i) Operation::step(x[i % kChains], seed);
  });
  for (int i = 0; i < kChains; ++i) keep[threadIdx.x] += static_cast<unsigned>(x[i]);
}

// Two lengths of body, so that the loop's own cost cancels.
double cycles_per_step(const std::function<void()>& shorter, const std::function<void()>& longer,
                       int more_steps) {
  shorter();
  const long long base = fetch_cycles();
  longer();
  return static_cast<double>(fetch_cycles() - base) / (kLaps * more_steps);
}

template <typename Operation, int kChains>
double time_operation(int threads) {
  return cycles_per_step(
      [=] { run_chains<Operation, kChains, kUnroll / 2><<<1, threads>>>(cycles, sink, 1); },
      [=] { run_chains<Operation, kChains, kUnroll><<<1, threads>>>(cycles, sink, 1); },
      kUnroll / 2 * kChains);
}

template <typename Operation>
void measure_operation(const std::string& name) {
  report(name + ".latency", time_operation<Operation, 1>(32), "cycles");
  report(name + ".lanes", 512 / time_operation<Operation, 4>(512), "results/cycle/SM");
}

__global__ void short_loop(long long* out, unsigned* keep, int trips) {
  float x = *keep;
  time_laps(out, [&] {
#pragma unroll 1
    for (int i = 0; i < trips; ++i) Fp32::step(x, x);
  });
  *keep = x;
}

void pipelines() {
  measure_operation<Fp32>("fp32");
  measure_operation<Fp64>("fp64");
  if (card.major >= 6) measure_operation<Half2>("half2");
  measure_operation<Multiply>("multiply");
  measure_operation<Integer>("integer");
  measure_operation<Special>("sfu");
  measure_operation<Convert>("convert");
  measure_operation<Divide>("divide");
  measure_operation<Shuffle>("shuffle");
  for (const int threads : {32, 256, 1024}) {
    report("barrier." + std::to_string(threads), time_operation<Barrier, 1>(threads), "cycles");
  }
  report("loop",
         cycles_per_step([] { short_loop<<<1, 32>>>(cycles, sink, 16); },
                         [] { short_loop<<<1, 32>>>(cycles, sink, 48); }, 32),
         "cycles");
}

template <int kChains, int kSteps>
__global__ void run_tensor(long long* out, unsigned* keep) {
  const unsigned operand = keep[threadIdx.x];
  float sums[kChains][4];
  for (int i = 0; i < 4 * kChains; ++i) sums[i / 4][i % 4] = __uint_as_float(keep[i]);
  time_laps(out, [&] {
#pragma unroll
    for (int i = 0; i < kSteps * kChains; ++i) {
#if __CUDA_ARCH__ >= 800
      float* sum = sums[i % kChains];
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, "
          "{%4,%4}, {%0,%1,%2,%3};"
          : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
          : "r"(operand));
#endif
    }
  });
  for (int i = 0; i < 4 * kChains; ++i) keep[i] = __float_as_uint(sums[i / 4][i % 4]);
}

template <int kChains>
double time_tensor(int threads) {
  return cycles_per_step([=] { run_tensor<kChains, 16><<<1, threads>>>(cycles, sink); },
                         [=] { run_tensor<kChains, 32><<<1, threads>>>(cycles, sink); },
                         16 * kChains);
}

void tensor() {
  if (card.major < 8) return;
  cudaMemset(sink, 0, 4096);
  report("tensor.latency", time_tensor<1>(32), "cycles");
  report("tensor.fma", 16 * 2048 / time_tensor<4>(512), "FMA/cycle/SM");
}

__constant__ unsigned constant_chain[64];

enum class OnChip { shared_load, shared_atomic, constant_load };

// Each lane keeps reading its own word, `stride` words from the next lane's.
template <OnChip kKind, int kSteps>
__global__ void chase_on_chip(long long* out, unsigned* keep, int stride) {
  __shared__ unsigned words[32 * 32];
  for (int i = threadIdx.x; i < 32 * 32; i += blockDim.x)
    words[i] = __cvta_generic_to_shared(&words[i]);
  __syncthreads();
  unsigned x =
      kKind == OnChip::constant_load ? threadIdx.x * stride : words[threadIdx.x % 32 * stride];
  time_laps(out, [&] {
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      if (kKind == OnChip::shared_load) asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(x));
      if (kKind == OnChip::shared_atomic)
        asm volatile("atom.shared.max.u32 %0, [%0], %0;" : "+r"(x));
      if (kKind == OnChip::constant_load)
        x = *reinterpret_cast<const unsigned*>(reinterpret_cast<const char*>(constant_chain) + x);
    }
  });
  keep[threadIdx.x] = x;
}

template <OnChip kKind>
double time_on_chip(int threads, int stride) {
  return cycles_per_step([=] { chase_on_chip<kKind, 16><<<1, threads>>>(cycles, sink, stride); },
                         [=] { chase_on_chip<kKind, 32><<<1, threads>>>(cycles, sink, stride); },
                         16);
}

void on_chip() {
  for (const int stride : {1, 2, 8, 32}) {
    const std::string ways = std::to_string(stride);
    report("shared.latency.ways" + ways, time_on_chip<OnChip::shared_load>(32, stride), "cycles");
    report("shared.interval.ways" + ways, time_on_chip<OnChip::shared_load>(1024, stride) / 32,
           "cycles");
  }
  for (const int stride : {1, 0}) {
    const std::string which = stride == 0 ? "same" : "apart";
    report("shared_atomic.latency." + which, time_on_chip<OnChip::shared_atomic>(32, stride),
           "cycles");
    report("shared_atomic.interval." + which,
           time_on_chip<OnChip::shared_atomic>(1024, stride) / 32, "cycles");
  }
  report("constant.latency", time_on_chip<OnChip::constant_load>(32, 0), "cycles");
}

// All threads first touch the lines in the chain's order, which leaves the caches as two laps
// would.
__global__ void chase(void** lines, const unsigned* order, size_t count, int steps,
                      long long* out) {
  unsigned long long touched = 0;
  for (int lap = 0; lap < 2; ++lap) {
    for (size_t i = threadIdx.x; i < count; i += blockDim.x) {
      touched += __ldca(reinterpret_cast<unsigned long long*>(lines + size_t{order[i]} * 16));
    }
    __syncthreads();
  }
  auto at = reinterpret_cast<unsigned long long>(lines + size_t{order[0]} * 16);
  if (__syncthreads_or(touched == 1) || threadIdx.x != 0) return;
  time_laps(out, [&] {
#pragma unroll 32
    for (int i = 0; i < steps; ++i) asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
  });
  out[1] = at;
}

__global__ void link_lines(void** lines, const unsigned* order, size_t count) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (i < count) lines[size_t{order[i]} * 16] = lines + size_t{order[(i + 1) % count]} * 16;
}

void latency() {
  constexpr int kSteps = 256;
  const size_t l2_kib = card.l2CacheSize >> 10;
  const std::pair<const char*, size_t> footprints[] = {
      {"l1", 16}, {"l2", 1024}, {"dram", 2 * l2_kib}};
  for (const auto& [level, kib] : footprints) {
    std::vector<unsigned> order(kib * 1024 / 128);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(1));
    void** lines = allocate<void*>(order.size() * 16);
    unsigned* device_order = allocate<unsigned>(order.size());
    cudaMemcpy(device_order, order.data(), order.size() * sizeof(unsigned), cudaMemcpyHostToDevice);
    link_lines<<<order.size() / 128, 128>>>(lines, device_order, order.size());
    chase<<<1, 1024>>>(lines, device_order, order.size(), kSteps, cycles);
    report(level + std::string(".latency"), static_cast<double>(fetch_cycles()) / (kLaps * kSteps),
           "cycles");
    cudaFree(lines);
    cudaFree(device_order);
  }
}

// The best of two runs after a warm one, in microseconds.
double time_work(const std::function<void()>& work) {
  cudaEvent_t start, end;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  float best = 1e9f;
  for (int run = 0; run < 3; ++run) {
    float milliseconds = 0;
    cudaEventRecord(start);
    work();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&milliseconds, start, end);
    if (run > 0) best = std::min(best, milliseconds);
  }
  return best * 1000;
}

__global__ void triad(double* a, const double* b, const double* c) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  a[i] = b[i] + 3 * c[i];
}

__global__ void write_vectors(uint4* data) {
  data[blockIdx.x * size_t{blockDim.x} + threadIdx.x] = {};
}

// Each block reads 64 KiB, going round a buffer of `chunks` such pieces.
__global__ void read_vectors(const uint4* data, unsigned chunks, unsigned* keep) {
  const uint4* chunk = data + size_t{blockIdx.x % chunks} * 4096 + threadIdx.x;
  unsigned sum = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const uint4 value = __ldcg(chunk + i * 512);
    sum += value.x ^ value.y ^ value.z ^ value.w;
  }
  if (sum == 1) *keep = sum;
}

__global__ void add_atomically(float* words, int spread) {
  for (int i = 0; i < 16; ++i)
    atomicAdd(&words[(blockIdx.x * blockDim.x + threadIdx.x) % spread], 1.0f);
}

void bandwidth() {
  constexpr size_t kBytes = size_t{256} << 20;
  char* data = allocate<char>(3 * kBytes);
  const auto doubles = [&](int i) { return reinterpret_cast<double*>(data + i * kBytes); };
  auto* vectors = reinterpret_cast<uint4*>(data);
  const auto rate = [](const char* name, size_t bytes, const std::function<void()>& work) {
    report(name, bytes / time_work(work) / 1e3, "GB/s");
  };
  rate("dram.triad", 3 * kBytes,
       [&] { triad<<<kBytes / 8 / 512, 512>>>(doubles(0), doubles(1), doubles(2)); });
  rate("dram.read", 3 * kBytes,
       [&] { read_vectors<<<3 * kBytes / 65536, 512>>>(vectors, ~0u, sink); });
  rate("dram.write", 3 * kBytes, [&] { write_vectors<<<3 * kBytes / 16 / 512, 512>>>(vectors); });
  rate("l2.read", 3 * kBytes, [&] {
    read_vectors<<<3 * kBytes / 65536, 512>>>(vectors, card.l2CacheSize / 4 >> 16 | 1, sink);
  });
  for (const int spread : {1, 32, 1 << 18}) {
    const double time = time_work([&] {
      add_atomically<<<spread == 1 ? 16 : 1024, 256>>>(reinterpret_cast<float*>(data), spread);
    });
    report("atomics.words" + std::to_string(spread),
           (spread == 1 ? 16 : 1024) * 256 * 16 / time / 1e3, "updates/ns");
  }
  char* host = nullptr;
  cudaMallocHost(&host, kBytes / 4);
  rate("pcie.to_device", kBytes / 4,
       [&] { cudaMemcpyAsync(data, host, kBytes / 4, cudaMemcpyHostToDevice); });
  cudaFreeHost(host);
  cudaFree(data);
}

}  // namespace

__global__ void nothing() {}

void dispatch() {
  constexpr int kBlocks = 65536;
  const double one = time_work([] { nothing<<<1, 32>>>(); });
  const double many = time_work([] { nothing<<<kBlocks, 32>>>(); });
  report("launch.block_interval", (many - one) * 1000 / kBlocks, "ns");
}

// What the driver knows, under the profile's own keys.
void properties() {
  const auto attribute = [](cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, 0);
    return value;
  };
  report("architecture", card.major * 10 + card.minor, "");
  report("clock.core", attribute(cudaDevAttrClockRate) / 1e3, "MHz");
  report("clock.dram", attribute(cudaDevAttrMemoryClockRate) / 1e3, "MHz");
  report("sm.count", card.multiProcessorCount, "");
  report("sm.max_warps", card.maxThreadsPerMultiProcessor / 32, "");
  report("sm.max_blocks", card.maxBlocksPerMultiProcessor, "");
  report("sm.registers", card.regsPerMultiprocessor, "");
  report("shared.size", card.sharedMemPerMultiprocessor, "B");
  report("shared.max_per_block", card.sharedMemPerBlockOptin, "B");
  report("shared.reserved_per_block", card.reservedSharedMemPerBlock, "B");
  report("l2.size", card.l2CacheSize, "B");
  report("dram.size", card.totalGlobalMem >> 20, "MiB");
  report("dram.bus", card.memoryBusWidth, "bits");
}

// Take these launches' cycles from a profiler, or from warpsim's results.
void launches() {
  for (const int blocks : {1, 1, 1, 1024, 16384, 65536}) {
    for (const int threads : {32, 256, 1024}) nothing<<<blocks, threads>>>();
  }
}

int main(int argc, char** argv) {
  cudaGetDeviceProperties(&card, 0);
  cycles = allocate<long long>(2);
  sink = allocate<unsigned>(4096);
  const std::pair<const char*, void (*)()> groups[] = {
      {"properties", properties}, {"pipelines", pipelines}, {"tensor", tensor},
      {"on_chip", on_chip},       {"latency", latency},     {"bandwidth", bandwidth},
      {"dispatch", dispatch},     {"launches", launches}};
  for (const auto& [name, measure] : groups) {
    const auto is_named = [&, name = name](const char* word) {
      return std::strcmp(word, name) == 0;
    };
    if (argc == 1 || std::any_of(argv + 1, argv + argc, is_named)) measure();
  }
  const cudaError_t error = cudaDeviceSynchronize();
  if (error != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 1;
}
