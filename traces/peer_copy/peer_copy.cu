// Multiplies each element by a factor.
extern "C" __global__ void scale(float factor, float* data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
