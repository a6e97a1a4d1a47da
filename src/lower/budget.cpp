// Decides how many registers scheduling may spend. Registers limit occupancy in steps, so ptxas
// picks the lowest step that will do, and then uses all of it to start loads early.

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// The most registers with which an SM holds 64, 48, 40, 36, 32, 28, 24, 20, 16, 12 and 8 warps.
constexpr std::array kSteps{32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255};

}  // namespace

void choose_register_budget(Ir& ir) {
  ir.needed_registers = peak_pressure(ir, LiveSets(ir)) + kReservedRegisters;
  const int wanted = std::min(ir.needed_registers, kSteps.back());
  ir.register_budget =
      ir.machine_registers > 0
          ? ir.machine_registers
          : std::min(*std::ranges::lower_bound(kSteps, wanted), ir.register_limit());
  ir.register_budget = std::max(ir.register_budget, ir.reassigned_registers());
}

}  // namespace warpsim::lower
