// Seeded inputs, device buffers and sampled checks for the programs of the validation suite.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define SHARED_CODE __host__ __device__ inline

constexpr unsigned kAllLanes = 0xffffffffu;

inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("FAIL: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

SHARED_CODE unsigned mix(unsigned x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

// The standard distributions differ between libraries, and inputs must not.
inline unsigned random_bits() {
  static unsigned counter = 1;
  return mix(counter += 0x9e3779b9u);
}

inline float random_real(float low = -1, float high = 1) {
  return low + (high - low) * (random_bits() >> 8) * 0x1p-24f;
}

template <class T, class Element>
std::vector<T> generate(size_t count, Element element) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

template <class T = float>
std::vector<T> reals(size_t count, float low = -1, float high = 1) {
  return generate<T>(count, [=](size_t) { return T(random_real(low, high)); });
}

template <class T = int>
std::vector<T> integers(size_t count, unsigned limit) {
  return generate<T>(count, [=](size_t) { return T(uint64_t{random_bits()} * limit >> 32); });
}

// Device memory that remembers the values it started with.
template <class T>
class Buffer {
 public:
  explicit Buffer(size_t count) : size(count) {
    require(cudaMalloc(&device, size * sizeof(T)));
    require(cudaMemset(device, 0, size * sizeof(T)));
  }
  Buffer(std::vector<T> values) : size(values.size()), input(std::move(values)) {
    require(cudaMalloc(&device, size * sizeof(T)));
    require(cudaMemcpy(device, input.data(), size * sizeof(T), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(device); }

  operator T*() const { return device; }
  template <class Other>
  Other* as() const {
    return reinterpret_cast<Other*>(device);
  }

  std::vector<T> read(size_t first, size_t count) const {
    std::vector<T> values(count);
    require(cudaMemcpy(values.data(), device + first, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }
  std::vector<T> read() const { return read(0, size); }

  const size_t size;
  const std::vector<T> input;

 private:
  T* device = nullptr;
};

static int failures = 0;

inline void expect(const char* kernel, bool correct) {
  require(cudaGetLastError());
  if (correct) return;
  std::printf("FAIL: %s\n", kernel);
  ++failures;
}

// Compares a sample of the result with expected(index). Chaotic kernels may allow some outliers.
template <class T, class Expected>
void check(const char* kernel, const Buffer<T>& result, Expected expected, double tolerance = 1e-3,
           int outliers = 0) {
  constexpr unsigned kSamples = 24;
  int wrong = 0;
  for (unsigned sample = 0; sample < kSamples; ++sample) {
    size_t i = sample == 0 ? result.size - 1 : mix(sample - 1) % result.size;
    double want = expected(i), got = result.read(i, 1)[0];
    if (!(std::fabs(got - want) <= tolerance * (1 + std::fabs(want))) && ++wrong == outliers + 1)
      std::printf("element %zu is %g, not %g\n", i, got, want);
  }
  expect(kernel, wrong <= outliers);
}

template <class Term>
double sum_over(size_t count, Term term) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

inline unsigned blocks_for(size_t count, unsigned threads) {
  return (count + threads - 1) / threads;
}

inline int compute_major() {
  int major = 0;
  require(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  return major;
}

inline int finish() {
  require(cudaDeviceSynchronize());
  if (failures == 0) std::puts("PASS");
  return failures != 0;
}

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T>
__device__ T warp_sum(T value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(kAllLanes, value, offset);
  return value;
}

template <class T>
__device__ T block_sum(T value) {
  __shared__ T partial[32];
  value = warp_sum(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : T(0));
}
