// What constants cost. An instruction has room for one, of 32 bits; others need a register first.

#include <utility>

#include "lower/selector.hpp"

namespace warpsim::lower {

using ptx::Opcode;

/// An IMAD.WIDE has no room for both an element's size and an array's address. Hopper puts the
/// address in registers, and earlier chips the size.
Regs Selector::materialise_array(const ptx::Operand& size, const ptx::Operand& array) {
  if (!size.is_literal() || !array.is_reg() || copies_.holder(array)) return {};
  if (ir_.profile.architecture < 90) return {literal_register(size, 1)};
  return {parameters_.load_pointer(array, *source_, region_.code)};
}

/// From Volta on, one instruction clears two registers.
bool Selector::pair_zero() {
  if (source_->opcode != Opcode::mov || ir_.profile.architecture < 70 || source_->guard.is_reg() ||
      source_->type() != ptx::Type::f32 || copies_.holder(source_->src[0])) {
    return false;
  }
  const ptx::Operand* literal = literal_of(source_->src[0], ir_);
  if (literal == nullptr || literal->value != 0) return false;
  if (!single_zero_) {
    single_zero_ = region_.code.size();
    return false;
  }
  Instruction& first = region_.code[*single_zero_];
  std::ranges::copy(results(), std::back_inserter(first.writes));
  first = ir_.make("CS2R", first.origin, first.writes);
  single_zero_.reset();
  return true;
}

Reg Selector::literal_register(const ptx::Operand& operand, int words) {
  const ptx::Operand* literal = literal_of(operand, ir_);
  if (literal != nullptr && literals_.contains(literal->value)) return literals_[literal->value];
  const Reg reg = ir_.add_register(words);
  for (int word = 0; word < words; ++word) region_.code.push_back(ir_.make("MOV", source_, {reg}));
  if (literal != nullptr) literals_[literal->value] = reg;
  return reg;
}

/// Emits the moves for the constants that do not fit, and returns their registers.
Regs Selector::materialise(std::span<const ptx::Operand> operands) {
  const bool is_hopper = ir_.profile.architecture >= 90;
  const bool stores = source_->writes_memory();
  bool has_room = !stores;
  Regs regs;
  if (source_->opcode == Opcode::mov || source_->opcode >= Opcode::shfl) return regs;
  for (const ptx::Operand& operand : operands) {
    if (copies_.holder(operand)) continue;
    const ptx::Operand* literal = literal_of(operand, ir_);
    // Zero has a register of its own, and integer instructions have fields for shifts and masks.
    if (literal != nullptr && (literal->value == 0 || (!stores && !ptx::is_float(source_->type()))))
      continue;
    if (!std::exchange(has_room, false)) {
      if (literal != nullptr || !is_hopper)
        regs.push_back(literal_register(operand, ptx::bits_of(source_->type()) == 64 ? 2 : 1));
    } else if (is_hopper && literal != nullptr && literal->kind == ptx::Operand::Kind::float64 &&
               static_cast<uint32_t>(literal->value) != 0) {
      // Earlier chips read such a double from the constant bank.
      if (std::exchange(uniform_literal_, literal->value) == literal->value) continue;
      const Reg halves = ir_.add_register(0);
      for (int half = 0; half < 2; ++half)
        region_.code.push_back(ir_.make("UMOV", source_, {halves}));
      regs.push_back(halves);
    }
  }
  return regs;
}

}  // namespace warpsim::lower
