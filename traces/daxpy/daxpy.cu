// y = a * x + y. It does almost no arithmetic per byte, so it runs at the speed of memory.
extern "C" __global__ void daxpy(int n, double a, const double* x, double* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
