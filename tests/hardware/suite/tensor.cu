// FP16 products of a row-major A and a column-major B. Older cards skip those that they lack.
#include <cuda_fp16.h>
#include <mma.h>

#include "suite.hpp"

#if __CUDA_ARCH__ >= 700
namespace wmma = nvcuda::wmma;
using FragmentA = wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major>;
using FragmentB = wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major>;
using Accumulator = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;
#endif

__global__ void gemv_half2(const half2* __restrict__ a, const half2* __restrict__ x, float* y,
                           int pairs) {
  float sum = 0;
  for (int k = threadIdx.x; k < pairs; k += blockDim.x) {
    float2 product = __half22float2(__hmul2(a[blockIdx.x * pairs + k], x[k]));
    sum += product.x + product.y;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void gemv_int4_weights(const unsigned* __restrict__ weights, const half2* __restrict__ x,
                                  float* y, int words) {
  int row = thread_index() / 32;
  float sum = 0;
  for (int k = threadIdx.x % 32; k < words; k += 32) {
    unsigned packed = weights[row * words + k];
    for (int j = 0; j < 4; ++j, packed >>= 8) {
      float2 v = __half22float2(x[k * 4 + j]);
      sum += v.x * (int(packed & 15) - 8) + v.y * (int(packed >> 4 & 15) - 8);
    }
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

__global__ void wmma_from_global(const half* a, const half* b, float* c, int n, int depth) {
#if __CUDA_ARCH__ >= 700
  int row = (blockIdx.y * blockDim.y + threadIdx.y) * 16, column = thread_index() / 32 * 16;
  FragmentA left;
  FragmentB right;
  Accumulator sum;
  wmma::fill_fragment(sum, 0.0f);
  for (int k = 0; k < depth; k += 16) {
    wmma::load_matrix_sync(left, a + row * depth + k, depth);
    wmma::load_matrix_sync(right, b + column * depth + k, depth);
    wmma::mma_sync(sum, left, right, sum);
  }
  wmma::store_matrix_sync(c + row * n + column, sum, n, wmma::mem_row_major);
#endif
}

__global__ void wmma_from_shared(const half* a, const half* b, float* c, int n, int depth) {
#if __CUDA_ARCH__ >= 700
  __shared__ __align__(32) half tile_a[64][40], tile_b[64][40];
  int warp = threadIdx.x / 32, y = warp / 2 * 32, x = warp % 2 * 32;
  Accumulator sum[2][2];
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sum[i / 2][i % 2], 0.0f);
  for (int base = 0; base < depth; base += 32) {
    for (int i = threadIdx.x; i < 256; i += 128) {
      int row = i / 4, k = i % 4 * 8;
      *(int4*)&tile_a[row][k] = *(const int4*)&a[(blockIdx.y * 64 + row) * depth + base + k];
      *(int4*)&tile_b[row][k] = *(const int4*)&b[(blockIdx.x * 64 + row) * depth + base + k];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      FragmentA left[2];
      FragmentB right[2];
      for (int i = 0; i < 2; ++i) {
        wmma::load_matrix_sync(left[i], &tile_a[y + 16 * i][k], 40);
        wmma::load_matrix_sync(right[i], &tile_b[x + 16 * i][k], 40);
      }
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j) wmma::mma_sync(sum[i][j], left[i], right[j], sum[i][j]);
    }
    __syncthreads();
  }
  c += (blockIdx.y * 64 + y) * n + blockIdx.x * 64 + x;
  for (int i = 0; i < 4; ++i)
    wmma::store_matrix_sync(c + i / 2 * 16 * n + i % 2 * 16, sum[i / 2][i % 2], n,
                            wmma::mem_row_major);
#endif
}

#if __CUDA_ARCH__ >= 800
__device__ void copy_async(half* to, const half* from) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(unsigned(__cvta_generic_to_shared(to))),
      "l"(from)
      : "memory");
}

