// Launching kernels, and asking about them.

#include <unistd.h>

#include <cstring>

#include "base/text.hpp"
#include "cuda/runtime/api.hpp"
#include "cuda/runtime/hints.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

using Cause = sim::LaunchError::Cause;

/// What `<<<...>>>` says. Evaluating a kernel's arguments may launch another, so these stack up.
struct Configuration {
  Dim3 grid, block;
  size_t shared_bytes;
  void* stream;
};
thread_local std::vector<Configuration> configurations;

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
              bool cooperative, std::optional<int> priority = {}) {
  return call([&](Runtime& runtime) {
    Work work = prepare_launch(runtime, function, how.grid, how.block, how.shared_bytes, arguments,
                               cooperative);
    if (priority) {
      work.run = [run = work.run, own = clamped_priority(*priority)](sim::Stream& stream) {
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

WARPSIM_API Status cudaLaunchKernelExC(const ExtendedConfiguration* how, const void* function,
                                       void** arguments) {
  using Id = LaunchAttribute::Id;
  bool cooperative = false;
  std::optional<int> priority;
  for (const LaunchAttribute& attribute : std::span(how->attributes, how->attribute_count)) {
    cooperative |= attribute.id == Id::cooperative && attribute.value[0] != 0;
    if (attribute.id == Id::priority) priority = attribute.value[0];
    call([&](Runtime& runtime) {
      note_hint(runtime, attribute);
      constexpr std::array kKnown{Id::ignore, Id::access_window, Id::cooperative, Id::priority,
                                  Id::carve_out};
      if (std::ranges::find(kKnown, attribute.id) == kKnown.end() && attribute.value[0] != 0) {
        fail("cudaLaunchKernelEx: launch attribute {} is not supported",
             static_cast<int>(attribute.id));
      }
    });
  }
  return returned(launch(function, *how, arguments, cooperative, priority));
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
    if (attribute == kPreferredCarveOut) return note_cache_preference(runtime);
    if (attribute != kMaxDynamicShared)
      fail("cudaFuncSetAttribute: attribute {} is not supported", attribute);
    require(value >= 0 && value + static_cast<int64_t>(kernel.entry.kernel->static_shared_bytes) <=
                              runtime.profile().shared.max_per_block);
    kernel.symbol.max_dynamic_shared = value;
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

}  // namespace warpsim::cuda
