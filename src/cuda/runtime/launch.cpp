// Launching kernels, and asking about them.

#include <unistd.h>

#include <cstring>

#include "base/text.hpp"
#include "cuda/runtime/api.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

using Cause = sim::LaunchError::Cause;

constexpr std::string_view kCarveOutNote =
    "the program's cache preferences were not applied; shared memory gets the smallest carve-out "
    "that fits.";

/// What `<<<...>>>` says. Evaluating a kernel's arguments may launch another, so these stack up.
struct Configuration {
  Dim3 grid, block;
  size_t shared_bytes;
  void* stream;
};
thread_local std::vector<Configuration> configurations;

struct LaunchAttribute {
  enum class Id : int { ignore = 0, cooperative = 2, priority = 8 } id;
  alignas(8) std::array<int, 16> value;
};

struct ExtendedConfiguration : Configuration {
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct FunctionAttributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int max_threads, registers, ptx_version, binary_version, cache_mode, max_dynamic_shared,
      carve_out;
  std::array<int, 22> rest;
};

Status status_for(Cause cause) {
  constexpr std::array kStatuses{Status::invalid_configuration, Status::invalid_value,
                                 Status::out_of_resources, Status::cooperative_launch_too_large};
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
  } catch (const sim::LaunchError& error) {
    if (!runtime.unnoticed_error) runtime.unnoticed_error = error.what();
    throw Refusal{status_for(error.cause)};
  }
}

Status launch(const void* function, const Configuration& how, void* const* arguments,
              bool cooperative) {
  return call([&](Runtime& runtime) {
    runtime.submit(how.stream, prepare_launch(runtime, function, how.grid, how.block,
                                              how.shared_bytes, arguments, cooperative));
  });
}

/// A launch through a function returns its error, so the program has had its chance to see it.
Status returned(Status status) {
  if (status != Status::success) call([](Runtime& runtime) { runtime.notice_error(); });
  return status;
}

int64_t most_threads(const Kernel& kernel) {
  const ptx::LaunchBounds& bounds = kernel.entry.kernel->function->bounds;
  auto threads = static_cast<int64_t>(
      bounds.required_threads.value_or(bounds.max_threads.value_or(Dim3{1024})).volume());
  while (threads > kWarpSize && kernel.entry.occupancy(threads, 0).blocks_per_sm == 0)
    threads -= kWarpSize;
  return threads;
}

}  // namespace

Work prepare_launch(Runtime& runtime, const void* function, Dim3 grid, Dim3 block,
                    size_t shared_bytes, void* const* arguments, bool cooperative,
                    std::string_view packed) {
  const Kernel kernel(runtime, function);
  const trace::Launch launch{kernel.module, kernel.symbol.name, grid, block, shared_bytes};
  check_launch(runtime, kernel, launch, cooperative);

  const std::vector<ptx::Variable>& declared = kernel.entry.kernel->function->parameters;
  const std::vector<uint64_t> offsets = ptx::lay_out(declared);
  require(arguments != nullptr || packed.size() >= offsets.back());
  std::string parameters(packed);
  parameters.resize(offsets.back());
  for (size_t i = 0; arguments != nullptr && i < declared.size(); ++i)
    std::memcpy(&parameters[offsets[i]], arguments[i], declared[i].size);
  return [&runtime, launch, parameters = std::move(parameters), cooperative](int device) {
    runtime.session.launch(device, launch, parameters, cooperative);
    if (!runtime.session.should_stop()) return;
    runtime.session.note("the program was stopped by --stop-after.");
    Runtime::shut_down();
    std::fflush(nullptr);
    _exit(0);
  };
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

WARPSIM_API Status cudaLaunchKernelExC(const ExtendedConfiguration* how, const void* function,
                                       void** arguments) {
  using Id = LaunchAttribute::Id;
  bool cooperative = false;
  for (const LaunchAttribute& attribute : std::span(how->attributes, how->attribute_count)) {
    cooperative |= attribute.id == Id::cooperative && attribute.value[0] != 0;
    const bool is_known = attribute.id == Id::ignore || attribute.id == Id::cooperative ||
                          attribute.id == Id::priority;
    if (!is_known && attribute.value[0] != 0) {
      call([&](Runtime&) {
        fail("cudaLaunchKernelEx: launch attribute {} is not supported",
             static_cast<int>(attribute.id));
      });
    }
  }
  return returned(launch(function, *how, arguments, cooperative));
}
WARPSIM_ALIAS(cudaLaunchKernelExC, _ptsz);

WARPSIM_API Status cudaFuncGetAttributes(FunctionAttributes* out, const void* function) {
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    const ptx::Kernel& code = *kernel.entry.kernel;
    const int64_t threads = most_threads(kernel);
    give(out,
         FunctionAttributes{code.static_shared_bytes, 0, code.local_bytes,
                            static_cast<int>(threads), kernel.entry.registers(threads),
                            code.module->target, static_cast<int>(runtime.profile().architecture),
                            0, static_cast<int>(kernel.max_dynamic_shared()), -1});
  });
}

WARPSIM_API Status cudaFuncSetAttribute(const void* function, int attribute, int value) {
  constexpr int kMaxDynamicShared = 8;
  constexpr int kPreferredCarveOut = 9;
  return call([&](Runtime& runtime) {
    const Kernel kernel(runtime, function);
    if (attribute == kPreferredCarveOut) return runtime.session.note(kCarveOutNote);
    if (attribute != kMaxDynamicShared)
      fail("cudaFuncSetAttribute: attribute {} is not supported", attribute);
    require(value >= 0 && value + static_cast<int64_t>(kernel.entry.kernel->static_shared_bytes) <=
                              runtime.profile().shared.max_per_block);
    kernel.symbol.max_dynamic_shared = value;
  });
}

WARPSIM_API Status cudaFuncSetCacheConfig(const void* /*function*/, int /*preference*/) {
  return call([](Runtime& runtime) { runtime.session.note(kCarveOutNote); });
}

WARPSIM_API Status cudaDeviceSetCacheConfig(int preference) {
  return cudaFuncSetCacheConfig(nullptr, preference);
}
WARPSIM_API Status cudaFuncSetSharedMemConfig(const void* /*function*/, int /*bank_size*/) {
  return accept();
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

}  // namespace warpsim::cuda
