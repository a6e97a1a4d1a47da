#include "sim/ptx_lines.hpp"

#include <cmath>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sass/listing.hpp"
#include "timing/message.hpp"

namespace warpsim::sim {
namespace {

using lower::ScoreboardMask;
using stats::Counter;
using Table = std::vector<stats::OpCounters>;

/// The nearest operations before `waiter` whose results are counted on `scoreboards`, of those that
/// ran. The search goes round, since in a loop they may come after it.
std::vector<size_t> producers_of(const lower::Program& program, const Table& table, size_t waiter,
                                 ScoreboardMask scoreboards) {
  std::vector<size_t> producers;
  ScoreboardMask found = 0;
  for (size_t back = 1; back <= table.size() && scoreboards != 0; ++back) {
    const size_t index = (waiter + table.size() - back) % table.size();
    if (table[index][Counter::warp_instructions] == 0) continue;
    const lower::Op& op = program.ops[index];
    if (const ScoreboardMask own = scoreboards & ScoreboardMask{1} << op.scoreboard; own != 0) {
      producers.push_back(index);
      found |= own;
    }
    scoreboards &= ~(index < waiter ? op.waits_for & found : found);
  }
  return producers;
}

/// Moves `cycles` of a stall to `causes`, in proportion to their use of the load/store unit.
void share_out(int64_t cycles, Counter stall, const std::vector<size_t>& causes, Table& table) {
  const auto weight = [&](size_t op) {
    return static_cast<double>(std::max(table[op].load_store_time,
                                        timing::to_ticks(table[op][Counter::warp_instructions])));
  };
  double left = 0;
  for (const size_t op : causes) left += weight(op);
  for (const size_t op : causes) {
    const int64_t share = op == causes.back()
                              ? cycles
                              : std::llround(static_cast<double>(cycles) * weight(op) / left);
    table[op][stall] += share;
    cycles -= share;
    left -= weight(op);
  }
}

Table blamed_on_causes(const lower::Program& program, const Table& counted) {
  Table table = counted;
  std::vector<size_t> accesses;
  int64_t queueing = 0;
  for (size_t op = 0; op < table.size(); ++op) {
    if (counted[op].load_store_time > 0) {
      accesses.push_back(op);
      queueing += std::exchange(table[op][Counter::stall_memory_queue], 0);
    }
    const ScoreboardMask awaited =
        program.ops[op].waits_for & ~(ScoreboardMask{1} << lower::kStoreScoreboard);
    for (const auto& [stall, scoreboards] :
         {std::pair(Counter::stall_memory, awaited & program.long_scoreboards),
          std::pair(Counter::stall_short_latency, awaited)}) {
      if (counted[op][stall] == 0) continue;
      const std::vector<size_t> producers = producers_of(program, counted, op, scoreboards);
      if (producers.empty()) continue;
      table[op][stall] -= counted[op][stall];
      share_out(counted[op][stall], stall, producers, table);
    }
  }
  share_out(queueing, Counter::stall_memory_queue, accesses, table);
  return table;
}

void add_text(std::string_view source, std::map<uint32_t, stats::PtxLine>& lines) {
  uint32_t number = 1;
  size_t begin = 0;
  for (auto& [wanted, line] : lines) {
    for (; number < wanted; ++number) begin = source.find('\n', begin) + 1;
    line.text = join(split(source.substr(begin, source.find('\n', begin) - begin), " \t\r"), " ");
  }
}

}  // namespace

std::vector<stats::PtxLine> ptx_lines(const ptx::Kernel& kernel, const lower::Program& program,
                                      const Table& by_op, bool with_text) {
  const ptx::Module& module = *kernel.module;
  const Table table = blamed_on_causes(program, by_op);
  std::map<uint32_t, stats::PtxLine> lines;
  for (size_t op = 0; op < table.size(); ++op) {
    if (table[op].warp_cycles() > 0) lines[program.notes[op].ptx_line].counters += table[op];
  }
  for (const ptx::Instruction& instruction : kernel.instructions) {
    if (!lines.contains(instruction.line) && (!with_text || instruction.synthetic)) continue;
    stats::PtxLine& line = lines[instruction.line];
    line.number = instruction.line;
    const auto file = module.source_files.find(instruction.source_file);
    if (file == module.source_files.end() || !line.source_file.empty()) continue;
    line.source_file = (Path(module.file).parent_path() / file->second).lexically_normal();
    line.source_line = instruction.source_line;
  }
  if (with_text || sass::Listing::recognises(module.source)) add_text(module.source, lines);
  std::vector<stats::PtxLine> listed;
  listed.reserve(lines.size());
  for (auto& entry : lines) listed.push_back(std::move(entry.second));
  return listed;
}

}  // namespace warpsim::sim
