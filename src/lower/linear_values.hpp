#pragma once

#include <set>

#include "lower/ir.hpp"

namespace warpsim::lower {

/// The registers of a loop that grow by a constant in each iteration. The copies of an unrolled
/// loop can share one that only makes addresses, because each access has room for an offset.
class LinearValues {
 public:
  /// `carried` is what is live at the start of `body`, and `test` ends the loop.
  LinearValues(const Ir& ir, const Instructions& body, const std::set<Reg>& carried,
               const ptx::Instruction* test);

  bool contains(Reg reg) const { return linear_.contains(reg); }
  /// Whether it adds a constant to a register that the loop carries.
  bool is_step(const Instruction& instruction) const { return steps_.contains(instruction.origin); }
  /// Whether one instance of it serves all copies.
  bool is_shared(const Instruction& instruction) const;

 private:
  void find_steps(const Ir& ir, const Instructions& body);
  void find_sums(const Instructions& body, const std::set<Reg>& carried);
  void find_values_in_use(const Instructions& body, const ptx::Instruction* test);

  std::set<const ptx::Instruction*> steps_;
  std::set<Reg> linear_;
  std::set<Reg> in_use_;  ///< Those that each copy needs in a register.
};

}  // namespace warpsim::lower
