#pragma once

#include <map>

#include "lower/copies.hpp"

namespace warpsim::lower {

/// Hopper's instructions cannot name the constant bank, so parameters and the base of shared memory
/// are loaded before use. ptxas would rather load them again than keep them in registers for long.
class Parameters {
 public:
  Parameters(Ir& ir, const Copies& copies);

  /// Inserts the loads that `user` needs before `position` in `code`.
  void load_for(const ptx::Instruction& user, Instructions& code, size_t position);
  /// The registers that hold a pointer parameter, which is first loaded if need be.
  Reg load_pointer(const ptx::Operand& pointer, const ptx::Instruction& user, Instructions& code);
  /// Nothing that was loaded outlives a call.
  void forget() { latest_.clear(); }

 private:
  /// Where in the constant bank a value lies.
  using Place = std::tuple<ptx::Operand::Kind, uint32_t, int64_t>;
  struct Load {
    uint32_t block = ptx::kNone;
    Reg reg = ptx::kNone;  ///< Only for a pointer in ordinary registers.
  };

  Place place_of(const ptx::Operand& constant) const;
  bool reaches(const Load& load, const ptx::Instruction& user) const;
  bool needs_shared_base(const ptx::Instruction& instruction) const;
  Instruction make(std::string_view mnemonic, const ptx::Instruction& user, Regs writes = {}) const;

  Ir& ir_;
  const Copies& copies_;
  std::map<Place, Load> latest_;
  uint32_t shared_base_ = ptx::kNone;    ///< The block that last worked it out.
  std::vector<bool> is_shared_address_;  ///< By PTX register.
};

/// The instruction that a constant comes from, behind any copies of it.
const ptx::Instruction& source_of(const ptx::Operand& constant, const Ir& ir);
/// What a constant operand stands for, if it is a literal.
const ptx::Operand* literal_of(const ptx::Operand& constant, const Ir& ir);

}  // namespace warpsim::lower
