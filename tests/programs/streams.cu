// Streams that overlap, kernels of one GPU that wait for each other, and a graph with branches.

#include "check.hpp"

__global__ void spin(int steps, float* out) {
  float x = threadIdx.x;
  for (int i = 0; i < steps; ++i) x = x * x + 0.25f;
  if (x == 1.5f) *out = x;
}

__global__ void answer(volatile int* flags) {
  while (flags[0] == 0) {
  }
  flags[1] = flags[0] + 1;
}

__global__ void ask(volatile int* flags) {
  flags[0] = 41;
  while (flags[1] == 0) {
  }
  flags[2] = flags[1];
}

cudaStream_t streams[2];

template <typename Work>
float milliseconds(Work work) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  work();
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float elapsed = 0;
  cudaEventElapsedTime(&elapsed, start, stop);
  return elapsed;
}

void work_in(cudaStream_t stream) { spin<<<1, 32, 0, stream>>>(200000, nullptr); }

int main() {
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  char* pinned = nullptr;
  int* device = nullptr;
  cudaMallocHost(&pinned, 4 << 20);
  cudaMalloc(&device, 4 << 20);
  cudaMemset(device, 0, 12);

  // A card would load a kernel only when the running ones have ended.
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, ask);
  answer<<<1, 1, 0, streams[0]>>>(device);
  ask<<<1, 1, 0, streams[1]>>>(device);
  int answered = 0;
  cudaMemcpy(&answered, device + 2, sizeof answered, cudaMemcpyDeviceToHost);
  CHECK(answered == 42);

  work_in(streams[0]);
  const float one = milliseconds([] { work_in(streams[0]); });
  CHECK(milliseconds([] { work_in(streams[0]), work_in(streams[0]); }) > 1.9 * one);
  CHECK(milliseconds([] { work_in(streams[0]), work_in(streams[1]); }) < 1.3 * one);

  // A wait for a copy does not hold up the other stream.
  CHECK(milliseconds([&] {
          work_in(streams[0]);
          cudaMemcpyAsync(device, pinned, 1 << 20, cudaMemcpyDefault, streams[1]);
          cudaStreamSynchronize(streams[1]);
          work_in(streams[1]);
        }) < 1.6 * one);

  cudaEvent_t fork, join;
  cudaEventCreate(&fork);
  cudaEventCreate(&join);
  cudaGraph_t graph;
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  cudaEventRecord(fork, streams[0]);
  cudaStreamWaitEvent(streams[1], fork);
  work_in(streams[0]), work_in(streams[1]);
  cudaEventRecord(join, streams[1]);
  cudaStreamWaitEvent(streams[0], join);
  work_in(streams[0]);
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  const float two_deep = milliseconds([&] { cudaGraphLaunch(executable, streams[0]); });
  CHECK(two_deep > 1.9 * one && two_deep < 2.6 * one);
  return finish();
}
