#include "base/bits.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "lower/lower.hpp"

#include <utility>

namespace warpsim::lower {
namespace {

std::string describe_rule(const Region& region, const Program& program, const ptx::Kernel& kernel) {
  if (region.members.empty()) {
    return &region == &program.regions[region.retry_region] ? "a failed compare-and-swap; repeated"
                                                            : "after the failed rounds";
  }
  std::vector<std::string> members;
  for (const Region::Member& member : region.members) {
    const ptx::Block& block = kernel.blocks[member.block];
    const uint32_t first = kernel.instructions[block.first].line;
    members.push_back(fmt::format("{}-{}{}", first,
                                  std::max(first, kernel.instructions[block.last()].line),
                                  member.optional ? " (predicated)" : ""));
  }
  return fmt::format("PTX lines {}{}", join(members), region.has_fallback ? "; unrolled" : "");
}

std::string describe_dependences(const Op& op) {
  std::string text;
  for (const int scoreboard : SetBits(op.waits_for)) {
    text += fmt::format("{} s{}", text.empty() ? "  waits for" : "", scoreboard);
  }
  const bool has_result = op.action == Action::result || op.action == Action::load_constant ||
                          (uses_load_store_unit(op.action) && op.scoreboard != kStoreScoreboard);
  if (has_result) text += fmt::format("  sets s{}", op.scoreboard);
  if (op.action == Action::slow_path) text += fmt::format("  skips a slow path of {}", op.detail);
  return text;
}

}  // namespace

std::string listing(const Program& program, const ptx::Kernel& kernel) {
  constexpr std::array<std::string_view, kUnits> kUnitNames{"fp32", "int",    "fp64",   "half",
                                                            "sfu",  "tensor", "memory", "other"};
  std::string text = fmt::format("kernel {}: {} operations, about {} registers per thread\n",
                                 kernel.name, program.ops.size(), program.registers);
  for (size_t index = 0; index < program.regions.size(); ++index) {
    const Region& region = program.regions[index];
    text += fmt::format("region {}: {}\n", index, describe_rule(region, program, kernel));
    for (uint32_t i = region.first_op; i < region.end_op; ++i) {
      const Op& op = program.ops[i];
      const OpNote& note = program.notes[i];
      text += fmt::format("  {:4}  {:<10} {:<6}  line {:<5} stall {}{}\n", i, note.mnemonic,
                          kUnitNames[std::to_underlying(op.unit)], note.ptx_line, op.stall,
                          describe_dependences(op));
    }
  }
  return text;
}

}  // namespace warpsim::lower
