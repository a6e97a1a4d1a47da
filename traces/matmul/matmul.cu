// C = A * B for n x n floats. Each block of 32 x 8 threads makes a 32 x 32 tile of C, and each
// thread four elements of one column, so a value read from shared memory is used four times.
constexpr int kTile = 32;
constexpr int kRows = 4;

extern "C" __global__ void matmul(int n, const float* a, const float* b, float* c) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile];
  const int first = threadIdx.y * kRows;
  const int top = blockIdx.y * kTile;
  const int column = blockIdx.x * kTile + threadIdx.x;
  float sums[kRows] = {};
  for (int base = 0; base < n; base += kTile) {
    for (int i = first; i < first + kRows; ++i) {
      a_tile[i][threadIdx.x] = a[(top + i) * n + base + threadIdx.x];
      b_tile[i][threadIdx.x] = b[(base + i) * n + column];
    }
    __syncthreads();
    for (int k = 0; k < kTile; ++k) {
      for (int i = 0; i < kRows; ++i) sums[i] += a_tile[first + i][k] * b_tile[k][threadIdx.x];
    }
    __syncthreads();
  }
  for (int i = 0; i < kRows; ++i) c[(top + first + i) * n + column] = sums[i];
}
