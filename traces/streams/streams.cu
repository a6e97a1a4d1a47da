// Adds `steps` to each element, one at a time.
extern "C" __global__ void count_up(int steps, float* data) {
  float* element = data + blockIdx.x * blockDim.x + threadIdx.x;
  float value = *element;
  for (int step = 0; step < steps; ++step) value += 1;
  *element = value;
}