__device__ void load_matrices(unsigned (&r)[4], const half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(unsigned(__cvta_generic_to_shared(row))));
}

__device__ void multiply(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
#endif

__global__ void __launch_bounds__(256)
    mma_double_buffered(const half* a, const half* b, float* c, int n, int depth) {
#if __CUDA_ARCH__ >= 800
  __shared__ __align__(16) half tile_a[2][128][40], tile_b[2][128][40];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, y = warp / 4 * 64, x = warp % 4 * 32;
  auto fetch = [&](int stage, int base) {
    for (int j = 0; j < 2; ++j) {
      int row = threadIdx.x / 4 + j * 64, k = threadIdx.x % 4 * 8;
      copy_async(&tile_a[stage][row][k], a + (blockIdx.y * 128 + row) * depth + base + k);
      copy_async(&tile_b[stage][row][k], b + (blockIdx.x * 128 + row) * depth + base + k);
    }
    asm volatile("cp.async.commit_group;");
  };
  float sum[4][4][4] = {};
  fetch(0, 0);
  for (int base = 0, stage = 0; base < depth; base += 32, stage ^= 1) {
    asm volatile("cp.async.wait_group 0;" ::: "memory");
    __syncthreads();
    if (base + 32 < depth) fetch(stage ^ 1, base + 32);
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      unsigned left[4][4], right[2][4];
      for (int i = 0; i < 4; ++i)
        load_matrices(left[i], &tile_a[stage][y + i * 16 + lane % 16][k + lane / 16 * 8]);
      for (int j = 0; j < 2; ++j)
        load_matrices(right[j], &tile_b[stage][x + j * 16 + lane % 16][k + lane / 16 * 8]);
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j)
          multiply(sum[i][j], left[i], right[j / 2][j % 2], right[j / 2][j % 2 + 2]);
    }
  }
  c += (blockIdx.y * 128 + y + lane / 4) * n + blockIdx.x * 128 + x + lane % 4 * 2;
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      for (int h = 0; h < 2; ++h)
        *(float2*)&c[(i * 16 + h * 8) * n + j * 8] = {sum[i][j][2 * h], sum[i][j][2 * h + 1]};
#endif
}

int main() {
  Buffer<half> a(reals<half>(1 << 22)), b(reals<half>(1 << 21));
  auto product = [&](int n, int depth) {
    return [&, n, depth](size_t i) {
      return sum_over(depth, [&](size_t k) {
        return float(a.input[i / n * depth + k]) * float(b.input[i % n * depth + k]);
      });
    };
  };
  Buffer<float> y(2048);
  gemv_half2<<<2048, 128>>>(a.as<half2>(), b.as<half2>(), y, 1024);
  check("gemv_half2", y, product(1, 2048), 2e-2);

  Buffer<unsigned> weights(integers<unsigned>(8192 * 512, ~0u));
  Buffer<float> logits(8192);
  gemv_int4_weights<<<2048, 128>>>(weights, b.as<half2>(), logits, 512);
  check("gemv_int4_weights", logits, [&](size_t i) {
    return sum_over(4096, [&](size_t k) {
      return float(b.input[k]) * (int(weights.input[i * 512 + k / 8] >> k % 8 * 4 & 15) - 8);
    });
  });

  if (compute_major() >= 7) {
    Buffer<float> direct(768 * 768), staged(1024 * 1024);
    wmma_from_global<<<dim3(12, 12), dim3(128, 4)>>>(a, b, direct, 768, 784);
    check("wmma_from_global", direct, product(768, 784));
    wmma_from_shared<<<dim3(16, 16), 128>>>(a, b, staged, 1024, 1024);
    check("wmma_from_shared", staged, product(1024, 1024));
  }
  if (compute_major() >= 8) {
    Buffer<float> c(1408 * 1408);
    mma_double_buffered<<<dim3(11, 11), 256>>>(a, b, c, 1408, 1024);
    check("mma_double_buffered", c, product(1408, 1024));
  }
  return finish();
}
