// Launching kernels.

#include <unistd.h>

#include <cstring>

#include "base/text.hpp"
#include "cuda/runtime/api.hpp"
#include "cuda/runtime/hints.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

using Cause = sim::LaunchError::Cause;

/// Evaluating a kernel's arguments may launch another, so these stack up.
thread_local std::vector<Configuration> configurations;

Status status_for(Cause cause) {
  constexpr std::array kStatuses{Status::invalid_configuration, Status::invalid_value,
                                 Status::out_of_resources, Status::cooperative_launch_too_large,
                                 Status::invalid_cluster_size};
  return kStatuses[static_cast<size_t>(cause)];
}

void check_launch(Runtime& runtime, const Kernel& kernel, const trace::Launch& launch,
                  bool cooperative) {
  try {
    kernel.entry.check(launch, cooperative);
    if (std::cmp_greater(launch.dynamic_shared_bytes, kernel.max_dynamic_shared())) {
      throw sim::LaunchError(
          Cause::shared_memory,
          fmt::format("cannot launch {} with {} of dynamic shared memory: above {} it needs "
                      "cudaFuncAttributeMaxDynamicSharedMemorySize",
                      kernel.entry.kernel->name, readable_bytes(launch.dynamic_shared_bytes),
                      readable_bytes(kernel.max_dynamic_shared())));
    }
    if (kernel.entry.cluster_of(launch).volume() > kPortableClusterBlocks &&
        !kernel.symbol.allows_large_clusters) {
      throw sim::LaunchError(Cause::cluster,
                             fmt::format("cannot launch {} in clusters of more than {} blocks "
                                         "without cudaFuncAttributeNonPortableClusterSizeAllowed",
                                         kernel.entry.kernel->name, kPortableClusterBlocks));
    }
  } catch (const sim::LaunchError& error) {
    if (!runtime.unnoticed_error) runtime.unnoticed_error = error.what();
    throw Refusal{status_for(error.cause)};
  }
}

Status launch(const void* function, const Configuration& how, void* const* arguments,
              bool cooperative, std::string_view packed = {}) {
  return call([&](Runtime& runtime) {
    Work work = prepare_launch(runtime, function, how, arguments, cooperative, packed);
    if (const auto* priority = how.find(LaunchAttribute::Id::priority)) {
      work.run = [run = work.run, own = clamped_priority(priority->front())](sim::Stream& stream) {
        const int usual = std::exchange(stream.priority, own);
        run(stream);
        stream.priority = usual;
      };
    }
    runtime.submit(how.stream, std::move(work));
  });
}

/// A launch through a function returns its error, so the program has had its chance to see it.
Status returned(Status status) {
  if (status != Status::success) call([](Runtime& runtime) { runtime.notice_error(); });
  return status;
}

Status launch_extended(const Configuration& how, const void* function, void** arguments,
                       std::string_view packed) {
  using Id = LaunchAttribute::Id;
  call([&](Runtime& runtime) {
    for (const LaunchAttribute& attribute : std::span(how.attributes, how.attribute_count)) {
      note_hint(runtime, attribute);
      constexpr std::array kKnown{Id::ignore,   Id::access_window,  Id::cooperative,
                                  Id::cluster,  Id::cluster_policy, Id::overlaps_previous,
                                  Id::priority, Id::carve_out};
      if (!std::ranges::contains(kKnown, attribute.id) && attribute.value[0] != 0) {
        fail("cudaLaunchKernelEx: launch attribute {} is not supported",
             static_cast<int>(attribute.id));
      }
    }
  });
  const auto* cooperative = how.find(Id::cooperative);
  return returned(launch(function, how, arguments,
                         cooperative != nullptr && cooperative->front() != 0, packed));
}

}  // namespace

const LaunchAttribute::Value* Configuration::find(LaunchAttribute::Id id) const {
  const std::span all(attributes, attribute_count);
  const auto found = std::ranges::find(all, id, &LaunchAttribute::id);
  return found != all.end() ? &found->value : nullptr;
}

