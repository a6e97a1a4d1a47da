// Unrolls short counted loops as ptxas does: four iterations at once while that many remain, then
// two, then one. Each size is a region, and the replay cursor takes the largest that fits the path.

#include <map>
#include <set>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

constexpr size_t kMostOps = 32;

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
    if (loop_.code.empty() || loop_.code.size() > kMostOps || last.loop == ptx::kNone ||
        std::ranges::find(last.successors, header) == last.successors.end() ||
        ir_.kernel.loops[last.loop].polls || is_marked_nounroll(header) ||
        !std::ranges::all_of(loop_.code, can_repeat) || !loop_.code.back().is_jump) {
      return false;
    }
    return find_counter_test();
  }

  IrRegion unrolled(int times) {
    IrRegion result;
    result.rule.has_fallback = true;
    std::map<Reg, Reg> renamed;
    for (int copy = 1; copy <= times; ++copy) {
      for (Instruction instruction : loop_.code) {
        if (copy < times && is_overhead(instruction)) continue;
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
};

}  // namespace

void unroll_loops(Ir& ir) {
  const LiveSets live(ir);
  std::vector<IrRegion> regions;
  for (size_t index = 0; index < ir.regions.size(); ++index) {
    IrRegion& region = ir.regions[index];
    if (region.code.size() <= kMostOps) {
      if (Unroller unroller(ir, region, live.in[index]); unroller.applies()) {
        for (const int times : {4, 2}) regions.push_back(unroller.unrolled(times));
      }
    }
    regions.push_back(std::move(region));
  }
  ir.regions = std::move(regions);
  ir.index_regions();
}

}  // namespace warpsim::lower
