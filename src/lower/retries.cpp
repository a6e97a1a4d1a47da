// Cuts regions at each compare-and-swap that may fail, and adds a region for one failed round. The
// replay cursor repeats that as often as the traced addresses call for.

#include "base/text.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// The round reads, updates, tries to swap and branches back, each step waiting for the last.
Region add_failed_round(Ir& ir, uint32_t swap_index) {
  Program& program = ir.program;
  const Op swap = program.ops[swap_index];
  const uint32_t line = program.notes[swap_index].ptx_line;
  Region round{.first_op = static_cast<uint32_t>(program.ops.size())};
  const bool is_double = swap.bytes == 8;
  for (const std::string_view step :
       words_of(is_double ? "LDS DADD ATOMS ISETP ISETP BRA" : "LDS FADD ATOMS ISETP BRA")) {
    const Cost cost = cost_of(family_of(step, ir.profile), ir.profile);
    program.ops.push_back({.waits_for = ScoreboardMask{1} << swap.scoreboard,
                           .code_line = swap.code_line,
                           .stall = static_cast<uint16_t>(cost.variable ? 1 : cost.latency),
                           .occupancy = static_cast<uint16_t>(cost.occupancy),
                           .unit = cost.unit,
                           .action = cost.variable ? Action::load : Action::none,
                           .scoreboard = swap.scoreboard});
    program.ops.back().flags.is_swap = step == "ATOMS";
    program.ops.back().bytes = swap.bytes;
    program.notes.push_back({step, line});
  }
  round.end_op = program.ops.size();
  return round;
}

}  // namespace

void add_retry_regions(Ir& ir) {
  std::vector<Region>& regions = ir.program.regions;
  // The rest of a region comes up again in this loop, and may have another swap.
  for (size_t index = 0; index < regions.size(); ++index) {
    const auto swap = ir.swaps.upper_bound(regions[index].first_op);
    if (swap == ir.swaps.end() || *swap >= regions[index].end_op) continue;
    const Region rest{.first_op = *swap, .end_op = regions[index].end_op};
    Region round = add_failed_round(ir, *swap);
    regions[index].end_op = *swap;
    regions[index].retry_region = round.retry_region = regions.size();
    regions.push_back(std::move(round));
    regions.push_back(rest);
  }
}

}  // namespace warpsim::lower
