// Removes instructions whose results nothing reads, such as the first halves of fused pairs.
// Accesses stay, so that their traced addresses are timed.

#include <functional>

#include "lower/ir.hpp"

namespace warpsim::lower {

void remove_dead_code(Ir& ir) {
  std::vector<bool> needed(ir.register_words.size());
  const auto is_needed = [&](const Instruction& instruction) {
    return instruction.has_effect() || instruction.writes.empty() ||
           std::ranges::any_of(instruction.writes, [&](Reg reg) { return needed[reg]; });
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (auto region = ir.regions.rbegin(); region != ir.regions.rend(); ++region) {
      for (auto instruction = region->code.rbegin(); instruction != region->code.rend();
           ++instruction) {
        if (!is_needed(*instruction)) continue;
        for (const Reg reg : instruction->reads) {
          changed |= !needed[reg];
          needed[reg] = true;
        }
      }
    }
  }
  for (IrRegion& region : ir.regions) std::erase_if(region.code, std::not_fn(is_needed));
}

}  // namespace warpsim::lower
