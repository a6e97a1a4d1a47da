// Moves what every iteration of a loop computes alike to just before the loop.

#include <boost/unordered/unordered_flat_set.hpp>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

class Hoister {
 public:
  Hoister(Ir& ir, bool moves_floats)
      : ir_(ir), moves_floats_(moves_floats), writes_(ir.register_words.size()) {
    for (const IrRegion& region : ir.regions) {
      for (const Instruction& instruction : region.code) {
        for (const Reg reg : instruction.writes) ++writes_[reg];
      }
    }
  }

  void hoist_from(const ptx::Loop& loop) {
    const std::vector<uint32_t>& entries = ir_.kernel.blocks[loop.header].predecessors;
    if (std::ranges::count_if(entries, [&](uint32_t block) { return !loop.holds(block); }) != 1)
      return;
    const std::span<IrRegion> body(&ir_.regions[ir_.program.region_at[loop.header]],
                                   &ir_.regions[ir_.region_of(loop.last)] + 1);
    changing_.clear();
    is_innermost_ = true;
    has_slow_path_ = false;
    for (const IrRegion& region : body) {
      is_innermost_ &= &loop_of(region) == &loop;
      for (const Instruction& instruction : region.code) {
        changing_.insert(instruction.writes.begin(), instruction.writes.end());
        has_slow_path_ |= !instruction.slow_code.empty();
      }
    }
    hoisted_.clear();
    held_.clear();
    held_words_ = 0;
    // Blocks that an iteration may skip could be rare, and keep their code.
    uint32_t skipped_until = 0;
    for (IrRegion& region : body) {
      if (region.rule.members[0].block >= skipped_until) take_invariants(region.code);
      if (region.rule.has_fallback) continue;
      for (const uint32_t next : ir_.kernel.blocks[region.rule.members.back().block].successors) {
        if (loop.holds(next)) skipped_until = std::max(skipped_until, next);
      }
    }
    append(ir_.regions[ir_.region_of(entries.front())].code, hoisted_);
  }

 private:
  const ptx::Loop& loop_of(const IrRegion& region) const {
    return ir_.kernel.loops[ir_.kernel.blocks[region.rule.members[0].block].loop];
  }

  bool is_invariant(const Instruction& instruction) const {
    if (instruction.loads_parameter) return is_innermost_ && !has_slow_path_;
    if (instruction.mnemonic == "ULDC") return !instruction.has_effect();
    // ptxas expands a signed division so late that only an innermost loop sheds parts of it.
    const ptx::Instruction& origin = *instruction.origin;
    const bool divides = origin.opcode == ptx::Opcode::div || origin.opcode == ptx::Opcode::rem;
    if (origin.has_slow_path() || (divides && ptx::is_signed(origin.type()) && !is_innermost_))
      return false;
    // nvcc has hoisted floating-point work already, and leaves it in a loop only to save registers.
    const bool is_ptx_value =
        !instruction.writes.empty() && instruction.writes[0] < ir_.uses.size();
    if (is_ptx_value && ptx::is_float(origin.type()) && !moves_floats_) return false;
    // A literal is cheaper to make again than to keep.
    const bool is_literal = instruction.reads.empty() && instruction.mnemonic.ends_with("MOV");
    return !is_literal && !instruction.has_effect() && instruction.writes.size() == 1 &&
           writes_[instruction.writes[0]] == 1 && instruction.mnemonic != "VOTE" &&
           instruction.family != Family::tensor &&
           std::ranges::none_of(instruction.reads,
                                [&](Reg reg) { return changing_.contains(reg); });
  }

  /// Each result ties up a register throughout the loop, unless it only feeds the next one.
  void take_invariants(Instructions& code) {
    const int most_words = ir_.register_limit() / 4;
    Instructions kept;
    for (Instruction& instruction : code) {
      if (held_words_ >= most_words || !is_invariant(instruction)) {
        kept.push_back(std::move(instruction));
        continue;
      }
      for (const Reg reg : instruction.reads)
        held_words_ -= held_.erase(reg) > 0 ? ir_.register_words[reg] : 0;
      for (const Reg reg : instruction.writes) {
        changing_.erase(reg);
        held_.insert(reg);
        held_words_ += ir_.register_words[reg];
      }
      hoisted_.push_back(std::move(instruction));
    }
    code = std::move(kept);
  }

  Ir& ir_;
  bool moves_floats_;
  std::vector<uint32_t> writes_;
  boost::unordered_flat_set<Reg> changing_, held_;
  Instructions hoisted_;
  int held_words_ = 0;
  bool is_innermost_ = false, has_slow_path_ = false;
};

}  // namespace

void hoist_invariants(Ir& ir) {
  Hoister hoister(ir, false);
  // Inner loops go first, so that their invariants can move on outwards.
  for (size_t loop = ir.kernel.loops.size(); loop-- > 0;) hoister.hoist_from(ir.kernel.loops[loop]);
}

/// Without its counter, more of a completely unrolled loop is the same each time that it is
/// reached.
void hoist_from_unrolled_loops(Ir& ir) {
  if (ir.loops_to_hoist_again.empty()) return;
  Hoister hoister(ir, true);
  for (const uint32_t loop : ir.loops_to_hoist_again) hoister.hoist_from(ir.kernel.loops[loop]);
}

}  // namespace warpsim::lower
