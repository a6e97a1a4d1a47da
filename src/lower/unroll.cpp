// Unrolls short counted loops as ptxas does: four iterations at once while that many remain, then
// two, then one. Each size is a region, and the replay cursor takes the largest that fits the path.
// A loop whose trip count is a constant is unrolled further, or completely.

#include <bit>
#include <map>

#include "base/text.hpp"
#include "lower/linear_values.hpp"
#include "lower/loops.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

// Limits on a loop's weight, as ptxas 12 and 13 have them for every architecture.
constexpr int kMostWithLongLoads = 50;
constexpr int kMostWithSharedLoads = 26;  ///< Besides those loads.
constexpr int kMostWithoutLoads = 23;
constexpr int kMostWithConstantTrips = 56;
constexpr int kMostPartlyUnrolled = 256;
constexpr int kMostFullyUnrolled = 340;
/// A longer body is far beyond all of them.
constexpr size_t kMostExamined = 1024;

/// A loop's regions, one after the other.
IrRegion join_regions(std::span<const IrRegion> regions) {
  IrRegion joined;
  for (const IrRegion& region : regions) {
    for (Instruction instruction : region.code) {
      if (instruction.op.item != kNoItem) instruction.op.item += joined.rule.items();
      joined.code.push_back(std::move(instruction));
    }
    joined.rule.members.append_range(region.rule.members);
  }
  return joined;
}

class Unroller {
 public:
  Unroller(Ir& ir, std::span<IrRegion> regions, const LoopCounter& counter,
           const std::vector<Reg>& live_in)
      : ir_(ir),
        regions_(regions),
        loop_(join_regions(regions)),
        counter_(counter),
        carried_(live_in.begin(), live_in.end()),
        counter_values_(find_counter_values(loop_.code, counter)),
        linear_(ir, loop_.code, carried_, counter.test) {
    for (const Instruction& instruction : loop_.code) {
      for (const Reg reg : instruction.writes) ++writes_[reg];
    }
  }

  /// What ptxas weighs is the growth of the code, in which the folded counter is a gain.
  bool unrolls_completely() const {
    constexpr int kGain = 9, kLeastGrowth = 3;  // For each iteration.
    Instructions folded;
    std::ranges::copy_if(loop_.code, std::back_inserter(folded),
                         [&](const Instruction& instruction) { return folds(instruction); });
    const int growth =
        std::max(weight_of(loop_.code) - 2 * weight_of(folded) - kGain, kLeastGrowth);
    return counter_.trips && *counter_.trips * growth <= kMostFullyUnrolled;
  }

  /// Whether its copies can be one region: its only branch is the counter's, and no warp pauses.
  bool is_straight() const {
    const auto exits = [&](const IrRegion& region) {
      return region.rule.members.back().block == counter_.exit_block;
    };
    const auto can_repeat = [&](const Instruction& instruction) {
      const ptx::Instruction& origin = *instruction.origin;
      if (origin.sync != ptx::SyncRole::none || instruction.ends_region() != instruction.is_jump)
        return false;
      return instruction.family != Family::control || origin.opcode == Opcode::bra;
    };
    const uint32_t last = loop_.rule.members.back().block;
    return exits(regions_[0]) && std::ranges::all_of(loop_.code, can_repeat) &&
           (regions_.size() == 1 ||
            (regions_.size() == 2 && ir_.kernel.blocks[last].successors.size() == 1));
  }

  /// How many iterations each partly unrolled version has, largest first.
  std::vector<int> sizes() const {
    const auto count = [&](auto is_counted) {
      return std::ranges::count_if(loop_.code, is_counted);
    };
    if (regions_.size() > 1 || !counter_.tests_after_step || copies_by_thread_index()) return {};
    const int weight = weight_of(loop_.code);
    std::vector<int> sizes;
    if (counter_.trips) {
      if (weight > kMostWithConstantTrips) return {};
      for (int size = std::bit_floor<unsigned>(kMostPartlyUnrolled / weight); size > 1; size /= 2)
        sizes.push_back(size);
      return sizes;
    }
    const int64_t loads = count([](const Instruction& i) { return i.op.action == Action::load; });
    const int64_t most = count(&Instruction::loads_from_outside_sm) > 0 ? kMostWithLongLoads
                         : loads > 0 ? kMostWithSharedLoads + loads
                                     : kMostWithoutLoads;
    return weight <= most ? std::vector{4, 2} : sizes;
  }

  /// Where copies cannot be joined, the loop stays, and only sheds what unrolling would fold.
  void shed_counter() {
    for (IrRegion& region : regions_) {
      std::erase_if(region.code,
                    [&](const Instruction& instruction) { return folds(instruction); });
      for (Instruction& instruction : region.code) forget_counter_values(instruction);
    }
  }

  /// What chooses among the versions, once each time that the loop is reached.
  Instructions dispatch() const {
    if (counter_.trips) return {};
    Instructions code;
    const bool splits = ir_.may_split_warp(loop_.rule.members.back().block);
    for (const std::string_view step :
         words_of(splits ? "IADD ISETP PLOP3 BSSY BRA BSYNC BSSY ISETP BRA BSYNC"
                         : "ISETP BRA ISETP PLOP3 BRA ISETP BRA"))
      code.push_back(ir_.make(step, counter_.test));
    return code;
  }

