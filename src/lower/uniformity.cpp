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

}  // namespace

void find_varying_registers(Ir& ir) {
  ir.varies.assign(ir.kernel.registers.size(), false);
  for (bool changed = true; changed;) {
    changed = false;
    for (const ptx::Instruction& instruction : ir.kernel.instructions) {
      bool varies = varies_by_itself(instruction);
      instruction.for_each_read([&](Reg reg) { varies |= ir.varies[reg]; });
      instruction.for_each_write([&](Reg reg) {
        changed |= varies && !ir.varies[reg];
        ir.varies[reg] = ir.varies[reg] || varies;
      });
    }
  }
}

}  // namespace warpsim::lower
