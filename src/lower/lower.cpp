#include "lower/lower.hpp"

#include "lower/ir.hpp"

namespace warpsim::lower {

Program lower(const ptx::Kernel& kernel, const config::Profile& profile) {
  kernel.require_architecture(profile.architecture, profile.name);
  Ir ir(kernel, profile);
  for (const auto pass :
       {find_varying_registers, select_instructions, remove_dead_code, widen_shared_loads,
        form_regions, unroll_loops, schedule, allocate_registers, assign_scoreboards, encode}) {
    pass(ir);
  }
  return std::move(ir.program);
}

}  // namespace warpsim::lower
