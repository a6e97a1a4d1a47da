// Thrust and CUB, cooperative groups, and libcu++'s barriers with asynchronous copies.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cuda/barrier>
#include <numeric>

#include "check.hpp"

namespace groups = cooperative_groups;

__global__ void rotate_grid(int* values, int* total) {
  const groups::grid_group grid = groups::this_grid();
  const auto rank = grid.thread_rank();
  int mine = rank;
  for (int round = 0; round < 3; ++round) {
    values[rank] = mine;
    grid.sync();
    mine = values[(rank + 1000) % grid.size()];
    grid.sync();
  }
  values[rank] = mine;
  const auto tile = groups::tiled_partition<8>(groups::this_thread_block());
  const int sum = groups::reduce(tile, 1, groups::plus<int>());
  if (tile.thread_rank() == 0) atomicAdd(total, sum);
}

__global__ void reverse_through_shared(int* values) {
  __shared__ alignas(16) int staged[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(&staged[threadIdx.x], &values[threadIdx.x], cuda::aligned_size_t<4>(4),
                     barrier);
  barrier.arrive_and_wait();
  values[threadIdx.x] = staged[127 - threadIdx.x];
}

int main() {
  thrust::host_vector<unsigned> expected(200000);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = i * 2654435761u;
  thrust::device_vector<unsigned> keys = expected;
  thrust::sort(keys.begin(), keys.end());
  std::sort(expected.begin(), expected.end());
  CHECK(thrust::host_vector<unsigned>(keys) == expected);
  thrust::inclusive_scan(keys.begin(), keys.end(), keys.begin());
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  CHECK(thrust::host_vector<unsigned>(keys) == expected);
  CHECK(thrust::reduce(keys.begin(), keys.end()) ==
        std::accumulate(expected.begin(), expected.end(), 0u));

  constexpr int kThreads = 200 * 128;
  int* values = managed<int>(kThreads);
  int* total = managed<int>();
  void* arguments[] = {&values, &total};
  CHECK(cudaLaunchCooperativeKernel(rotate_grid, 100000, 128, arguments) ==
        cudaErrorCooperativeLaunchTooLarge);
  cudaGetLastError();
  cudaLaunchCooperativeKernel(rotate_grid, 200, 128, arguments);
  reverse_through_shared<<<1, 128>>>(values);
  cudaDeviceSynchronize();
  CHECK(values[0] == 3127 && values[kThreads - 1] == 2999 && *total == kThreads);
  return finish();
}
