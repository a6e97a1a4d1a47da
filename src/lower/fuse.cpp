// Pairs of PTX instructions that are one machine instruction. The first of the pair is selected as
// well, and removed later if nothing else reads it.

#include "lower/selector.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

bool is_logic(Opcode opcode) { return opcode >= Opcode::and_ && opcode <= Opcode::not_; }

bool is_plain_integer(const ptx::Instruction& instruction) {
  return !ptx::is_float(instruction.type()) && !instruction.has_any({"cc", "sat", "hi"});
}

}  // namespace

const ptx::Instruction* Selector::producer(const ptx::Operand& operand, bool may_be_shared) const {
  if (!copies_.holder(operand)) return nullptr;
  const ptx::RegisterUse& use = ir_.uses[operand.id];
  const ptx::Instruction* writer = use.only_writer();
  if (writer == nullptr || writer->guard.is_reg() || copies_.is_free(*writer)) return nullptr;
  const auto block_of = [&](const ptx::Instruction* instruction) {
    return ir_.kernel.block_of[instruction - ir_.kernel.instructions.data()];
  };
  return may_be_shared || (use.reads == 1 && block_of(writer) == block_of(source_)) ? writer
                                                                                    : nullptr;
}

bool Selector::fuse() {
  const ptx::Instruction& second = *source_;
  if (second.src.size() != 2 || !is_plain_integer(second)) return false;
  const bool wide = ptx::bits_of(second.type()) == 64;
  const bool has_imad = ir_.profile.architecture >= 70;
  for (size_t side = 0; side < 2; ++side) {
    const ptx::Instruction* scaled =
        second.opcode == Opcode::add ? producer(second.src[side], true) : nullptr;
    const ptx::Instruction* sole = producer(second.src[side], false);
    std::string_view code;
    const ptx::Instruction* first = scaled;
    if (scaled != nullptr && scaled->opcode == Opcode::mul && scaled->has("wide")) {
      code = !wide ? "IMAD" : has_imad ? "IMAD.WIDE" : "~SHF ~LEA IADD3.X";
    } else if (scaled != nullptr && scaled->opcode == Opcode::shl && scaled->src[1].is_literal()) {
      code = wide ? "~LEA LEA.HI.X" : "LEA";
    } else if ((first = sole) == nullptr) {
      continue;
    } else if (second.type() == ptx::Type::pred) {
      if (sole->opcode == Opcode::setp && sole->src.size() == 2) code = recipe_for(*sole, ir_).code;
    } else if (is_logic(second.opcode) && is_logic(sole->opcode) && !wide) {
      code = "LOP3";
    } else if ((second.opcode == Opcode::add || second.opcode == Opcode::sub) &&
               is_plain_integer(*sole)) {
      if (sole->opcode == Opcode::add || sole->opcode == Opcode::sub)
        code = wide ? "~IADD3 IADD3.X" : "IADD3";
      if (sole->opcode == Opcode::mul && has_imad && !wide) code = "IMAD";
    }
    if (code.empty() || ir_.is_fused[first - ir_.kernel.instructions.data()]) continue;
    std::vector<ptx::Operand> operands = first->src;
    operands.push_back(second.src[1 - side]);
    emit_recipe({code}, operands);
    ir_.is_fused[source_ - ir_.kernel.instructions.data()] = true;
    return true;
  }
  return false;
}

}  // namespace warpsim::lower
