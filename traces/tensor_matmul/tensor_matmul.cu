// C = A * B on Tensor Cores, for n x n FP16 inputs with B stored by columns. A warp makes a 32 x 32
// tile of C from four accumulators.
#include <mma.h>

using namespace nvcuda::wmma;

extern "C" __global__ void tensor_matmul(int n, const half* a, const half* b, float* c) {
  const int top = blockIdx.y * 32;
  const int left = (blockIdx.x * blockDim.y + threadIdx.y) * 32;
  fragment<accumulator, 16, 16, 16, float> sums[2][2];
  for (int i = 0; i < 4; ++i) fill_fragment(sums[i / 2][i % 2], 0.0f);
  for (int k = 0; k < n; k += 16) {
    fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
    fragment<matrix_b, 16, 16, 16, half, col_major> columns[2];
    for (int i = 0; i < 2; ++i) {
      load_matrix_sync(rows[i], a + (top + 16 * i) * n + k, n);
      load_matrix_sync(columns[i], b + (left + 16 * i) * n + k, n);
    }
    for (int i = 0; i < 4; ++i) {
      mma_sync(sums[i / 2][i % 2], rows[i / 2], columns[i % 2], sums[i / 2][i % 2]);
    }
  }
  for (int i = 0; i < 4; ++i) {
    store_matrix_sync(c + (top + i / 2 * 16) * n + left + i % 2 * 16, sums[i / 2][i % 2], n,
                      mem_row_major);
  }
}
