// Gives each result of varying latency a scoreboard, and makes the first instruction on each path
// that touches the result wait for it.

#include <map>

#include "base/bits.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// The scoreboards that may still be counting towards each register.
using Pending = std::map<Reg, ScoreboardMask>;

void choose_scoreboards(Ir& ir) {
  int short_results = 0;
  int long_results = 0;
  for (IrRegion& region : ir.regions) {
    for (Instruction& instruction : region.code) {
      Op& op = instruction.op;
      if (op.action == Action::fence && op.detail != 0) op.waits_for = ScoreboardMask{1} << kStoreScoreboard;
      if (!instruction.cost.variable) continue;
      if (op.action == Action::none) op.action = Action::result;
      const bool leaves_sm = uses_load_store_unit(op.action) && op.action != Action::shuffle &&
                             instruction.origin->space != ptx::Space::shared;
      if (instruction.writes.empty()) {
        op.scoreboard = kStoreScoreboard;
      } else if (leaves_sm) {
        op.scoreboard = kFirstLongScoreboard + long_results++ % (kStoreScoreboard - kFirstLongScoreboard);
      } else {
        op.scoreboard = short_results++ % kFirstLongScoreboard;
      }
    }
  }
}

void add_waits(Instructions& code, Pending& pending) {
  for (Instruction& instruction : code) {
    ScoreboardMask& waits = instruction.op.waits_for;
    for (const Regs* touched : {&instruction.reads, &instruction.writes}) {
      for (const Reg reg : *touched) {
        if (const auto found = pending.find(reg); found != pending.end()) waits |= found->second;
      }
    }
    if (waits != 0) std::erase_if(pending, [&](const auto& entry) { return (entry.second & ~waits) == 0; });
    if (!instruction.cost.variable) continue;
    for (const Reg reg : instruction.writes) pending[reg] = ScoreboardMask{1} << instruction.op.scoreboard;
  }
}

}  // namespace

void assign_scoreboards(Ir& ir) {
  choose_scoreboards(ir);
  const LiveSets live(ir);
  std::vector<Pending> at_entry(ir.regions.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t index = 0; index < ir.regions.size(); ++index) {
      Pending pending = at_entry[index];
      add_waits(ir.regions[index].code, pending);
      for (const uint32_t next : ir.successors(ir.regions[index])) {
        for (const auto& [reg, scoreboards] : pending) {
          if (!std::ranges::binary_search(live.in[next], reg)) continue;
          ScoreboardMask& known = at_entry[next][reg];
          changed |= next <= index && (scoreboards & ~known) != 0;
          known |= scoreboards;
        }
      }
    }
  }
}

}  // namespace warpsim::lower
