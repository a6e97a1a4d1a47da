#pragma once

#include <memory>
#include <string>

#include "ptx/code.hpp"
#include "ptx/module.hpp"

namespace warpsim::ptx {

/// A kernel linked with every function that it calls, ready to execute and to lower. Shared, local
/// and parameter names have become offsets. Leaving the kernel is `exit`; `ret` is an indirect jump
/// to one of its callers.
struct Kernel : Code {
  static std::shared_ptr<const Kernel> build(std::shared_ptr<const Module> module,
                                             const Function& function);

  std::shared_ptr<const Module> module;
  const Function* function = nullptr;
  std::string name;  ///< As in the C++ source.

  uint64_t static_shared_bytes = 0;
  uint64_t dynamic_shared_offset = 0;
  uint64_t local_bytes = 0;  ///< Per thread, with the call stack.
  /// Registers that all functions share: the stack pointer and the return address.
  std::vector<uint32_t> call_registers;

  bool polls = false;
  bool polls_beyond_cluster = false;  ///< What it polls may be outside shared memory.
  bool shares_work = false;
  bool reads_clock = false;

  uint64_t shared_bytes(uint64_t dynamic_bytes) const {
    return dynamic_bytes == 0 ? static_shared_bytes : dynamic_shared_offset + dynamic_bytes;
  }

  /// "file.ptx:12", with the source line if the PTX carries it.
  std::string place_of(const Instruction& instruction) const;

  /// Fails, naming the instruction, if the chip `gpu` lacks one that the kernel has.
  void require_architecture(int64_t architecture, std::string_view gpu) const;
};

// The passes of Kernel::build, one a file.
void link(Kernel& kernel);
void find_fresh_sums(Kernel& kernel);
void contract_multiply_add(Kernel& kernel);
void find_synchronisation(Kernel& kernel);

}  // namespace warpsim::ptx
