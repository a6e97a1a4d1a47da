// Runs one kernel, and then ends in the way that its argument names.
#include <cassert>
#include <cstdlib>
#include <string>

__global__ void store(int* data, int index) {
  assert(index >= 0);
  data[index] = 1;
}

int main(int argc, char** argv) {
  const std::string ending = argc > 1 ? argv[1] : "";
  int* data = nullptr;
  cudaMalloc(&data, 16);
  store<<<1, 1>>>(data, 0);
  cudaDeviceSynchronize();
  if (ending == "crash") std::abort();
  if (ending == "overrun") store<<<1, 1>>>(data, 4);
  if (ending == "assert") store<<<1, 1>>>(data, -1);
  if (ending == "unchecked" || ending == "checked") store<<<1, 2048>>>(data, 0);
  if (ending == "checked") return cudaGetLastError() == cudaSuccess ? 1 : 0;
  if (ending == "unsupported") cudaIpcCloseMemHandle(data);
  if (ending == "peer") {
    int* other = nullptr;
    cudaSetDevice(1);
    cudaMalloc(&other, 16);
    cudaMemcpyPeer(other, 1, data, 0, 16);
    store<<<1, 1>>>(other, 1);
  }
  return ending == "status" ? 7 : 0;
}
