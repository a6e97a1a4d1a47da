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
    std::vector<Need> needs;
    for (const Instruction& instruction : loop_.code) needs.push_back(need_of(instruction));
    const std::set<Reg> constants = times == trips_ ? find_constants() : std::set<Reg>();
    const auto is_constant = [&](Reg reg) { return constants.contains(reg); };
    for (int copy = 1; copy <= times; ++copy) {
      for (size_t i = 0; i < needs.size(); ++i) {
        Instruction instruction = loop_.code[i];
        if ((needs[i] == Need::first_copy && copy > 1) ||
            (needs[i] == Need::last_copy && copy < times) ||
            std::ranges::any_of(instruction.writes, is_constant) ||
            (instruction.is_jump && times == trips_)) {
          continue;
        }
        instruction.iteration = copy;
        instruction.has_stepped_address = has_stepped_address(instruction);
        Regs& reads = instruction.reads;
        reads.erase(std::remove_if(reads.begin(), reads.end(), is_constant), reads.end());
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
  /// Which copies of the loop's body need an instruction.
  enum class Need : uint8_t { every_copy, first_copy, last_copy };

  static bool can_repeat(const Instruction& instruction) {
    return instruction.origin->sync == ptx::SyncRole::none &&
           (instruction.family != Family::control || instruction.origin->opcode == Opcode::bra);
  }

  /// Its size as ptxas judges it: before expansions, and with loads and special functions counting
  /// double.
  int weight() const {
    std::set<const ptx::Instruction*> counted;
    int loads = 0;
    for (const Instruction& instruction : loop_.code) {
      if (!instruction.mnemonic.ends_with("MOV")) counted.insert(instruction.origin);
      loads += instruction.op.action == Action::load || instruction.mnemonic == "MUFU" ? 1 : 0;
    }
    return static_cast<int>(counted.size()) + loads;
  }

  bool has_stepped_address(const Instruction& access) const {
    if (access.family != Family::memory || access.reads.empty()) return false;
    const auto writers = writers_of(access.reads[0]);
    return writers.size() == 1 && (is_step(*writers[0]) || is_stepped_address(*writers[0]));
  }

  /// What depends on nothing but the counter, and so is a constant in a completely unrolled loop.
  std::set<Reg> find_constants() const {
    std::set<Reg> known;
    for (const Instruction& part : loop_.code) {
      if (part.origin == test_) known.insert(part.reads.begin(), part.reads.end());
    }
    for (const Instruction& instruction : loop_.code) {
      const auto is_known = [&](Reg reg) { return known.contains(reg); };
      const auto is_temporary = [&](Reg reg) { return writers_of(reg).size() == 1; };
      if (!instruction.has_effect() && !instruction.reads.empty() &&
          std::ranges::all_of(instruction.reads, is_known) &&
          std::ranges::all_of(instruction.writes, is_temporary)) {
        known.insert(instruction.writes.begin(), instruction.writes.end());
      }
    }
    return known;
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
      return part.origin == &origin && !part.writes.empty() &&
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

  /// Whether everything else that reads what `origin` writes is accepted by `accepts`, or uses it
  /// as an address.
  template <typename Accept>
  bool feeds_only_addresses(const ptx::Instruction* origin, const Accept& accepts) const {
    for (const Instruction& part : loop_.code) {
      if (part.origin != origin || part.writes.empty()) continue;
      for (const Instruction& user : loop_.code) {
        const auto read = std::ranges::find(user.reads, part.writes[0]);
        if (read == user.reads.end() || user.origin == origin) continue;
        if (!(user.origin->accesses_memory() && read == user.reads.begin()) && !accepts(user))
          return false;
      }
    }
    return true;
  }

  /// Whether it adds stepped and fixed values to make an address, which later copies can offset.
  bool is_stepped_address(const Instruction& instruction) const {
    const ptx::Instruction* origin = instruction.origin;
    if (origin->opcode != Opcode::add || is_step(instruction)) return false;
    for (const Instruction& part : loop_.code) {
      if (part.origin != origin) continue;
      for (const Reg reg : part.reads) {
        for (const Instruction* writer : writers_of(reg)) {
          if (writer->origin == origin ? carried_.contains(reg) : !is_step(*writer)) return false;
        }
      }
    }
    return feeds_only_addresses(origin, [](const Instruction&) { return false; });
  }

  /// A step is needed only once if its register serves only for addresses or as the counter.
  Need need_of(const Instruction& instruction) const {
    if (instruction.is_jump || instruction.origin == test_) return Need::last_copy;
    if (is_stepped_address(instruction)) return Need::first_copy;
    const auto can_share = [&](const Instruction& user) {
      return user.origin == test_ || is_stepped_address(user);
    };
    return is_step(instruction) && feeds_only_addresses(instruction.origin, can_share)
               ? Need::last_copy
               : Need::every_copy;
  }

  std::span<const Instruction* const> writers_of(Reg reg) const {
    const auto found = writers_.find(reg);
    if (found == writers_.end()) return {};
    return found->second;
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
