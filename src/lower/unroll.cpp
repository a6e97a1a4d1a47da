// Unrolls short counted loops as ptxas does: four iterations at once while that many remain, then
// two, then one. Each size is a region, and the replay cursor takes the largest that fits the path.
// A loop whose trip count is a constant is unrolled further, or completely.

#include <bit>
#include <map>
#include <set>

#include "base/text.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

// Limits on a loop's weight, as ptxas 12 and 13 have them for every architecture.
constexpr int kMostWithLongLoads = 50;
constexpr int kMostWithoutLongLoads = 25;
constexpr int kMostPartlyUnrolled = 256;
constexpr int kMostFullyUnrolled = 512;

class Unroller {
 public:
  Unroller(Ir& ir, const IrRegion& loop, const std::vector<Reg>& live_in)
      : ir_(ir), loop_(loop), carried_(live_in.begin(), live_in.end()) {
    for (const Instruction& instruction : loop.code) {
      for (const Reg reg : instruction.writes) writers_[reg].push_back(&instruction);
    }
  }

  bool applies() {
    const uint32_t header = loop_.rule.members.front().block;
    const ptx::Block& last = ir_.kernel.blocks[loop_.rule.members.back().block];
    if (loop_.code.empty() || last.loop == ptx::kNone ||
        std::ranges::find(last.successors, header) == last.successors.end() ||
        ir_.kernel.loops[last.loop].polls || is_marked_nounroll(header) ||
        !std::ranges::all_of(loop_.code, can_repeat) || !loop_.code.back().is_jump) {
      return false;
    }
    return find_counter_test();
  }

  /// How many iterations each unrolled version has, largest first.
  std::vector<int> sizes() const {
    const int weight = this->weight();
    if (!trips_) {
      const bool waits = std::ranges::any_of(loop_.code, &Instruction::loads_from_outside_sm);
      if (weight > (waits ? kMostWithLongLoads : kMostWithoutLongLoads)) return {};
      return {4, 2};
    }
    if (*trips_ * weight <= kMostFullyUnrolled) return {static_cast<int>(*trips_)};
    std::vector<int> sizes;
    for (int size = std::bit_floor<unsigned>(kMostPartlyUnrolled / weight); size > 1; size /= 2)
      sizes.push_back(size);
    return sizes;
  }

  /// What chooses among the versions, once each time that the loop is reached.
  Instructions dispatch() const {
    if (trips_) return {};
    Instructions code;
    const bool splits = ir_.may_split_warp(loop_.rule.members.back().block);
    for (const std::string_view step :
         words_of(splits ? "IADD ISETP PLOP3 BSSY BRA BSYNC BSSY ISETP BRA BSYNC"
                         : "ISETP BRA ISETP PLOP3 BRA ISETP BRA"))
      code.push_back(ir_.make(step, test_));
    return code;
  }

  IrRegion unrolled(int times) {
    IrRegion result;
    result.rule.has_fallback = true;
    std::map<Reg, Reg> renamed;
    std::vector<bool> overhead;
    for (const Instruction& instruction : loop_.code) overhead.push_back(is_overhead(instruction));
    size_t position = 0;
    for (int copy = 1; copy <= times; ++copy) {
      for (Instruction instruction : loop_.code) {
        const size_t index = position++ % loop_.code.size();
        if (overhead[index] && (copy < times || (times == trips_ && instruction.is_jump))) continue;
        instruction.iteration = copy;
        instruction.has_stepped_address = has_stepped_address(instruction);
        for (Reg& reg : instruction.reads) reg = renamed.contains(reg) ? renamed[reg] : reg;
        for (Reg& reg : instruction.writes) {
          // The last copy leaves its results where the code after the loop expects them.
          const bool keeps_name =
              copy == times || (carried_.contains(reg) && writers_[reg].size() > 1);
          reg = renamed[reg] = keeps_name ? reg : ir_.add_register(ir_.register_words[reg]);
        }
        if (instruction.op.item != kNoItem) instruction.op.item += result.rule.items();
        result.code.push_back(std::move(instruction));
      }
      std::ranges::copy(loop_.rule.members, std::back_inserter(result.rule.members));
    }
    return result;
  }

 private:
  static bool can_repeat(const Instruction& instruction) {
    return instruction.origin->sync == ptx::SyncRole::none &&
           (instruction.family != Family::control || instruction.origin->opcode == Opcode::bra);
  }

  /// Its size as ptxas judges it: before expansions, and with loads counting double.
  int weight() const {
    std::set<const ptx::Instruction*> counted;
    int loads = 0;
    for (const Instruction& instruction : loop_.code) {
      counted.insert(instruction.origin);
      loads += instruction.op.action == Action::load ? 1 : 0;
    }
    return static_cast<int>(counted.size()) + loads;
  }

  bool has_stepped_address(const Instruction& access) {
    if (access.family != Family::memory || access.reads.empty()) return false;
    const std::vector<const Instruction*>& writers = writers_[access.reads[0]];
    return writers.size() == 1 && is_step(*writers[0]);
  }

