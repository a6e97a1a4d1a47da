// Flattens the regions into operations, and works out what ptxas writes into each instruction's
// control bits: how long its warp stalls after it, and which operands the reuse cache keeps.

#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>
#include <utility>

#include "base/bits.hpp"
#include "base/text.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

constexpr size_t kReusePositions = 3;

class RegionEncoder {
 public:
  RegionEncoder(Ir& ir, IrRegion& region) : ir_(ir), region_(region), ops_(ir.program.ops) {}

  void run() {
    region_.rule.first_op = ops_.size();
    balance_pipelines();
    for (const Instruction& instruction : region_.code) {
      add(instruction);
      if (!instruction.slow_code.empty()) add_slow_path(instruction);
    }
    stall_for_successors();
    region_.rule.end_op = ops_.size();
  }

 private:
  /// Moves flexible instructions to the FP32 pipeline, as IMADs, while that has less to do.
  void balance_pipelines() {
    std::array<int, kUnits> loads{};
    const auto load = [&](const Cost& cost) -> int& {
      return loads[std::to_underlying(cost.unit)];
    };
    for (const Instruction& instruction : region_.code)
      load(instruction.cost) += instruction.cost.occupancy;
    const Cost moved = cost_of(Family::multiply, ir_.profile);
    for (Instruction& instruction : region_.code) {
      if (instruction.family != Family::flexible ||
          load(moved) + moved.occupancy >= load(instruction.cost))
        continue;
      load(instruction.cost) -= instruction.cost.occupancy;
      load(moved) += moved.occupancy;
      instruction.cost = moved;
    }
  }

  /// A scoreboard takes care of a result whose latency varies.
  int operands_ready(const Instruction& instruction) const {
    int ready = 0;
    for (const Reg reg : instruction.reads) {
      const auto found = written_.find(reg);
      if (found == written_.end()) continue;
      const auto& [writer, issued] = found->second;
      const int latency =
          writer->cost.variable ? 1 : latency_between(ir_, *writer, instruction, reg);
      ready = std::max(ready, issued + latency);
    }
    return ready;
  }

  void add(const Instruction& instruction) {
    int start = last_issue_;
    if (previous_ != nullptr && !can_pair(instruction)) start += issue_gap(ir_, *previous_);
    start = std::max(start, operands_ready(instruction));
    // The wait for a narrow pipeline is part of the stall count, so it overlaps later latencies.
    if (!instruction.cost.variable && instruction.cost.unit != Unit::other) {
      int& pipeline_free = pipeline_free_[std::to_underlying(instruction.cost.unit)];
      start = std::max(start, pipeline_free);
      pipeline_free = start + instruction.cost.occupancy / kSlotsPerCycle;
    }
    paired_ = previous_ != nullptr && start == last_issue_;
    if (previous_ != nullptr) ops_[previous_op_].stall = start - last_issue_;
    last_issue_ = start;
    for (const Reg reg : instruction.writes) written_[reg] = {&instruction, start};
    previous_op_ = ops_.size();
    if (instruction.op.flags.is_swap) ir_.swaps.insert(previous_op_);
    push(instruction).bank_reads = {bank_reads(instruction, false), bank_reads(instruction, true)};
    previous_ = &instruction;
  }

  Op& push(const Instruction& instruction) {
    Op& op = ops_.emplace_back(instruction.op);
    op.unit = instruction.cost.unit;
    op.occupancy = instruction.cost.occupancy;
    op.latency = instruction.cost.latency;
    ir_.program.notes.push_back({instruction.mnemonic, instruction.origin->line,
                                 instruction.tensor_flops + flops_of(instruction.mnemonic)});
    return op;
  }

  bool can_pair(const Instruction& second) const {
    return ir_.profile.sm.dispatch_width > 1 && !paired_ &&
           previous_->cost.unit != second.cost.unit && previous_->family != Family::control;
  }

