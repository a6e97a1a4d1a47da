// The attributes of kernels, and how many of their blocks fit.

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/hints.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

struct FunctionAttributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int max_threads, registers, ptx_version, binary_version, cache_mode, max_dynamic_shared,
      carve_out, needs_cluster;
  Dim3 cluster;
  int cluster_policy, allows_large_clusters;
  std::array<int, 16> rest;
};

/// cudaFuncAttribute.
enum class FunctionAttribute : int {
  max_dynamic_shared = 8,
  carve_out,
  cluster_x = 11,
  cluster_y,
  cluster_z,
  large_clusters,
  cluster_policy,
};

int64_t most_threads(const Kernel& kernel) {
  const ptx::LaunchBounds& bounds = kernel.entry.kernel->function->bounds;
  auto threads = static_cast<int64_t>(
      bounds.required_threads.value_or(bounds.max_threads.value_or(Dim3{1024})).volume());
  while (threads > kWarpSize && kernel.entry.occupancy(threads, 0).blocks_per_sm == 0)
    threads -= kWarpSize;
  return threads;
}

uint64_t count_clusters(Runtime& runtime, const Kernel& kernel, const trace::Launch& launch) {
  const uint64_t size = kernel.entry.cluster_of(launch).volume();
  require(size > 0 && size <= trace::kMostClusterBlocks && runtime.profile().architecture >= 90,
          Status::invalid_cluster_size);
  require(launch.block.volume() > 0 && launch.block.volume() <= config::kMaxThreadsPerBlock);
  runtime.session.observe_occupancy();
  runtime.session.observe("cluster.groups");
  return std::cmp_greater(launch.dynamic_shared_bytes, kernel.max_dynamic_shared())
             ? 0
             : kernel.entry.wave(launch) / size;
}

}  // namespace

WARPSIM_API Status cudaFuncGetAttributes(FunctionAttributes* out, const void* function) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    const ptx::Kernel& code = *kernel.entry.kernel;
    const int64_t threads = most_threads(kernel);
    const ptx::LaunchBounds& bounds = code.function->bounds;
    give(out, FunctionAttributes{
                  code.static_shared_bytes, 0, code.local_bytes, static_cast<int>(threads),
                  kernel.entry.registers(threads), code.module->target,
                  static_cast<int>(runtime.profile().architecture), 0,
                  static_cast<int>(kernel.max_dynamic_shared()), -1, bounds.needs_cluster ? 1 : 0,
                  bounds.required_cluster.value_or(kernel.symbol.cluster.value_or(Dim3{0, 0, 0})),
                  0, kernel.symbol.allows_large_clusters ? 1 : 0});
  });
}

WARPSIM_API Status cudaFuncSetAttribute(const void* function, FunctionAttribute attribute,
                                        int value) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    Dim3 cluster = kernel.symbol.cluster.value_or(Dim3());
    switch (attribute) {
      using enum FunctionAttribute;
      case max_dynamic_shared:
        require(value >= 0 &&
                value + static_cast<int64_t>(kernel.entry.kernel->static_shared_bytes) <=
                    runtime.profile().shared.max_per_block);
        kernel.symbol.max_dynamic_shared = value;
        return;
      case carve_out: return note_cache_preference(runtime);
      case cluster_policy:
        return note_hint(runtime, {LaunchAttribute::Id::cluster_policy, {value}});
      case large_clusters: kernel.symbol.allows_large_clusters = value != 0; return;
      case cluster_x: cluster.x = value; break;
      case cluster_y: cluster.y = value; break;
      case cluster_z: cluster.z = value; break;
      default:
        fail("cudaFuncSetAttribute: attribute {} is not supported", static_cast<int>(attribute));
    }
    kernel.symbol.cluster = cluster.volume() > 0 ? std::optional(cluster) : std::nullopt;
  });
}

WARPSIM_API Status cudaFuncGetName(const char** name, const void* function) {
  return call([&](Runtime& runtime) { give(name, Kernel(runtime, function).symbol.name.c_str()); });
}

WARPSIM_API Status cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                                 int threads, size_t shared_bytes) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    require(threads > 0);
    runtime.session.observe_occupancy();
    const bool fits = threads <= config::kMaxThreadsPerBlock &&
                      std::cmp_less_equal(shared_bytes, kernel.max_dynamic_shared());
    give(blocks, fits ? kernel.entry.occupancy(threads, shared_bytes).blocks_per_sm : 0);
  });
}
WARPSIM_ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessor, WithFlags);

WARPSIM_API Status cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* function,
                                                             int blocks, int threads) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    // A card's answer leaves out the memory that each block reserves.
    const auto fits = [&](int64_t shared_bytes) {
      shared_bytes =
          std::max<int64_t>(shared_bytes - runtime.profile().shared.reserved_per_block, 0);
      return kernel.entry.occupancy(threads, shared_bytes).blocks_per_sm >= blocks;
    };
    require(blocks > 0 && threads > 0 && threads <= config::kMaxThreadsPerBlock && fits(0));
    runtime.session.observe_occupancy();
    int64_t most = 0;
    for (int64_t step = int64_t{1} << 30; step > 0; step /= 2) {
      if (most + step <= kernel.max_dynamic_shared() && fits(most + step)) most += step;
    }
    give(bytes, most);
  });
}

WARPSIM_API Status cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                                  const Configuration* how) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    give(clusters, count_clusters(runtime, kernel, given(how).launch_of(kernel)));
  });
}

WARPSIM_API Status cudaOccupancyMaxPotentialClusterSize(int* size, const void* function,
                                                        const Configuration* how) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    trace::Launch launch = given(how).launch_of(kernel);
    launch.is_clustered = true;
    launch.cluster = {kernel.symbol.allows_large_clusters ? trace::kMostClusterBlocks
                                                          : kPortableClusterBlocks};
    while (launch.cluster.x > 0 && count_clusters(runtime, kernel, launch) == 0) --launch.cluster.x;
    give(size, launch.cluster.x);
  });
}

}  // namespace warpsim::cuda
