#pragma once

#include <map>
#include <optional>

#include "lower/ir.hpp"

namespace warpsim::lower {

/// The PTX instructions that cost nothing on a card: constants that become operands, copies that
/// register allocation removes, and offsets, signs and extensions that fold into their users.
class Copies {
 public:
  explicit Copies(const Ir& ir);

  bool is_free(const ptx::Instruction& instruction) const {
    return free_[&instruction - ir_.kernel.instructions.data()];
  }

  /// The register that holds the operand; nothing if it is a constant.
  std::optional<Reg> holder(const ptx::Operand& operand) const;
  /// The second register of a 64-bit operand that was put together from two.
  std::optional<Reg> upper_half(const ptx::Operand& operand) const;
  /// How many accesses have it as their address.
  uint32_t accesses_through(const ptx::Operand& operand) const {
    return operand.is_reg() ? reads_as_address_[operand.id] : 0;
  }

 private:
  bool is_constant(const ptx::Operand& operand) const;
  bool is_offset(const ptx::Operand& operand) const;
  bool makes_constant(const ptx::Instruction& instruction) const;
  /// The source that the result can share a register with, if any.
  const ptx::Operand* copied_operand(const ptx::Instruction& instruction) const;
  bool is_unpacking(const ptx::Instruction& instruction) const;
  bool is_packing(const ptx::Instruction& instruction) const;
  bool overlaps_old_value(const ptx::Instruction& copy) const;
  bool rereads_special(const ptx::Instruction& instruction);
  bool reuses_results(const ptx::Instruction& instruction);
  void consider(const ptx::Instruction& instruction);
  Reg root(Reg reg) const;

  const Ir& ir_;
  std::vector<bool> free_, constant_;
  std::vector<uint32_t> reads_as_address_;
  std::vector<Reg> merged_into_, upper_half_;
  std::map<std::pair<uint32_t, int64_t>, const ptx::Instruction*> special_reads_;
};

}  // namespace warpsim::lower