  /// Known if the counter starts at a constant, and is compared with one after its step.
  std::optional<int64_t> count_trips() const {
    const std::optional<int64_t> bound = ptx::constant_value(test_->src[1], ir_.uses);
    const ptx::Operand& counter = test_->src[0];
    const uint32_t header = loop_.rule.members.front().block;
    if (!bound || !counter.is_reg() || ir_.uses[counter.id].writes != 2 || header == 0) return {};
    std::optional<int64_t> start, step;
    for (const uint32_t block : {header - 1, loop_.rule.members.back().block}) {
      for (const ptx::Instruction& writer : ir_.kernel.instructions_of(ir_.kernel.blocks[block])) {
        if (writer.dst.empty() || !writer.dst[0].is_reg() || writer.dst[0].id != counter.id)
          continue;
        if (writer.opcode == Opcode::mov) start = ptx::constant_value(writer.src[0], ir_.uses);
        if (writer.opcode == Opcode::add && &writer < test_)
          step = ptx::constant_value(writer.src[1], ir_.uses);
      }
    }
    const auto is_small = [](std::optional<int64_t> value) {
      return value && *value == static_cast<int32_t>(*value);
    };
    if (!is_small(start) || !is_small(step) || !is_small(bound) || *step == 0) return {};
    const int64_t trips = (*bound - *start + *step - (*step > 0 ? 1 : -1)) / *step;
    return trips > 1 ? std::optional(trips) : std::nullopt;
  }

  bool is_marked_nounroll(uint32_t header) const {
    return std::ranges::any_of(ir_.kernel.not_unrolled,
                               [&](uint32_t i) { return ir_.kernel.block_of[i] == header; });
  }

  /// Whether it adds a constant to a register that the loop carries.
  bool is_step(const Instruction& instruction) const {
    const ptx::Instruction& origin = *instruction.origin;
    if ((origin.opcode != Opcode::add && origin.opcode != Opcode::sub) ||
        ptx::is_float(origin.type()) || !ptx::constant_value(origin.src[1], ir_.uses)) {
      return false;
    }
    return std::ranges::any_of(loop_.code, [&](const Instruction& part) {
      return part.origin == &origin &&
             std::ranges::find(part.reads, part.writes[0]) != part.reads.end();
    });
  }

  /// The trip count is known on entry if the branch compares a stepped register with a fixed one.
  bool find_counter_test() {
    const Regs& condition = loop_.code.back().reads;
    if (condition.size() != 1 || writers_[condition[0]].size() != 1) return false;
    test_ = writers_[condition[0]][0]->origin;
    if (test_->opcode != Opcode::setp) return false;
    bool counts = false;
    for (const Instruction& part : loop_.code) {
      if (part.origin != test_) continue;
      for (const Reg reg : part.reads) {
        for (const Instruction* writer : writers_[reg]) {
          if (writer->origin != test_ && !is_step(*writer)) return false;
          counts = true;
        }
      }
    }
    trips_ = count_trips();
    return counts;
  }

  /// A step is needed only once if its register serves only as an address or as the counter.
  bool is_overhead(const Instruction& instruction) const {
    if (instruction.is_jump || instruction.origin == test_) return true;
    if (!is_step(instruction)) return false;
    return std::ranges::all_of(loop_.code, [&](const Instruction& step) {
      return step.origin != instruction.origin ||
             std::ranges::all_of(loop_.code, [&](const Instruction& user) {
               const auto read = std::ranges::find(user.reads, step.writes[0]);
               return read == user.reads.end() || user.origin == test_ ||
                      user.origin == step.origin ||
                      (user.origin->accesses_memory() && read == user.reads.begin());
             });
    });
  }

  Ir& ir_;
  const IrRegion& loop_;
  std::set<Reg> carried_;
  std::map<Reg, std::vector<const Instruction*>> writers_;
  const ptx::Instruction* test_ = nullptr;
  std::optional<int64_t> trips_;
};

}  // namespace

void unroll_loops(Ir& ir) {
  const LiveSets live(ir);
  std::vector<IrRegion> regions;
  for (size_t index = 0; index < ir.regions.size(); ++index) {
    IrRegion& region = ir.regions[index];
    if (region.code.size() <= kMostPartlyUnrolled) {
      if (Unroller unroller(ir, region, live.in[index]); unroller.applies()) {
        const std::vector<int> sizes = unroller.sizes();
        if (!sizes.empty() && !regions.empty() && region.rule.members[0].block > 0 &&
            ir.kernel.blocks[region.rule.members[0].block - 1].successors.size() == 1) {
          append(regions.back().code, unroller.dispatch());
        }
        for (const int times : sizes) regions.push_back(unroller.unrolled(times));
      }
    }
    regions.push_back(std::move(region));
  }
  ir.regions = std::move(regions);
  ir.index_regions();
}

}  // namespace warpsim::lower
