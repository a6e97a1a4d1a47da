#pragma once

#include "exec/program.hpp"

namespace warpsim::exec {

Width width_of(ptx::Type type);

/// Places a kernel's registers in as few slots as liveness allows, so that a warp's registers stay
/// in the host's cache.
class RegisterSlots {
 public:
  RegisterSlots(const ptx::Kernel& kernel, const Liveness& liveness);

  Slot of(uint32_t reg) const { return slots_[reg]; }
  /// A slot that nothing else uses.
  Slot add(Width width);
  uint32_t bytes() const { return bytes_; }

 private:
  std::vector<Slot> slots_;
  uint32_t bytes_ = 0;
  Slot next_predicate_ = 0;
};

}  // namespace warpsim::exec
