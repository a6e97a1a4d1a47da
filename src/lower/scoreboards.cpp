// Gives each result of varying latency a scoreboard, and makes the first instruction on each path
// that touches the result wait for it.

#include <map>

#include "base/bits.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// The scoreboards that may still be counting towards each register.
using Pending = std::map<Reg, ScoreboardMask>;

/// Loads from outside the SM return in any order, and ptxas has four scoreboards for them. Loads
/// that share one are awaited together. Other results come in order, which is as good as one each.
constexpr int kLongScoreboards = 4;
constexpr int kShortScoreboards = kFirstCopyScoreboard / 2;

/// By scoreboard: the position in the region at which something first waits for it.
using Deadlines = std::array<int, kScoreboards>;

/// For each instruction, where its result is first read; far away if that is in another region.
std::vector<int> find_first_readers(const Instructions& code) {
  const auto size = static_cast<int>(code.size());
  std::vector<int> first_reader(size, 2 * size);
  std::map<Reg, int> next_read;
  for (int i = size; i-- > 0;) {
    for (const Reg reg : code[i].writes) {
      if (const auto read = next_read.extract(reg))
        first_reader[i] = std::min(first_reader[i], read.mapped());
    }
    for (const Reg reg : code[i].reads) next_read[reg] = i;
  }
  return first_reader;
}

/// Takes the lowest scoreboard that is free, or else the one that is needed nearest to `needed_at`.
/// Each serves only long or only short latencies, so that a stall can be put down to one or the
/// other.
void choose_scoreboard(Program& program, Instruction& instruction, const Pending& pending,
                       Deadlines& deadlines, int needed_at) {
  Op& op = instruction.op;
  if (op.action == Action::none) op.action = Action::result;
  if (instruction.writes.empty()) return;
  const bool is_long = uses_load_store_unit(op.action) && op.action != Action::shuffle &&
                       (op.flags.is_spill || instruction.origin->space != ptx::Space::shared ||
                        op.flags.is_memory_barrier);
  const ScoreboardMask own_kind = low_bits(program.scoreboards) &
                                  (is_long ? program.long_scoreboards : ~program.long_scoreboards) &
                                  ~(ScoreboardMask{1} << kStoreScoreboard);
  ScoreboardMask busy = 0;
  for (const auto& entry : pending) busy |= entry.second & own_kind;
  const int most =
      is_long && !op.flags.uses_texture_unit ? kLongScoreboards : kShortScoreboards - 1;
  if (std::popcount(busy) >= most) {
    const auto distance = [&](int scoreboard) {
      return std::abs(deadlines[scoreboard] - needed_at);
    };
    op.scoreboard = std::countr_zero(busy);
    for (const int other : SetBits(busy)) {
      if (distance(other) < distance(op.scoreboard)) op.scoreboard = other;
    }
    deadlines[op.scoreboard] = std::min(deadlines[op.scoreboard], needed_at);
    return;
  }
  op.scoreboard = busy != own_kind ? std::countr_zero(own_kind & ~busy) : program.scoreboards++;
  if (is_long) program.long_scoreboards |= ScoreboardMask{1} << op.scoreboard;
  deadlines[op.scoreboard] = needed_at;
}

void add_waits(Program& program, Instructions& code, Pending& pending) {
  const std::vector<int> first_reader = find_first_readers(code);
  Deadlines deadlines{};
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
    if (op.scoreboard == kStoreScoreboard)
      choose_scoreboard(program, instruction, pending, deadlines,
                        first_reader[&instruction - code.data()]);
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
