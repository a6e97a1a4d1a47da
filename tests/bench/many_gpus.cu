// The same work on each of the first GPUs: KERNEL GPUS, where the kernel is `stream` or `compute`.

#include <cstdlib>

__global__ void stream(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] += 2 * in[i];
}

__global__ void compute(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  for (int step = 0; step < 1000; ++step) x = x * x + 0.25f;
  out[i] = x;
}

int main(int, char** argv) {
  const bool streams = argv[1][0] == 's';
  const int gpus = std::atoi(argv[2]), blocks = streams ? 16384 : 1024;
  // One GPU runs as many launches as eight do together.
  for (int launch = 0; launch < 8; ++launch) {
    float* data = nullptr;
    cudaSetDevice(launch % gpus);
    cudaMalloc(&data, 2 * sizeof(float) * 256 * blocks);
    (streams ? stream : compute)<<<blocks, 256>>>(data, data + 256 * blocks);
  }
}