  /// A 64-bit value is in two neighbouring banks. Only the arithmetic pipelines read operands in
  /// step with issue; the others collect theirs later.
  BankReads bank_reads(const Instruction& instruction, bool after_own_warp) const {
    if (instruction.cost.variable || instruction.family == Family::tensor) return {};
    const bool reuses = after_own_warp && ir_.profile.sm.register_reuse && previous_ != nullptr &&
                        !previous_->cost.variable;
    const Regs& reads = instruction.reads;
    BankReads counts{};
    for (size_t position = 0; position < std::min(reads.size(), kReusePositions); ++position) {
      const Reg reg = reads[position];
      const bool is_kept = reuses && position < previous_->reads.size() &&
                           previous_->reads[position] == reg &&
                           !std::ranges::contains(previous_->writes, reg);
      if (is_kept ||
          std::ranges::find(reads, reg) != reads.begin() + static_cast<ptrdiff_t>(position))
        continue;
      // Integer pipelines work on a 64-bit value's halves in separate instructions.
      const int words =
          std::min<int>(ir_.register_words[reg], instruction.family == Family::fp64 ? 2 : 1);
      for (int word = 0; word < words; ++word) {
        ++counts[(ir_.bank_of[reg] + word) % ir_.profile.sm.register_banks];
      }
    }
    return counts;
  }

  /// A subroutine that is seldom entered, as one chain with some instructions beside it.
  void add_slow_path(const Instruction& branch) {
    const std::vector<std::string_view> steps = words_of(branch.slow_code);
    ops_.back().detail = steps.size();
    for (const std::string_view step : steps) {
      const bool is_beside = step.starts_with('~');
      const Instruction instruction = ir_.make(step.substr(is_beside ? 1 : 0), branch.origin);
      const bool jumps = instruction.family == Family::control;
      push(instruction).stall = is_beside ? 1
                                : jumps   ? ir_.profile.sm.branch_latency
                                          : instruction.cost.latency;
    }
  }

  /// ptxas lets no arithmetic run on into a label, except that of Tensor Cores.
  int results_done() const {
    constexpr int kMargin = 3;
    int done = 0;
    if (previous_->ends_region() && !previous_->is_jump) return done;
    for (const auto& [writer, issued] : written_ | std::views::values) {
      if (!writer->cost.variable && writer->family != Family::tensor)
        done = std::max(done, issued + writer->cost.latency + kMargin);
    }
    return done;
  }

  /// The last instruction waits for results that the next region could use too early.
  void stall_for_successors() {
    if (previous_ == nullptr) return;
    constexpr int kLongestLatency = 64;
    int stall = std::max(issue_gap(ir_, *previous_), results_done() - last_issue_);
    for (const uint32_t next : ir_.successors(region_)) {
      int lead = 0;
      for (const Instruction& user : ir_.regions[next].code) {
        stall = std::max(stall, operands_ready(user) - last_issue_ - lead);
        lead += user.family == Family::tensor ? ceil_div(user.cost.occupancy, kSlotsPerCycle) : 1;
        if (lead > kLongestLatency) break;
      }
    }
    ops_[previous_op_].stall = stall;
  }

  Ir& ir_;
  IrRegion& region_;
  std::vector<Op>& ops_;
  boost::unordered_flat_map<Reg, std::pair<const Instruction*, int>>
      written_;  ///< By whom, and when.
  const Instruction* previous_ = nullptr;
  size_t previous_op_ = 0;
  std::array<int, kUnits> pipeline_free_{};
  int last_issue_ = 0;
  bool paired_ = false;
};

/// Slow paths are subroutines after the kernel's own code, where they stay out of the way.
void assign_addresses(Program& program, int64_t architecture) {
  // Before Volta, a line holds sixteen 64-bit words, of which four are control bits.
  const uint32_t per_line = architecture >= 70 ? 8 : 12;
  const auto is_call = [](const Op& op) { return op.action == Action::slow_path; };
  uint32_t inline_ops = program.ops.size();
  for (const Op& op : program.ops) inline_ops -= is_call(op) ? op.detail : 0;
  uint32_t next = 0;
  for (auto op = program.ops.begin(); op != program.ops.end();) {
    const uint32_t subroutine_ops = is_call(*op) ? op->detail : 0;
    op++->code_line = next++ / per_line;
    for (uint32_t i = 0; i < subroutine_ops; ++i) op++->code_line = (inline_ops + i) / per_line;
  }
  program.code_lines = std::ranges::max(program.ops, {}, &Op::code_line).code_line + 1;
}

}  // namespace

void encode(Ir& ir) {
  for (IrRegion& region : ir.regions) {
    RegionEncoder(ir, region).run();
    ir.program.most_items = std::max(ir.program.most_items, region.rule.items());
    ir.program.regions.push_back(region.rule);
  }
  ir.program.uses_async_units = std::ranges::any_of(
      ir.program.ops, [](const Op& op) { return op.action >= Action::warpgroup_product; });
  assign_addresses(ir.program, ir.profile.architecture);
}

}  // namespace warpsim::lower