  IrRegion unrolled(int times) {
    IrRegion result;
    result.rule.has_fallback = true;
    std::map<Reg, Reg> renamed;
    const bool is_complete = times == counter_.trips;
    std::vector<Need> needs;
    for (const Instruction& instruction : loop_.code)
      needs.push_back(need_of(instruction, is_complete));
    for (int copy = 1; copy <= times; ++copy) {
      // The last copy stops at the exit, which may be in the middle.
      const IrRegion& part = copy == times ? regions_[0] : loop_;
      for (size_t i = 0; i < part.code.size(); ++i) {
        if (needs[i] == Need::no_copy || (needs[i] == Need::first_copy && copy > 1) ||
            (needs[i] == Need::last_copy && copy < times)) {
          continue;
        }
        Instruction instruction = loop_.code[i];
        instruction.iteration = copy;
        instruction.has_stepped_address = has_stepped_address(instruction);
        if (is_complete) forget_counter_values(instruction);
        for (Reg& reg : instruction.reads) reg = renamed.contains(reg) ? renamed[reg] : reg;
        for (Reg& reg : instruction.writes) {
          // The last copy leaves its results where the code after the loop expects them.
          const bool keeps_name = copy == times || (carried_.contains(reg) && writes_[reg] > 1);
          reg = renamed[reg] = keeps_name ? reg : ir_.add_register(ir_.register_words[reg]);
        }
        if (instruction.op.item != kNoItem) instruction.op.item += result.rule.items();
        result.code.push_back(std::move(instruction));
      }
      result.rule.members.append_range(part.rule.members);
    }
    return result;
  }

 private:
  /// Which copies of the loop's body need an instruction.
  enum class Need : uint8_t { every_copy, first_copy, last_copy, no_copy };

  /// Whether it loads and stores global memory, and computes with a counter that differs by lane.
  bool copies_by_thread_index() const {
    const Reg index = counter_.step->src[0].id;
    bool is_used = false, loads = false, stores = false;
    for (const Instruction& instruction : loop_.code) {
      const ptx::Instruction& origin = *instruction.origin;
      is_used |= &origin != counter_.step && &origin != counter_.test &&
                 std::ranges::contains(instruction.reads, index);
      if (!origin.accesses_memory() || origin.space > ptx::Space::global) continue;
      (origin.writes_memory() ? stores : loads) = true;
    }
    return ir_.varies[index] && is_used && loads && stores;
  }

  /// Whether complete unrolling leaves nothing of it.
  bool folds(const Instruction& instruction) const {
    const auto is_known = [&](Reg reg) { return counter_values_.contains(reg); };
    return std::ranges::any_of(instruction.is_jump ? instruction.reads : instruction.writes,
                               is_known);
  }

  void forget_counter_values(Instruction& instruction) const {
    const auto is_known = [&](Reg reg) { return counter_values_.contains(reg); };
    Regs& reads = instruction.reads;
    reads.erase(std::remove_if(reads.begin(), reads.end(), is_known), reads.end());
  }

  bool has_stepped_address(const Instruction& access) const {
    return access.family == Family::memory && !access.reads.empty() &&
           linear_.contains(access.reads[0]);
  }

  Need need_of(const Instruction& instruction, bool is_complete) const {
    if (is_complete && (folds(instruction) || instruction.is_jump)) return Need::no_copy;
    if (instruction.is_jump || instruction.origin == counter_.test) return Need::last_copy;
    if (instruction.loads_parameter) return Need::first_copy;
    if (!linear_.is_shared(instruction)) return Need::every_copy;
    return linear_.is_step(instruction) ? Need::last_copy : Need::first_copy;
  }

  Ir& ir_;
  std::span<IrRegion> regions_;
  const IrRegion loop_;
  const LoopCounter counter_;
  const std::set<Reg> carried_, counter_values_;
  const LinearValues linear_;
  std::map<Reg, int> writes_;
};

}  // namespace

void unroll_loops(Ir& ir) {
  const LiveSets live(ir);
  std::vector<std::vector<IrRegion>> versions(ir.regions.size());
  for (const ptx::Loop& loop : ir.kernel.loops) {
    const std::optional<LoopCounter> counter = find_counter(ir, loop);
    if (!counter) continue;
    const uint32_t first = ir.region_of(loop.header);
    const std::span regions(&ir.regions[first], ir.region_of(loop.last) + 1 - first);
    size_t size = 0;
    for (const IrRegion& region : regions) size += region.code.size();
    if (size > kMostExamined) continue;
    Unroller unroller(ir, regions, *counter, live.in[first]);
    if (unroller.unrolls_completely()) {
      if (unroller.is_straight()) {
        versions[first].push_back(unroller.unrolled(static_cast<int>(counter->trips.value_or(1))));
        if (loop.parent != ptx::kNone) ir.loops_to_hoist_again.insert(loop.parent);
      } else {
        unroller.shed_counter();
        ir.loops_to_hoist_again.insert(ir.kernel.blocks[loop.header].loop);
      }
    } else if (unroller.is_straight()) {
      for (const int times : unroller.sizes()) versions[first].push_back(unroller.unrolled(times));
      if (!versions[first].empty() && first > 0 &&
          ir.kernel.blocks[loop.header - 1].successors.size() == 1)
        append(ir.regions[first - 1].code, unroller.dispatch());
    }
  }
  std::vector<IrRegion> regions;
  for (size_t index = 0; index < ir.regions.size(); ++index) {
    std::ranges::move(versions[index], std::back_inserter(regions));
    regions.push_back(std::move(ir.regions[index]));
  }
  ir.regions = std::move(regions);
  ir.index_regions();
}

}  // namespace warpsim::lower
