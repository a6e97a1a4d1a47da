// Ways to launch clusters. It prints what an H100 printed: see clusters.txt.
#include <cooperative_groups.h>

#include "check.hpp"

namespace cg = cooperative_groups;

/// Each block learns the number of the next block of its cluster.
__device__ void pass_round(int* out) {
  __shared__ int number;
  const cg::cluster_group cluster = cg::this_cluster();
  const int own = blockIdx.x + gridDim.x * blockIdx.y;
  number = own;
  cluster.sync();
  out[own] = *cluster.map_shared_rank(&number, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

__global__ void any_size(int* out) { pass_round(out); }
__global__ void __cluster_dims__(2, 2) square(int* out) { pass_round(out); }
__global__ void __launch_bounds__(32, 1, 2) pairs_at_most(int* out) { pass_round(out); }

__global__ void produce(int* out) {
  cudaTriggerProgrammaticLaunchCompletion();
  out[0] = 41;
}
__global__ void consume(int* out) {
  cudaGridDependencySynchronize();
  ++out[0];
}

struct Config : cudaLaunchConfig_t {
  Config(dim3 grid, dim3 cluster) : cudaLaunchConfig_t{grid, 32, 0, nullptr, &attribute, 1} {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  }
  cudaLaunchAttribute attribute{};
};

int* out;

void report(const char* name, int blocks) {
  const cudaError_t status = cudaGetLastError();
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  std::printf("%s: %s", name, cudaGetErrorName(status));
  for (int i = 0; status == cudaSuccess && i < blocks; ++i) std::printf(" %d", out[i]);
  std::puts("");
}

void launch(const char* name, void (*kernel)(int*), dim3 grid, dim3 cluster) {
  const Config config(grid, cluster);
  cudaLaunchKernelEx(&config, kernel, out);
  report(name, grid.x * grid.y);
}

void attributes(const char* name, void (*kernel)(int*)) {
  cudaFuncAttributes a{};
  cudaFuncGetAttributes(&a, kernel);
  const Config config({16, 16}, {2, 2});
  int largest = 0;
  cudaLaunchConfig_t plain = config;
  plain.numAttrs = 0;
  const cudaError_t status = cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &plain);
  std::printf("%s: must be set %d, needs (%d,%d,%d), beyond 8 %d; largest %d, %s\n", name,
              a.clusterDimMustBeSet, a.requiredClusterWidth, a.requiredClusterHeight,
              a.requiredClusterDepth, a.nonPortableClusterSizeAllowed, largest,
              cudaGetErrorName(status));
  cudaGetLastError();
}

int main() {
  out = managed<int>(64);
  int supported = 0;
  cudaDeviceGetAttribute(&supported, cudaDevAttrClusterLaunch, 0);
  CHECK(supported == 1);

  any_size<<<3, 32>>>(out);
  report("no cluster", 3);
  square<<<{4, 2}, 32>>>(out);
  report("declared", 8);
  square<<<{3, 2}, 32>>>(out);
  report("declared, ragged grid", 0);
  launch("threes", any_size, 6, 3);
  launch("columns", any_size, {2, 4}, {1, 2});
  launch("ragged grid", any_size, 7, 2);
  launch("as declared", square, {2, 2}, {2, 2});
  launch("not as declared", square, {4, 2}, 4);
  launch("within bounds", pairs_at_most, 4, 2);
  launch("beyond bounds", pairs_at_most, 4, 4);
  launch("sixteen", any_size, 16, 16);
  attributes("any size", any_size);
  attributes("square", square);
  attributes("pairs at most", pairs_at_most);
  cudaFuncSetAttribute(any_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  attributes("any size, allowed", any_size);
  launch("sixteen, allowed", any_size, 16, 16);
  launch("seventeen", any_size, 17, 17);

  // How many fit depends on how the card's SMs are grouped.
  Config large(132, 2);
  large.dynamicSmemBytes = 200 << 10;
  cudaFuncSetAttribute(any_size, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
  int clusters = 0;
  CHECK(cudaOccupancyMaxActiveClusters(&clusters, any_size, &large) == cudaSuccess);
  CHECK(clusters == 66);

  Config dependent(1, 1);
  dependent.attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  dependent.attribute.val.programmaticStreamSerializationAllowed = 1;
  produce<<<1, 1>>>(out);
  dependent.blockDim = 1;
  cudaLaunchKernelEx(&dependent, consume, out);
  report("dependent launch", 1);
  return finish();
}
