// Each thread adds up a row of its own, several times. A warp so keeps coming back to 32 lines, and
// all of an SM's warps together want more lines than its L1 has.
extern "C" __global__ void row_sums(int columns, int passes, const float* matrix, float* sums) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int pass = 0; pass < passes; ++pass) {
    for (int i = 0; i < columns; i += 8) sum += matrix[row * columns + i];
  }
  sums[row] = sum;
}
