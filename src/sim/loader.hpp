#pragma once

#include <map>

#include "exec/memory.hpp"
#include "exec/program.hpp"
#include "sim/catalog.hpp"

namespace warpsim::sim {

/// Readies modules for execution, as the driver's loader does: decodes kernels, and gives each GPU
/// its own copy of the variables.
class Loader {
 public:
  Loader(const Catalog& catalog, exec::Memory& memory) : catalog_(catalog), memory_(memory) {}

  const exec::Program& program(const std::shared_ptr<const ptx::Kernel>& kernel);

  /// The address of each of the module's variables; 0 for those outside global and constant memory.
  const std::vector<uint64_t>& variables(uint32_t module, int device);
  /// Null if the module has no such variable.
  const exec::Allocation* variable(uint32_t module, int device, std::string_view name);

 private:
  const Catalog& catalog_;
  exec::Memory& memory_;
  std::map<const ptx::Kernel*, exec::Program> programs_;
  std::map<std::pair<uint32_t, int>, std::vector<uint64_t>> variables_;
};

}  // namespace warpsim::sim
