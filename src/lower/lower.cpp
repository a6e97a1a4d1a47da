#include "lower/lower.hpp"

#include "lower/ir.hpp"

namespace warpsim::lower {

Program lower(const ptx::Kernel& kernel, const config::Profile& profile, int machine_registers) {
  kernel.require_architecture(profile.architecture, profile.name);
  Ir ir(kernel, profile, machine_registers);
  for (const auto pass :
       {find_varying_registers, select_instructions, remove_dead_code, hoist_invariants,
        widen_accesses, simplify_jumps, form_regions, unroll_loops, use_uniform_datapath,
        spill_predicates, sink_computations, choose_register_budget, schedule, spill_registers,
        allocate_registers, assign_scoreboards, encode}) {
    pass(ir);
  }
  return std::move(ir.program);
}

}  // namespace warpsim::lower
