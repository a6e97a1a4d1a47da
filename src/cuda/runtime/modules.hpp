#pragma once

#include "cuda/runtime/runtime.hpp"

namespace warpsim::cuda {

/// GPU code that the program has handed over. It is unpacked when it is first used.
struct Module {
  const void* image = nullptr;  ///< A fat binary.
  std::string name;
  std::optional<uint32_t> id;  ///< In the session's catalog.
  /// For a module that the program loads itself. Each entry's address stands for that kernel.
  std::map<std::string, char> kernel_handles;

  /// `wanted` is what the program is after, for the message if there is no PTX.
  uint32_t load(Runtime& runtime, const std::string& wanted);
};

/// A kernel or a variable.
struct Symbol {
  Module* module = nullptr;
  std::string name;
  std::optional<int64_t> max_dynamic_shared;  ///< Set if a kernel has opted in to more than 48 KiB.
  bool allows_large_clusters = false;
  std::optional<Dim3> cluster;  ///< For launches that name none.
};

/// Symbols by the host address that stands for them. Registration comes before main, and must not
/// start the simulator, since a program may end before it uses CUDA.
std::map<const void*, Symbol>& symbols();

struct Kernel {
  Kernel(Runtime& runtime, const void* function);

  Symbol& symbol;
  uint32_t module;
  sim::CatalogEntry& entry;

  int64_t max_dynamic_shared() const;
};

const exec::Allocation& variable(Runtime& runtime, const void* symbol);

/// A launch with its own copy of the arguments.
struct KernelCall {
  const void* function = nullptr;
  trace::Launch launch;
  std::string parameters;
  std::vector<void*> arguments;  ///< Each points into `parameters`.
};

/// The arguments in a launch's `extra` list, which has keys and values in turn and ends with null.
std::string_view packed_arguments(void** extra);

/// cudaLaunchConfig_t. What `<<<...>>>` says has no attributes.
struct Configuration {
  Dim3 grid, block;
  size_t shared_bytes = 0;
  void* stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;

  /// Null if it has none.
  const LaunchAttribute::Value* find(LaunchAttribute::Id id) const;
  trace::Launch launch_of(const Kernel& kernel) const;
};

/// Clusters may be larger only if the program says so.
constexpr uint32_t kPortableClusterBlocks = 8;

/// Checks a launch and copies its arguments, from an array of pointers to them or else from
/// `packed`.
Work prepare_launch(Runtime& runtime, const void* function, const Configuration& how,
                    void* const* arguments, bool cooperative = false, std::string_view packed = {});

}  // namespace warpsim::cuda
