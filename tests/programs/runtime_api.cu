// Memory of every kind, symbols, streams, events, graphs, queries, errors and host threads.
#include <numeric>
#include <thread>

#include "check.hpp"

__constant__ int offsets[4] = {1, 2, 3, 4};
__device__ int total;
__managed__ int shared_counter = 5;

__global__ void add(int* data, int amount) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

__global__ void use_symbols() {
  atomicAdd(&total, offsets[threadIdx.x]);
  atomicAdd(&shared_counter, 1);
}

__global__ void use_much_shared(int* out) {
  extern __shared__ int words[];
  words[15000] = 9;
  __syncthreads();
  *out = words[15000 + threadIdx.x];
}

void memory() {
  int *pinned = nullptr, *mapped = nullptr;
  cudaMallocHost(&pinned, 64 * sizeof(int));
  std::iota(pinned, pinned + 64, 0);
  add<<<1, 64>>>(pinned, 1);
  std::vector<int> own(1024, 7);
  CHECK(cudaHostRegister(own.data(), 4096, cudaHostRegisterMapped) == cudaSuccess);
  cudaHostGetDevicePointer(&mapped, own.data(), 0);
  add<<<1, 64>>>(mapped, 1);
  cudaDeviceSynchronize();
  CHECK(pinned[63] == 64 && own[63] == 8 && own[64] == 7);
  cudaHostUnregister(own.data());

  cudaPitchedPtr box;
  cudaMalloc3D(&box, {16, 4, 4});
  cudaMemset3D(box, 0, {16, 4, 4});
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {pinned, 16, 16, 4};
  copy.dstPtr = box;
  copy.dstPos = {4, 1, 2};
  copy.extent = {8, 2, 2};
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  cudaMemcpy2D(own.data(), 16, box.ptr, box.pitch, 16, 16, cudaMemcpyDeviceToHost);
  CHECK(own[2 * 16 + 4 + 1] == 1 && own[3 * 16 + 8 + 2] == 22 && own[2 * 16 + 4] == 0);

  cudaPointerAttributes attributes;
  cudaPointerGetAttributes(&attributes, box.ptr);
  CHECK(attributes.type == cudaMemoryTypeDevice);
  cudaPointerGetAttributes(&attributes, pinned);
  CHECK(attributes.type == cudaMemoryTypeHost);
  CHECK(cudaFreeHost(pinned) == cudaSuccess && cudaFree(box.ptr) == cudaSuccess);
}

void symbols() {
  const int replacement = 40;
  int result = 0;
  cudaMemcpyToSymbol(offsets, &replacement, sizeof(int), 3 * sizeof(int));
  use_symbols<<<1, 4>>>();
  cudaMemcpyFromSymbol(&result, total, sizeof result);
  CHECK(result == 46 && shared_counter == 9);
}

void streams_and_graphs() {
  int* data = managed<int>(64);
  cudaStream_t first, second;
  cudaEvent_t start, end;
  cudaStreamCreate(&first);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaEventRecord(start, first);
  add<<<1, 64, 0, first>>>(data, 1);
  cudaEventRecord(end, first);
  cudaStreamWaitEvent(second, end);
  cudaLaunchHostFunc(second, [](void* value) { *static_cast<int*>(value) *= 10; }, data);
  cudaStreamSynchronize(second);
  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end) == cudaSuccess && milliseconds > 0);
  CHECK(data[0] == 10 && data[1] == 1);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  add<<<1, 64, 0, first>>>(data, 2);
  cudaEventRecord(start, first);
  cudaStreamWaitEvent(second, start);
  cudaMemcpyAsync(data + 2, data + 1, sizeof(int), cudaMemcpyDefault, second);
  cudaEventRecord(end, second);
  cudaStreamWaitEvent(first, end);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  data[1] = 100;
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, first);
  cudaStreamSynchronize(first);
  CHECK(data[0] == 16 && data[2] == 106);
}

void queries_and_errors() {
  cudaDeviceProp card;
  int sms = 0, blocks = 0;
  cudaGetDeviceProperties(&card, 0);
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  CHECK(sms == card.multiProcessorCount && card.warpSize == 32 &&
        card.regsPerMultiprocessor == 65536);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0);
  CHECK(blocks == card.maxThreadsPerMultiProcessor / 256);

  int* out = managed<int>();
  use_much_shared<<<1, 1, 64 << 10>>>(out);
  CHECK(cudaPeekAtLastError() == cudaErrorInvalidValue &&
        cudaGetLastError() == cudaErrorInvalidValue);
  cudaFuncSetAttribute(use_much_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
  use_much_shared<<<1, 1, 64 << 10>>>(out);
  CHECK(cudaDeviceSynchronize() == cudaSuccess && *out == 9);

  void* pointer = nullptr;
  CHECK(cudaMalloc(&pointer, size_t{1} << 50) == cudaErrorMemoryAllocation);
  cudaMalloc(&pointer, 16);
  CHECK(cudaMemcpy(pointer, &card, sizeof card, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  CHECK(cudaFree(&card) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);
}

void host_threads() {
  int* data = managed<int>(4 * 32);
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([=] {
      for (int i = 0; i < 5; ++i) add<<<1, 32>>>(data + 32 * t, t);
      cudaDeviceSynchronize();
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(data[32] == 5 && data[127] == 15);
}

int main() {
  memory();
  symbols();
  streams_and_graphs();
  queries_and_errors();
  host_threads();
  return finish();
}
