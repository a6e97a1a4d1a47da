#include "ptx/code.hpp"

namespace warpsim::ptx {

Liveness analyse_liveness(const Code& code) {
  Liveness liveness(code.registers.size());
  uint32_t position = 0;
  for (const Block& block : code.blocks) {
    liveness.begin_block(position, position + block.count - 1, block.successors);
    for (const Instruction& instruction : code.instructions_of(block)) {
      instruction.for_each_read([&](uint32_t reg) { liveness.read(reg, position); });
      instruction.for_each_write(
          [&](uint32_t reg) { liveness.write(reg, position, !instruction.guard.is_reg()); });
      ++position;
    }
  }
  liveness.solve();
  return liveness;
}

std::vector<RegisterUse> count_uses(const Code& code) {
  std::vector<RegisterUse> uses(code.registers.size());
  for (const Instruction& instruction : code.instructions) {
    instruction.for_each_read([&](uint32_t reg) { ++uses[reg].reads; });
    instruction.for_each_write([&](uint32_t reg) {
      ++uses[reg].writes;
      uses[reg].writer = &instruction;
    });
  }
  return uses;
}

std::optional<int64_t> constant_value(const Operand& operand,
                                      const std::vector<RegisterUse>& uses) {
  if (operand.kind == Operand::Kind::integer) return operand.value;
  const Instruction* writer = operand.is_reg() ? uses[operand.id].only_writer() : nullptr;
  if (writer == nullptr || writer->opcode != Opcode::mov || writer->src.size() != 1 ||
      writer->dst.size() != 1 || writer->src[0].kind != Operand::Kind::integer) {
    return std::nullopt;
  }
  return writer->src[0].value;
}

}  // namespace warpsim::ptx