trace::Launch Configuration::launch_of(const Kernel& kernel) const {
  std::optional<Dim3> cluster = kernel.symbol.cluster;
  if (const auto* size = find(LaunchAttribute::Id::cluster))
    cluster = std::bit_cast<Dim3>(std::array{(*size)[0], (*size)[1], (*size)[2]});
  return {kernel.module,
          kernel.symbol.name,
          grid,
          block,
          shared_bytes,
          {},
          cluster.value_or(Dim3()),
          cluster.has_value()};
}

Work prepare_launch(Runtime& runtime, const void* function, const Configuration& how,
                    void* const* arguments, bool cooperative, std::string_view packed) {
  const Kernel kernel(runtime, function);
  const trace::Launch launch = how.launch_of(kernel);
  check_launch(runtime, kernel, launch, cooperative);

  const std::vector<ptx::Variable>& declared = kernel.entry.kernel->function->parameters;
  const std::vector<uint64_t> offsets = ptx::lay_out(declared);
  require(arguments != nullptr || packed.size() >= offsets.back());
  const auto made = std::make_shared<KernelCall>(KernelCall{function, launch, std::string(packed)});
  made->parameters.resize(offsets.back());
  for (size_t i = 0; i < declared.size(); ++i) {
    made->arguments.push_back(&made->parameters[offsets[i]]);
    if (arguments != nullptr) std::memcpy(made->arguments[i], arguments[i], declared[i].size);
  }
  const auto run = [&runtime, launch, parameters = made->parameters,
                    cooperative](sim::Stream& stream) {
    runtime.session.launch(stream, launch, parameters, cooperative);
    if (!runtime.session.should_stop()) return;
    runtime.session.note("the program was stopped by --stop-after.");
    Runtime::shut_down();
    std::fflush(nullptr);
    _exit(0);
  };
  return {Work::Kind::kernel, run, made};
}

std::string_view packed_arguments(void** extra) {
  constexpr uint64_t kBuffer = 1;
  const char* data = nullptr;
  size_t size = 0;
  for (; extra != nullptr && *extra != nullptr; extra += 2) {
    if (address_of(extra[0]) == kBuffer) {
      data = static_cast<const char*>(extra[1]);
    } else {
      size = *static_cast<const size_t*>(extra[1]);
    }
  }
  return {data, size};
}

WARPSIM_API unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_bytes,
                                                 void* stream) {
  configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

WARPSIM_API Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared_bytes,
                                              void** stream) {
  if (configurations.empty()) return Status::invalid_configuration;
  const Configuration& top = configurations.back();
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(top.grid, top.block, top.shared_bytes, top.stream);
  configurations.pop_back();
  return Status::success;
}

/// CUDA 13's `<<<...>>>` calls this, and CUDA 12's the next.
WARPSIM_API Status __cudaLaunchKernel(const void* function, Dim3 grid, Dim3 block, void** arguments,
                                      size_t shared_bytes, void* stream) {
  return launch(function, {grid, block, shared_bytes, stream}, arguments, false);
}
WARPSIM_ALIAS(__cudaLaunchKernel, _ptsz);

WARPSIM_API Status cudaLaunchKernel(const void* function, Dim3 grid, Dim3 block, void** arguments,
                                    size_t shared_bytes, void* stream) {
  return launch(function, {grid, block, shared_bytes, stream}, arguments, false);
}
WARPSIM_ALIAS(cudaLaunchKernel, _ptsz);

WARPSIM_API Status cudaLaunchCooperativeKernel(const void* function, Dim3 grid, Dim3 block,
                                               void** arguments, size_t shared_bytes,
                                               void* stream) {
  return returned(launch(function, {grid, block, shared_bytes, stream}, arguments, true));
}
WARPSIM_ALIAS(cudaLaunchCooperativeKernel, _ptsz);

WARPSIM_API Status cudaLaunchKernelExC(const Configuration* how, const void* function,
                                       void** arguments) {
  return launch_extended(*how, function, arguments, {});
}
WARPSIM_ALIAS(cudaLaunchKernelExC, _ptsz);

/// The driver's configuration has only 32 bits for its shared memory.
WARPSIM_API Status cuLaunchKernelEx(const Configuration* given, const void* function,
                                    void** arguments, void** extra) {
  Configuration how = *given;
  how.shared_bytes &= UINT32_MAX;
  return forward(
      [&] { return launch_extended(how, function, arguments, packed_arguments(extra)); });
}

}  // namespace warpsim::cuda
