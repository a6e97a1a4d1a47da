// Finds instructions that give a value which their block already has. nvcc leaves many around
// inline assembly, and ptxas computes or loads each value once.

#include <map>
#include <numeric>
#include <ranges>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;
using ptx::Space;

class ValueNumbering {
 public:
  explicit ValueNumbering(Ir& ir) : ir_(ir), number_(ir.kernel.registers.size()) {
    std::iota(number_.begin(), number_.end(), 0);
  }

  void visit(const ptx::Block& block) {
    known_.clear();
    for (const ptx::Instruction& instruction : ir_.kernel.instructions_of(block)) {
      const ptx::Instruction* first = &instruction;
      if (can_repeat(instruction))
        first = known_.try_emplace(key_of(instruction), first).first->second;
      if (first == &instruction) {
        note_effects(instruction);
        continue;
      }
      ir_.repeats.emplace(&instruction, first);
      for (const auto [again, result] : std::views::zip(instruction.dst, first->dst))
        number_[again.id] = number_[result.id];
    }
  }

 private:
  using Value = std::tuple<ptx::Operand::Kind, bool, uint64_t, int64_t>;
  /// The mnemonic, the state of the memory that it reads, and its operands.
  using Key = std::tuple<std::string_view, uint64_t, std::vector<Value>>;

  static bool is_plain_load(const ptx::Instruction& instruction) {
    return instruction.opcode == Opcode::ld && instruction.sync == ptx::SyncRole::none &&
           !instruction.has_any({"volatile", "relaxed", "acquire", "cv"});
  }

  bool can_repeat(const ptx::Instruction& instruction) const {
    const auto keeps_value = [&](const ptx::Operand& result) {
      return result.is_reg() && ir_.uses[result.id].writes == 1;
    };
    const bool computes = instruction.opcode <= Opcode::cvt && instruction.opcode != Opcode::mov &&
                          instruction.selectors.empty() && !instruction.has_slow_path();
    const bool carries = instruction.opcode == Opcode::addc || instruction.opcode == Opcode::subc ||
                         instruction.opcode == Opcode::madc || instruction.has("cc");
    const bool loads = is_plain_load(instruction) &&
                       (instruction.space == Space::shared || instruction.space == Space::global);
    return ((computes && !carries) || loads) && !instruction.guard.is_reg() &&
           std::ranges::all_of(instruction.dst, keeps_value);
  }

  Key key_of(const ptx::Instruction& instruction) const {
    std::vector<Value> operands;
    for (const ptx::Operand& operand : instruction.src) {
      operands.emplace_back(operand.kind, operand.negated,
                            operand.is_reg() ? number_[operand.id] : operand.id, operand.value);
    }
    const uint64_t memory = instruction.opcode != Opcode::ld     ? 0
                            : instruction.space == Space::shared ? shared_state_
                                                                 : global_state_;
    return {instruction.mnemonic, memory, std::move(operands)};
  }

  void note_effects(const ptx::Instruction& instruction) {
    const bool copies = instruction.opcode == Opcode::mov && !instruction.guard.is_reg() &&
                        instruction.src.size() == 1 && instruction.dst.size() == 1 &&
                        instruction.src[0].is_reg();
    instruction.for_each_write(
        [&](Reg reg) { number_[reg] = copies ? number_[instruction.src[0].id] : next_number_++; });
    if (instruction.opcode < Opcode::ld || is_plain_load(instruction)) return;
    // A plain store changes one space. Anything else may show other threads' stores.
    const Space only = instruction.opcode == Opcode::st ? instruction.space : Space::generic;
    if (only == Space::generic || only == Space::shared) ++shared_state_;
    if (only == Space::generic || only == Space::global) ++global_state_;
  }

  Ir& ir_;
  std::vector<uint64_t> number_;  ///< By PTX register: equal for those known to hold one value.
  uint64_t next_number_ = number_.size();
  uint64_t shared_state_ = 0, global_state_ = 0;
  std::map<Key, const ptx::Instruction*> known_;
};

}  // namespace

void find_repeats(Ir& ir) {
  ValueNumbering numbering(ir);
  for (const ptx::Block& block : ir.kernel.blocks) numbering.visit(block);
}

}  // namespace warpsim::lower
