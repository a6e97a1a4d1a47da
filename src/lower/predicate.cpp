// Joins blocks into regions. Short arms of a branch become predicated code; the branches that stay
// get the instructions that make a split warp meet again.

#include <set>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

// ptxas predicates longer arms where the branch might split the warp.
constexpr size_t kMostVaryingOps = 8;
constexpr size_t kMostUniformOps = 6;
/// Longer still where that lets a load start early.
constexpr size_t kMostOpsWithLoad = 18;
constexpr uint32_t kMostArmBlocks = 6;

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

  /// Whether a warp always goes straight on from the end of `block`.
  bool flows_on(uint32_t block) const {
    const ptx::Instruction& last = last_of(block);
    return !last.is_barrier() && !last.reads_clock() &&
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

  /// Whether the blocks between `head` and `join` are worth running whether they are needed or not.
  bool has_short_arms(uint32_t head, uint32_t join) const {
    if (join > head + 1 + kMostArmBlocks || join >= blocks_.size() || ir_.only_exits(join))
      return false;
    size_t limit = ir_.may_split_warp(head) ? kMostVaryingOps : kMostUniformOps;
    std::array<size_t, kMostArmBlocks + 2> longest_path{};
    size_t total = 0;
    bool is_nested = false, has_else = false, accesses = false;
    for (uint32_t arm = head + 1; arm < join; ++arm) {
      const Instructions& code = single_[arm].code;
      if (!is_entered_only_from(arm, head) || !flows_on(arm) || !can_predicate(code)) return false;
      if (std::ranges::any_of(code, &Instruction::loads_from_outside_sm)) limit = kMostOpsWithLoad;
      const bool branches = blocks_[arm].successors.size() > 1;
      is_nested |= branches;
      has_else |= !branches && arm + 1 < join && blocks_[arm].successors != std::vector{arm + 1} &&
                  !code.empty();
      accesses |= std::ranges::contains(code, Family::memory, &Instruction::family);
      const size_t size =
          std::ranges::count(code, false, &Instruction::is_jump) + (branches ? 2 : 0);
      total += size;
      for (const uint32_t next : blocks_[arm].successors) {
        if (next <= arm) return false;
        longest_path[next - head] =
            std::max(longest_path[next - head], longest_path[arm - head] + size);
      }
    }
    // Of several ways that access memory, ptxas would rather run only the one that is needed.
    if ((has_else && limit == kMostOpsWithLoad) || (is_nested && accesses)) return false;
    return longest_path[join - head] <= limit && total <= 2 * limit;
  }

  static bool can_predicate(const Instructions& code) {
    bool has_stored = false;
    for (const Instruction& instruction : code) {
      if (instruction.family == Family::control && instruction.mnemonic != "BRA") return false;
      if (instruction.op.action == Action::atomic || instruction.op.action == Action::reduction)
        return false;
      // Such a load could not move up, so predication would gain nothing.
      if (has_stored && instruction.loads_from_outside_sm()) return false;
      has_stored |= instruction.mnemonic == "STG";
    }
    return true;
  }

  static Regs drop_branch(Instructions& code) {
    if (code.empty() || code.back().mnemonic != "BRA" || !code.back().is_jump) return {};
    Regs condition = std::move(code.back().reads);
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
    const auto leads_to = [&](uint32_t block) { return std::ranges::contains(next, block); };
    const uint32_t join = ir_.meeting_point[head];
    if (!leads_to(head + 1) || next.front() <= head) return false;
    const bool has_arms = next.size() > 1;
    if (has_arms && !has_short_arms(head, join)) return false;
    const bool takes_join = is_entered_only_from(join, head);
    if (!has_arms && !takes_join) return false;
    const Regs condition = drop_branch(region.code);
    for (uint32_t arm = head + 1; arm < join; ++arm) append(region, arm, &condition);
    if (takes_join) append(region, join, nullptr);
    return takes_join;
  }

  void add_reconvergence() {
    std::set<uint32_t> joins;
    for (const IrRegion& region : ir_.regions) {
      const uint32_t block = region.rule.members.back().block;
      const uint32_t join = ir_.meeting_point[block];
      // Lanes that leave need not meet.
      if (!ir_.may_split_warp(block) || join >= blocks_.size() || ir_.only_exits(join) ||
          ir_.program.region_at[join] == kNoItem || !joins.insert(join).second) {
        continue;
      }
      Instructions& met = ir_.regions[ir_.program.region_at[join]].code;
      met.insert(met.begin(), ir_.make("BSYNC", &last_of(block)));

      // A loop's lanes are noted once, before it.
      uint32_t start = std::max(ir_.first_split_block(block), 1U) - 1;
      while (ir_.program.region_at[start] == kNoItem) --start;
      Instructions& before = ir_.regions[ir_.program.region_at[start]].code;
      before.insert(before.begin(), ir_.make("BSSY", &last_of(block)));
      // Volta and Turing clear the barrier first.
      if (ir_.profile.architecture >= 70 && ir_.profile.architecture < 80)
        before.insert(before.begin(), ir_.make("BMOV", &last_of(block)));
    }
  }

  Ir& ir_;
  const std::vector<ptx::Block>& blocks_;
  std::vector<IrRegion> single_;
};

}  // namespace

void form_regions(Ir& ir) { RegionFormer(ir).run(); }

}  // namespace warpsim::lower
