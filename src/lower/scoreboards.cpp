// Gives each result of varying latency a scoreboard, and makes the first instruction on each path
// that touches the result wait for it.

#include <map>

#include "base/bits.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// The scoreboards that may still be counting towards each register.
using Pending = std::map<Reg, ScoreboardMask>;

/// Takes the lowest scoreboard that is free. Each serves only long or only short latencies, so that
/// a stall can be put down to one or the other.
void choose_scoreboard(Program& program, Instruction& instruction, const Pending& pending) {
  Op& op = instruction.op;
  if (op.action == Action::none) op.action = Action::result;
  if (instruction.writes.empty()) return;
  const bool is_long = uses_load_store_unit(op.action) && op.action != Action::shuffle &&
                       (op.flags.is_spill || instruction.origin->space != ptx::Space::shared);
  const ScoreboardMask own_kind = low_bits(program.scoreboards) &
                                  (is_long ? program.long_scoreboards : ~program.long_scoreboards) &
                                  ~(ScoreboardMask{1} << kStoreScoreboard);
  ScoreboardMask free = own_kind;
  for (const auto& entry : pending) free &= ~entry.second;
  if (free == 0 && std::popcount(own_kind) < (kFirstCopyScoreboard - 1) / 2) {
    free = ScoreboardMask{1} << program.scoreboards++;
    if (is_long) program.long_scoreboards |= free;
  }
  // With none left, it shares the newest, whose result is needed last.
  op.scoreboard = free != 0 ? std::countr_zero(free) : std::bit_width(own_kind) - 1;
}

void add_waits(Program& program, Instructions& code, Pending& pending) {
  for (Instruction& instruction : code) {
    Op& op = instruction.op;
    if (op.action == Action::fence && op.detail != 0)
      op.waits_for |= ScoreboardMask{1} << kStoreScoreboard;
    for (const Regs* touched : {&instruction.reads, &instruction.writes}) {
      for (const Reg reg : *touched) {
        if (const auto found = pending.find(reg); found != pending.end())
          op.waits_for |= found->second;
      }
    }
    if (op.waits_for != 0)
      std::erase_if(pending,
                    [&](const auto& entry) { return (entry.second & ~op.waits_for) == 0; });
    if (!instruction.cost.variable) continue;
    if (op.scoreboard == kStoreScoreboard) choose_scoreboard(program, instruction, pending);
    for (const Reg reg : instruction.writes) pending[reg] = ScoreboardMask{1} << op.scoreboard;
  }
}

}  // namespace

void assign_scoreboards(Ir& ir) {
  ir.program.scoreboards = kStoreScoreboard + 1;
  ir.program.long_scoreboards =
      ScoreboardMask{1} << kStoreScoreboard | ~low_bits(kFirstCopyScoreboard);
  const LiveSets live(ir);
  std::vector<Pending> at_entry(ir.regions.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t index = 0; index < ir.regions.size(); ++index) {
      Pending pending = at_entry[index];
      add_waits(ir.program, ir.regions[index].code, pending);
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
