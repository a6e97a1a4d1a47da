// What constants cost. An instruction has room for one, of 32 bits; others need a register first.

#include <utility>

#include "lower/selector.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

/// The instruction that a constant comes from, behind any copies of it.
const ptx::Instruction& source_of(const ptx::Operand& constant, const Ir& ir) {
  const ptx::Instruction* writer = ir.uses[constant.id].writer;
  while (writer->opcode != Opcode::ld && !writer->src.empty() && writer->src[0].is_reg())
    writer = ir.uses[writer->src[0].id].writer;
  return *writer;
}

/// What a constant operand stands for, if it is a literal.
const ptx::Operand* literal_of(const ptx::Operand& constant, const Ir& ir) {
  if (!constant.is_reg()) return constant.is_literal() ? &constant : nullptr;
  const ptx::Instruction& source = source_of(constant, ir);
  return source.opcode == Opcode::mov && source.src[0].is_literal() ? source.src.data() : nullptr;
}

}  // namespace

/// Hopper's instructions cannot name the constant bank, so each value is loaded before its first
/// use, which is at `position`.
void Selector::load_parameters(size_t position) {
  if (ir_.profile.architecture < 90) return;
  for (const ptx::Operand& operand : source_->src) {
    if (!operand.is_reg() || copies_.holder(operand) || literal_of(operand, ir_) != nullptr)
      continue;
    if (loaded_.insert(&source_of(operand, ir_)).second)
      region_.code.insert(region_.code.begin() + static_cast<ptrdiff_t>(position),
                          ir_.make("ULDC", source_));
  }
}

/// An IMAD.WIDE has no room for both an element's size and an array's address. Hopper puts the
/// address in registers, and earlier chips the size.
Regs Selector::materialise_array(const ptx::Operand& size, const ptx::Operand& array) {
  if (!size.is_literal() || !array.is_reg() || copies_.holder(array)) return {};
  if (ir_.profile.architecture < 90) return {literal_register(size, 1)};
  const ptx::Instruction* parameter = &source_of(array, ir_);
  loaded_.insert(parameter);
  if (!arrays_.contains(parameter)) {
    arrays_[parameter] = ir_.add_register(2);
    region_.code.push_back(ir_.make("LDC.64", source_, {arrays_[parameter]}));
  }
  return {arrays_[parameter]};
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
      const Reg halves = ir_.add_register(0);
      for (int half = 0; half < 2; ++half)
        region_.code.push_back(ir_.make("UMOV", source_, {halves}));
      regs.push_back(halves);
    }
  }
  return regs;
}

}  // namespace warpsim::lower
