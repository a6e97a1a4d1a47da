// Managed memory that the host and system calls touch between launches. Each launch of `sum` has a
// number of faults that its test knows.

#include <unistd.h>

#include "check.hpp"

constexpr size_t kCount = 1 << 20, kBytes = kCount * sizeof(int);

__managed__ unsigned total;

__global__ void sum(const int* data, unsigned* out) {
  atomicAdd(out, data[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void publish(const unsigned* sum) { total = *sum; }

unsigned sum_of(const int* data) {
  unsigned* out = nullptr;
  cudaMalloc(&out, sizeof *out);
  cudaMemset(out, 0, sizeof *out);
  sum<<<kCount / 256, 256>>>(data, out);
  publish<<<1, 1>>>(out);
  cudaFree(out);
  return total;
}

int main() {
  int* data = nullptr;
  cudaMallocManaged(&data, kBytes);
  for (size_t i = 0; i < kCount; ++i) data[i] = 1;
  CHECK(sum_of(data) == kCount);  // Everything comes.
  CHECK(sum_of(data) == kCount);  // Nothing does.
  data[kCount / 2] = 2;
  CHECK(sum_of(data) == kCount + 1);  // One page does.

  FILE* file = std::tmpfile();
  CHECK(write(fileno(file), data, kBytes / 2) == kBytes / 2);
  CHECK(sum_of(data) == kCount + 1);  // The first half does.
  std::rewind(file);
  CHECK(std::fread(data + kCount / 2, 1, kBytes / 2, file) == kBytes / 2);
  CHECK(sum_of(data) == kCount);  // The second half does.

  int pages_on_demand = 0;
  cudaDeviceGetAttribute(&pages_on_demand, cudaDevAttrConcurrentManagedAccess, 0);
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
  CHECK(cudaMemAdvise(data, kBytes, cudaMemAdviseSetReadMostly, gpu) == cudaSuccess);
  CHECK(data[0] == 1);
  CHECK(sum_of(data) == kCount);  // Nothing does, as the host has read a copy.
  data[0] = 3;
  CHECK(sum_of(data) == kCount + 2);  // One page does.

  data[0] = 1;
  CHECK(cudaMemPrefetchAsync(data, kBytes, gpu, 0) ==
        (pages_on_demand ? cudaSuccess : cudaErrorInvalidDevice));
  CHECK(sum_of(data) == kCount);  // Nothing does.
  CHECK(cudaMemPrefetchAsync(&failures, 4, gpu, 0) != cudaSuccess);
  cudaGetLastError();
  return finish();
}
