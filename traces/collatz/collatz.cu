// Counts the steps that take each number to 1. Neighbours need very different counts, so the lanes
// of a warp leave the loop one by one.
extern "C" __global__ void collatz(int* steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = 0;
  for (unsigned value = i + 1; value != 1; ++count)
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  steps[i] = count;
}
