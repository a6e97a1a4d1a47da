// Joins blocks into regions. Short arms of a branch become predicated code; the branches that stay
// get the instructions that make a split warp meet again.

#include <set>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

// ptxas predicates longer arms where the branch might split the warp.
constexpr size_t kMostVaryingOps = 7;
constexpr size_t kMostUniformOps = 4;

class RegionFormer {
 public:
  explicit RegionFormer(Ir& ir)
      : ir_(ir), blocks_(ir.kernel.blocks), single_(std::move(ir.regions)) {}

  void run() {
    ir_.regions.clear();
    for (uint32_t next = 0; next < blocks_.size();) {
      ir_.regions.push_back(std::move(single_[next]));
      while (extend(ir_.regions.back())) {
      }
      IrRegion& region = ir_.regions.back();
      next = region.rule.members.back().block + 1;
      if (blocks_[next - 1].successors == std::vector{next}) drop_branch(region.code);
    }
    ir_.index_regions();
    add_reconvergence();
  }

 private:
  const ptx::Instruction& last_of(uint32_t block) const {
    return ir_.kernel.instructions[blocks_[block].last()];
  }

  bool may_split_warp(uint32_t block) const {
    const ptx::Instruction& last = last_of(block);
    return last.opcode == Opcode::bra && last.guard.is_reg() && ir_.varies[last.guard.id];
  }

  /// Whether a warp always goes straight on from the end of `block`.
  bool flows_on(uint32_t block) const {
    const ptx::Instruction& last = last_of(block);
    return !last.is_block_barrier() && !last.reads_clock() &&
           (!last.is_jump() || last.opcode == Opcode::bra);
  }

  /// Whether a warp never pauses before `block`, and enters it only from `first` to `block - 1`.
  bool is_entered_only_from(uint32_t block, uint32_t first) const {
    if (block >= blocks_.size() || blocks_[block].loop != blocks_[first].loop) return false;
    const auto may_pause = [&](const ptx::Instruction& instruction) {
      return instruction.sync != ptx::SyncRole::none ||
             (ir_.kernel.polls && instruction.needs_converged_warp());
    };
    const std::vector<uint32_t>& from = blocks_[block].predecessors;
    return !from.empty() &&
           std::ranges::all_of(from, [&](uint32_t b) { return b >= first && b < block; }) &&
           std::ranges::none_of(ir_.kernel.instructions_of(blocks_[block]), may_pause);
  }

  bool is_short_arm(uint32_t arm, uint32_t head, uint32_t join) const {
    if (!is_entered_only_from(arm, head) || blocks_[arm].predecessors.size() != 1 ||
        !flows_on(arm) || blocks_[arm].successors != std::vector{join}) {
      return false;
    }
    const Instructions& code = single_[arm].code;
    const size_t size = std::ranges::count(code, false, &Instruction::is_jump);
    return size <= (may_split_warp(head) ? kMostVaryingOps : kMostUniformOps) &&
           std::ranges::all_of(
               code, [](const Instruction& i) { return i.is_jump || i.family != Family::control; });
  }

  static Regs drop_branch(Instructions& code) {
    if (code.empty() || code.back().mnemonic != "BRA" || !code.back().is_jump) return {};
    Regs condition = code.back().reads;
    code.pop_back();
    return condition;
  }

  void append(IrRegion& region, uint32_t block, const Regs* condition) {
    IrRegion& added = single_[block];
    const uint32_t items = region.rule.items();
    if (condition != nullptr) drop_branch(added.code);
    for (Instruction& instruction : added.code) {
      if (instruction.op.item != kNoItem) instruction.op.item += items;
      if (condition != nullptr) {
        instruction.reads.insert(instruction.reads.end(), condition->begin(), condition->end());
      }
      region.code.push_back(std::move(instruction));
    }
    region.rule.members.push_back(added.rule.members[0]);
    region.rule.members.back().optional = condition != nullptr;
  }

  bool extend(IrRegion& region) {
    const uint32_t head = region.rule.members.back().block;
    if (!flows_on(head)) return false;
    const std::vector<uint32_t>& next = blocks_[head].successors;
    const auto leads_to = [&](uint32_t block) {
      return std::ranges::find(next, block) != next.end();
    };
    if (!leads_to(head + 1)) return false;

    uint32_t arms = 0;
    if (next.size() == 2) {
      if (!leads_to(head + 2)) return false;
      const bool one_arm = is_short_arm(head + 1, head, head + 2);
      if (!one_arm &&
          !(is_short_arm(head + 1, head, head + 3) && is_short_arm(head + 2, head, head + 3))) {
        return false;
      }
      arms = one_arm ? 1 : 2;
    }
    const uint32_t join = head + arms + 1;
    const bool takes_join = is_entered_only_from(join, head);
    if (arms == 0 && !takes_join) return false;
    const Regs condition = drop_branch(region.code);
    for (uint32_t arm = head + 1; arm < join; ++arm) append(region, arm, &condition);
    if (takes_join) append(region, join, nullptr);
    return takes_join;
  }

  /// The first block that every path from `block` comes to. Blocks are in topological order, so it
  /// is the first that no edge jumps over.
  uint32_t meeting_point(uint32_t block) const {
    uint32_t furthest = block + 1;
    for (uint32_t at = block; at < furthest && at < blocks_.size(); ++at) {
      for (const uint32_t next : blocks_[at].successors) furthest = std::max(furthest, next);
    }
    return furthest;
  }

  void add_reconvergence() {
    std::set<uint32_t> joins;
    for (IrRegion& region : ir_.regions) {
      const uint32_t block = region.rule.members.back().block;
      if (!may_split_warp(block)) continue;
      const uint32_t join = meeting_point(block);
      if (join >= blocks_.size() || ir_.program.region_at[join] == kNoItem ||
          !joins.insert(join).second)
        continue;
      Instructions& met = ir_.regions[ir_.program.region_at[join]].code;
      if (met.size() == 1 && met[0].mnemonic == "EXIT")
        continue;  // Lanes that leave need not meet.
      met.insert(met.begin(), ir_.make("BSYNC", &last_of(block)));

      // A loop's lanes are noted once, before it.
      uint32_t start = block;
      for (uint32_t loop = blocks_[block].loop;
           loop != ptx::kNone && !ir_.kernel.loops[loop].holds(join);
           loop = ir_.kernel.loops[loop].parent) {
        start = std::max(ir_.kernel.loops[loop].header, 1U) - 1;
      }
      while (ir_.program.region_at[start] == kNoItem) --start;
      Instructions& before = ir_.regions[ir_.program.region_at[start]].code;
      before.insert(before.begin(), ir_.make("BSSY", &last_of(block)));
    }
  }

  Ir& ir_;
  const std::vector<ptx::Block>& blocks_;
  std::vector<IrRegion> single_;
};

}  // namespace

void form_regions(Ir& ir) { RegionFormer(ir).run(); }

}  // namespace warpsim::lower
