#include "lower/lower.hpp"

#include "lower/ir.hpp"

namespace warpsim::lower {

Program lower(const ptx::Kernel& kernel, const config::Profile& profile, int machine_registers) {
  kernel.require_architecture(profile.architecture, profile.name);
  Ir ir(kernel, profile, machine_registers);
  for (const auto pass : {find_varying_registers, find_unused_halves,
                          find_repeats,           promote_local_arrays,
                          select_instructions,    remove_dead_code,
                          hoist_invariants,       widen_accesses,
                          simplify_jumps,         form_regions,
                          unroll_loops,           hoist_from_unrolled_loops,
                          use_uniform_datapath,   spill_predicates,
                          sink_computations,      lift_loop_tests,
                          choose_register_budget, schedule,
                          spill_registers,        allocate_registers,
                          assign_scoreboards,     encode,
                          add_retry_regions}) {
    pass(ir);
  }
  return std::move(ir.program);
}

}  // namespace warpsim::lower
