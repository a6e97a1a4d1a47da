// Finds the registers whose lanes may differ. A branch on any other cannot split a warp.

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

bool varies_by_itself(const ptx::Instruction& instruction) {
  using ptx::Special;
  if (!instruction.src.empty() && instruction.src[0].is_special()) {
    const Special special = instruction.src[0].special();
    return special == Special::tid || special == Special::laneid ||
           (special >= Special::lanemask_eq && special <= Special::lanemask_gt);
  }
  return instruction.opcode == ptx::Opcode::atom || instruction.space == ptx::Space::local ||
         instruction.space == ptx::Space::frame ||
         (instruction.needs_converged_warp() && instruction.opcode != ptx::Opcode::vote);
}

/// Blocks are in topological order, so paths meet at the first block that no edge jumps over.
void find_meeting_points(Ir& ir) {
  const std::vector<ptx::Block>& blocks = ir.kernel.blocks;
  ir.meeting_point.resize(blocks.size());
  for (uint32_t block = blocks.size(); block-- > 0;) {
    uint32_t furthest = block + 1;
    for (const uint32_t next : blocks[block].successors) furthest = std::max(furthest, next);
    for (uint32_t at = block + 1; at < furthest; at = ir.meeting_point[at])
      furthest = std::max(furthest, ir.meeting_point[at]);
    ir.meeting_point[block] = furthest;
  }
}

/// Lanes that exit do not count as missing.
void find_split_blocks(Ir& ir) {
  const std::vector<ptx::Block>& blocks = ir.kernel.blocks;
  std::vector<uint32_t> split_until(blocks.size() + 1);
  for (uint32_t block = 0; block < blocks.size(); ++block) {
    if (!ir.may_split_warp(block) || ir.only_exits(blocks[block].successors.back())) continue;
    uint32_t& until = split_until[ir.first_split_block(block)];
    until = std::max(until, ir.meeting_point[block]);
  }
  ir.is_split.resize(blocks.size());
  for (uint32_t block = 0, until = 0; block < blocks.size(); ++block) {
    until = std::max(until, split_until[block]);
    ir.is_split[block] = block < until;
  }
}

}  // namespace

void find_varying_registers(Ir& ir) {
  find_meeting_points(ir);
  ir.varies.assign(ir.kernel.registers.size(), false);
  for (bool changed = true; changed;) {
    changed = false;
    find_split_blocks(ir);
    for (uint32_t block = 0; block < ir.kernel.blocks.size(); ++block) {
      for (const auto& instruction : ir.kernel.instructions_of(ir.kernel.blocks[block])) {
        bool varies = varies_by_itself(instruction);
        instruction.for_each_read([&](Reg reg) { varies |= ir.varies[reg]; });
        instruction.for_each_write([&](Reg reg) {
          // Lanes that are elsewhere keep the value from another write.
          if (ir.varies[reg] || !(varies || (ir.is_split[block] && ir.uses[reg].writes > 1)))
            return;
          ir.varies[reg] = true;
          changed = true;
        });
      }
    }
  }
}

}  // namespace warpsim::lower
