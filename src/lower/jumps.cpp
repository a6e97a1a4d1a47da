// Removes the jumps that ptxas's block layout saves, and lets threads exit where they are.

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

bool ends_in_branch(const Instructions& code) {
  return !code.empty() && code.back().is_jump && code.back().mnemonic == "BRA";
}

/// Gives each way into `target` an EXIT of its own, if each can have one.
void copy_exit(Ir& ir, uint32_t target) {
  const std::vector<uint32_t>& sources = ir.kernel.blocks[target].predecessors;
  const auto can_exit = [&](uint32_t block) {
    const ptx::Instruction& last = ir.kernel.instructions[ir.kernel.blocks[block].last()];
    if (!last.is_jump()) return !last.is_barrier() && !last.reads_clock();
    return last.opcode == ptx::Opcode::bra &&
           ir.kernel.block_of[last.targets[0].instruction] == target;
  };
  // The EXIT after a loop is too small a part of its warp's work to be worth a region.
  const auto ends_loop = [&](uint32_t block) {
    return ends_in_branch(ir.regions[block].code) &&
           ir.kernel.blocks[block].successors.front() <= block;
  };
  if (std::ranges::none_of(sources, can_exit) || !std::ranges::all_of(sources, [&](uint32_t block) {
        return can_exit(block) || ends_loop(block);
      })) {
    return;
  }
  for (const uint32_t block : sources) {
    if (!can_exit(block)) continue;
    Instructions& code = ir.regions[block].code;
    if (ends_in_branch(code)) {
      code.back().mnemonic = "EXIT";
    } else {
      code.push_back(ir.regions[target].code.back());
    }
  }
  ir.regions[target].code.clear();
}

}  // namespace

void simplify_jumps(Ir& ir) {
  for (uint32_t block = 0; block < ir.regions.size(); ++block) {
    if (ir.only_exits(block)) copy_exit(ir, block);
  }
  // A branch to a lone jump goes straight to that jump's target.
  for (uint32_t block = 0; block < ir.regions.size(); ++block) {
    Instructions& code = ir.regions[block].code;
    const std::vector<uint32_t>& next = ir.kernel.blocks[block].successors;
    if (code.size() == 1 && ends_in_branch(code) && next.size() == 1 && next[0] != block)
      code.clear();
  }
}

}  // namespace warpsim::lower
