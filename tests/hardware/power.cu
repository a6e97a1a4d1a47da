// Steady loads on one unit at a time, each at several intensities, to which power.py fits the
// energy of each event. power_meter.cu measures them on a card; warpsim counts their events.
// Operands are random, because a unit that works on zeros draws far less.

#include <cuda_fp16.h>
#include <mma.h>

#include "suite/suite.hpp"

constexpr int kUnroll = 64;
constexpr int kOperands = 4;

__device__ float random_operand(unsigned seed) { return int(mix(seed)) * 0x1p-31f; }

__global__ void setup_random(unsigned* words, unsigned count) {
  for (unsigned i = thread_index(); i < count; i += gridDim.x * blockDim.x) words[i] = mix(i);
}

__global__ void sleeping(int naps) {
  for (int i = 0; i < naps; ++i) __nanosleep(1000);
}

// One dependent chain, so that the number of warps sets the intensity.
template <class T, class Make, class Step>
__device__ void chain(T* out, int rounds, int lanes, Make make, Step step) {
  if (threadIdx.x % 32 >= lanes) return;
  T operands[2 * kOperands];
  for (int i = 0; i < 2 * kOperands; ++i) operands[i] = make(2 * kOperands * thread_index() + i);
  T x = operands[1];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i)
      x = step(x, operands[i % kOperands], operands[kOperands + i % kOperands]);
  }
  out[thread_index()] = x;
}

__global__ void fp32(float* out, int rounds, int lanes) {
  chain(out, rounds, lanes, random_operand, [](float x, float a, float b) { return x * a + b; });
}

__global__ void fp64(double* out, int rounds) {
  chain(
      out, rounds, 32, [](unsigned seed) { return random_operand(seed) * 0.987654321; },
      [](double x, double a, double b) { return x * a + b; });
}

__global__ void fp16(half2* out, int rounds) {
  chain(
      out, rounds, 32,
      [](unsigned seed) { return __floats2half2_rn(random_operand(seed), random_operand(~seed)); },
      [](half2 x, half2 a, half2 b) { return __hfma2(x, a, b); });
}

__global__ void logic(unsigned* out, int rounds, int lanes) {
  chain(out, rounds / 2, lanes, mix,
        [](unsigned x, unsigned a, unsigned b) { return (x ^ a) + b; });
}

__global__ void multiply(unsigned* out, int rounds) {
  chain(out, rounds, 32, mix, [](unsigned x, unsigned a, unsigned b) { return x * (a | 1) + b; });
}

__global__ void sfu(float* out, int rounds) {
  chain(out, rounds, 32, random_operand, [](float x, float a, float) {
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(fabsf(x + a)));
    return x;
  });
}

__global__ void tensor(float* out, int rounds) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a[kOperands];
  fragment<matrix_b, 16, 16, 16, half, col_major> b[kOperands];
  fragment<accumulator, 16, 16, 16, float> sum;
  unsigned seed = thread_index() << 8;
  for (int i = 0; i < kOperands; ++i) {
    for (half& element : a[i].x) element = random_operand(++seed);
    for (half& element : b[i].x) element = random_operand(++seed);
  }
  fill_fragment(sum, 0);
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kOperands; ++i) mma_sync(sum, a[i], b[i], sum);
  }
  store_matrix_sync(out + thread_index() / 32 * 256, sum, 16, mem_row_major);
}

// A stride of two makes each load take two passes through the banks.
__global__ void shared(unsigned* out, int rounds, int stride) {
  constexpr int kWords = 4096;
  __shared__ volatile unsigned words[kWords];
  for (int i = threadIdx.x; i < kWords; i += blockDim.x) words[i] = mix(i);
  __syncthreads();
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 16; ++i) sum ^= words[threadIdx.x * stride + round % 2 * 1024 + 64 * i];
  }
  out[thread_index()] = sum;
}

__global__ void l1(const unsigned* words, unsigned* out, int rounds) {
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 16; ++i) sum ^= __ldca(words + threadIdx.x + round % 4 * 2048 + 128 * i);
  }
  out[thread_index()] = sum;
}

// These pass the L1 by, so `count` decides between the L2 and DRAM.
__global__ void stream_read(const uint4* in, unsigned* out, int count, int passes) {
  unsigned sum = 0;
  for (int pass = 0; pass < passes; ++pass) {
#pragma unroll 4
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
      const uint4 value = __ldcg(in + i);
      sum += value.x ^ value.y ^ value.z ^ value.w;
    }
  }
  out[thread_index()] = sum;
}

__global__ void stream_copy(const uint4* __restrict__ in, uint4* __restrict__ out, int count,
                            int passes) {
  for (int pass = 0; pass < passes; ++pass) {
#pragma unroll 4
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)
      __stcg(out + i, __ldcg(in + i));
  }
}

int main() {
  int sms = 0;
  require(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  constexpr int kLarge = (192 << 20) / sizeof(uint4), kSmall = (4 << 20) / sizeof(uint4);
  Buffer<uint4> data(kLarge);
  Buffer<unsigned> out(sms * 1024 * 8);
  setup_random<<<sms, 1024>>>(data.as<unsigned>(), 4 * kLarge);

  for (int blocks : {1, sms / 2, sms}) sleeping<<<blocks, 128>>>(30);
  for (int threads : {128, 256, 512}) {
    fp32<<<sms, threads>>>(out.as<float>(), 160, 32);
    logic<<<sms, threads>>>(out, 120, 32);
    fp64<<<sms, threads>>>(out.as<double>(), 80);
    fp16<<<sms, threads>>>(out.as<half2>(), 100);
    sfu<<<sms, threads>>>(out.as<float>(), 30);
    shared<<<sms, threads>>>(out, 200, 1);
    l1<<<sms, threads>>>(data.as<unsigned>(), out, 200);
  }
  for (int lanes : {1, 16}) {
    fp32<<<sms, 384>>>(out.as<float>(), 160, lanes);
    logic<<<sms, 256>>>(out, 120, lanes);
  }
  for (int blocks : {sms / 4, sms / 2}) fp32<<<blocks, 512>>>(out.as<float>(), 160, 32);
  multiply<<<sms, 256>>>(out, 160);
  shared<<<sms, 256>>>(out, 200, 2);
  for (int threads : {32, 64, 128}) tensor<<<sms, threads>>>(out.as<float>(), 400);
  for (int threads : {128, 256, 1024}) {
    stream_read<<<sms, threads>>>(data, out, kSmall, 24);
    stream_copy<<<sms, threads>>>(data, data + kSmall, kSmall, 12);
  }
  for (int threads : {128, 256, 1024}) stream_read<<<sms, threads>>>(data, out, kLarge, 1);
  for (int threads : {128, 256, 1024})
    stream_copy<<<sms, threads>>>(data, data + kLarge / 2, kLarge / 2, 1);
  return finish();
}
