// Dense linear algebra in FP32.
#include "suite.hpp"

__global__ void gemm_naive(const float* a, const float* b, float* c, int m, int n, int depth) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void gemm_tiled(const float* a, const float* b, float* c, int n, int depth) {
  __shared__ float tile_a[32][32], tile_b[32][32];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int base = 0; base < depth; base += 32) {
    tile_a[y][x] = a[row * depth + base + x];
    tile_b[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void __launch_bounds__(256)
    gemm_register_blocked(const float* __restrict__ a, const float* __restrict__ b,
                          float* __restrict__ c, int n, int depth) {
  __shared__ __align__(16) float tile_a[8][128], tile_b[8][128];
  int t = threadIdx.x, x = t % 16 * 8, y = t / 16 * 8;
  a += blockIdx.y * 128 * depth;
  b += blockIdx.x * 128;
  float sum[8][8] = {};
  for (int base = 0; base < depth; base += 8) {
    int k0 = t % 2 * 4;
    float4 v = *reinterpret_cast<const float4*>(a + t / 2 * depth + base + k0);
    tile_a[k0][t / 2] = v.x;
    tile_a[k0 + 1][t / 2] = v.y;
    tile_a[k0 + 2][t / 2] = v.z;
    tile_a[k0 + 3][t / 2] = v.w;
    reinterpret_cast<float4*>(tile_b[t / 32])[t % 32] =
        reinterpret_cast<const float4*>(b + (base + t / 32) * n)[t % 32];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; ++k)
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 8; ++j) sum[i][j] += tile_a[k][y + i] * tile_b[k][x + j];
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 8; ++j)
      c[(blockIdx.y * 128 + y + i) * n + blockIdx.x * 128 + x + j] = sum[i][j];
}

__global__ void gemv_warp_per_row(const float4* __restrict__ a, const float4* __restrict__ x,
                                  float* __restrict__ y, int quads) {
  size_t row = thread_index() / 32;
  float sum = 0;
  for (int k = threadIdx.x % 32; k < quads; k += 32) {
    float4 p = a[row * quads + k], q = x[k];
    sum += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

__global__ void gemv_thread_per_row(const float* a, const float* x, float* y, int rows, int n) {
  int row = thread_index();
  if (row >= rows) return;
  for (int k = 0; k < n; ++k) y[row] += a[row * n + k] * x[k];
}

__global__ void gemv_transposed(const float* __restrict__ a, const float* __restrict__ x, float* y,
                                int rows, int n) {
  int column = thread_index();
  float sum = 0;
  for (int k = 0; k < rows; ++k) sum += a[k * n + column] * x[k];
  y[column] = sum;
}

__global__ void transpose_naive(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

__global__ void transpose_tiled(const float* in, float* out, int n) {
  __shared__ float tile[32][33];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int j = 0; j < 32; j += 8)
    tile[threadIdx.y + j][x] = in[(top + threadIdx.y + j) * n + left + x];
  __syncthreads();
  for (int j = 0; j < 32; j += 8)
    out[(left + threadIdx.y + j) * n + top + x] = tile[x][threadIdx.y + j];
}

__global__ void rank_one_update(float* a, const float* x, int n, int count) {
  int i = thread_index();
  if (i < count) a[i] -= x[i / n] * x[i % n];
}

int main() {
  Buffer<float> a(reals(1 << 25)), b(reals(1 << 20));
  auto product = [&](int n, int depth) {
    return [&, n, depth](size_t i) {
      return sum_over(
          depth, [&](size_t k) { return a.input[i / n * depth + k] * b.input[k * n + i % n]; });
    };
  };
  auto transposed = [&](int n) { return [&, n](size_t i) { return a.input[i % n * n + i / n]; }; };

  Buffer<float> naive(300 * 300);
  gemm_naive<<<dim3(19, 19), dim3(16, 16)>>>(a, b, naive, 300, 300, 500);
  check("gemm_naive", naive, product(300, 500));
  Buffer<float> tiled(256 * 256);
  gemm_tiled<<<dim3(8, 8), dim3(32, 32)>>>(a, b, tiled, 256, 1024);
  check("gemm_tiled", tiled, product(256, 1024));
  Buffer<float> blocked(640 * 640);
  gemm_register_blocked<<<dim3(5, 5), 256>>>(a, b, blocked, 640, 1152);
  check("gemm_register_blocked", blocked, product(640, 1152));

  Buffer<float> by_warp(8192), by_thread(2048), by_column(4096);
  gemv_warp_per_row<<<1024, 256>>>(a.as<float4>(), b.as<float4>(), by_warp, 1024);
  check("gemv_warp_per_row", by_warp, product(1, 4096));
  gemv_thread_per_row<<<8, 256>>>(a, b, by_thread, 2048, 1500);
  check("gemv_thread_per_row", by_thread, product(1, 1500));
  gemv_transposed<<<32, 128>>>(a, b, by_column, 6000, 4096);
  check("gemv_transposed", by_column, [&](size_t i) {
    return sum_over(6000, [&](size_t k) { return a.input[k * 4096 + i] * b.input[k]; });
  });

  Buffer<float> small(1800 * 1800), large(4096 * 4096);
  transpose_naive<<<dim3(57, 225), dim3(32, 8)>>>(a, small, 1800);
  check("transpose_naive", small, transposed(1800), 0);
  transpose_tiled<<<dim3(128, 128), dim3(32, 8)>>>(a, large, 4096);
  check("transpose_tiled", large, transposed(4096), 0);

  Buffer<float> matrix(reals(900 * 900));
  rank_one_update<<<blocks_for(matrix.size, 512), 512>>>(matrix, b, 900, matrix.size);
  check("rank_one_update", matrix,
        [&](size_t i) { return matrix.input[i] - b.input[i / 900] * b.input[i % 900]; });
  return finish();
}
