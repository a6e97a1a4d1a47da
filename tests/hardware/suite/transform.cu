// Fourier transforms and their relatives.
#include "suite.hpp"

__constant__ float cosines[8][8];

__device__ float2 operator*(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
__device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
__device__ float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }

__global__ void fft_shared_radix2(const float2* in, float2* out) {
  __shared__ float2 data[1024];
  int t = threadIdx.x, base = blockIdx.x * 1024;
  for (int i = t; i < 1024; i += 512) data[__brev(i) >> 22] = in[base + i];
  for (int span = 1; span < 1024; span *= 2) {
    __syncthreads();
    int k = t & (span - 1), i = 2 * t - k;
    float2 twiddle;
    __sincosf(-float(M_PI) * k / span, &twiddle.y, &twiddle.x);
    float2 even = data[i], odd = data[i + span] * twiddle;
    data[i] = even + odd;
    data[i + span] = even - odd;
  }
  __syncthreads();
  for (int i = t; i < 1024; i += 512) out[base + i] = data[i];
}

__global__ void fft_stockham_pass(const float2* __restrict__ in, float2* __restrict__ out, int span,
                                  int half) {
  int t = thread_index(), k = t % span;
  float2 twiddle;
  sincospif(-float(k) / span, &twiddle.y, &twiddle.x);
  float2 even = in[t], odd = in[t + half] * twiddle;
  out[2 * t - k] = even + odd;
  out[2 * t - k + span] = even - odd;
}

__global__ void fft_warp_shuffle(const float2* in, float2* out) {
  int lane = threadIdx.x % 32;
  float2 v = in[thread_index() - lane + (__brev(lane) >> 27)];
  for (int span = 1; span < 32; span *= 2) {
    float angle = -float(M_PI) * (lane & (span - 1)) / span;
    if (lane & span) v = v * float2{__cosf(angle), __sinf(angle)};
    float2 other{__shfl_xor_sync(kAllLanes, v.x, span), __shfl_xor_sync(kAllLanes, v.y, span)};
    v = lane & span ? other - v : v + other;
  }
  out[thread_index()] = v;
}

__global__ void dft_direct(const float2* in, float2* out, int n) {
  int k = thread_index();
  float2 sum{};
  for (int j = 0; j < n; ++j) {
    float angle = -2 * float(M_PI) * (j * k % n) / n;
    sum = sum + in[j] * float2{cosf(angle), sinf(angle)};
  }
  out[k] = sum;
}

__global__ void bit_reversal(const float2* in, float2* out, int bits) {
  out[thread_index()] = in[__brev(thread_index()) >> (32 - bits)];
}

__global__ void dct_8x8(const float* in, float* out) {
  __shared__ float block[8][8], rows[8][8];
  int x = threadIdx.x, y = threadIdx.y, i = blockIdx.x * 64 + y * 8 + x;
  block[y][x] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += cosines[x][k] * block[y][k];
  rows[y][x] = sum;
  __syncthreads();
  sum = 0;
  for (int k = 0; k < 8; ++k) sum += cosines[y][k] * rows[k][x];
  out[i] = sum;
}

int main() {
  Buffer<float> in(reals(1 << 23));
  const float* x = in.input.data();
  // The real or imaginary part of an element after a rotation.
  auto rotated = [&](size_t element, double angle, size_t part) {
    double re = x[2 * element], im = x[2 * element + 1];
    return part ? re * sin(angle) + im * cos(angle) : re * cos(angle) - im * sin(angle);
  };
  auto spectrum = [&](size_t n) {
    return [&, n](size_t i) {
      return sum_over(n, [&](size_t j) {
        return rotated(i / 2 / n * n + j, -2 * M_PI * j * (i / 2 % n) / n, i % 2);
      });
    };
  };
  Buffer<float> batch(600 * 2048);
  fft_shared_radix2<<<600, 512>>>(in.as<float2>(), batch.as<float2>());
  check("fft_shared_radix2", batch, spectrum(1024));

  Buffer<float> pass(1 << 23);
  fft_stockham_pass<<<8192, 256>>>(in.as<float2>(), pass.as<float2>(), 64, 1 << 21);
  check("fft_stockham_pass", pass, [&](size_t i) {
    size_t k = i / 2 % 64, t = i / 256 * 64 + k;
    return x[2 * t + i % 2] + (i / 2 & 64 ? -1 : 1) * rotated(t + (1 << 21), -M_PI * k / 64, i % 2);
  });

  Buffer<float> small(1 << 19), direct(2 * 1536), reversed(1 << 23);
  fft_warp_shuffle<<<2048, 128>>>(in.as<float2>(), small.as<float2>());
  check("fft_warp_shuffle", small, spectrum(32));
  dft_direct<<<24, 64>>>(in.as<float2>(), direct.as<float2>(), 1536);
  check("dft_direct", direct, spectrum(1536));
  bit_reversal<<<8192, 512>>>(in.as<float2>(), reversed.as<float2>(), 22);
  check(
      "bit_reversal", reversed,
      [&](size_t i) {
        size_t from = 0;
        for (int bit = 1; bit <= 22; ++bit) from = from * 2 + (i >> bit & 1);
        return x[2 * from + i % 2];
      },
      0);

  auto basis =
      generate<float>(64, [](int i) { return cos((2 * (i % 8) + 1) * (i / 8) * M_PI / 16) / 2; });
  require(cudaMemcpyToSymbol(cosines, basis.data(), sizeof cosines));
  Buffer<float> coefficients(1 << 20);
  dct_8x8<<<16384, dim3(8, 8)>>>(in, coefficients);
  check("dct_8x8", coefficients, [&](size_t i) {
    return sum_over(64, [&](size_t k) {
      return x[i / 64 * 64 + k] * basis[i % 8 * 8 + k % 8] * basis[i / 8 % 8 * 8 + k / 8];
    });
  });
  return finish();
}
