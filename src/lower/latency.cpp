// The gaps that ptxas leaves between instructions, as its stall counts show them.

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// A guard is read at issue, well before a predicate that is only an operand.
bool reads_as_guard(const Ir& ir, const Instruction& consumer, Reg reg) {
  if ((consumer.mnemonic == "BRA" || consumer.follows_test) && ir.register_words[reg] == 0)
    return true;
  if (reg >= ir.kernel.registers.size() || ir.kernel.registers[reg] != ptx::Type::pred)
    return false;
  const auto is = [&](std::string_view part) { return consumer.mnemonic.contains(part); };
  return !is("SEL") && !is("SETP") && !is("PLOP3") && !is("VOTE");
}

}  // namespace

int latency_between(const Ir& ir, const Instruction& producer, const Instruction& consumer,
                    Reg reg) {
  const config::Profile::Sm& sm = ir.profile.sm;
  const Cost& cost = producer.cost;
  if (cost.variable) return cost.latency;
  if (reads_as_guard(ir, consumer, reg))
    return std::max(cost.latency, static_cast<int>(sm.guard_latency));
  return cost.latency + (cost.unit != consumer.cost.unit ? static_cast<int>(sm.bypass_latency) : 0);
}

int issue_gap(const Ir& ir, const Instruction& instruction) {
  // As measured on an H200, a wgmma takes a cycle to issue for every four of its sums.
  if (instruction.op.action == Action::warpgroup_product)
    return std::max(static_cast<int>(instruction.writes.size()) / 4 - 4, 1);
  const auto branch = static_cast<int>(ir.profile.sm.untaken_branch_latency);
  const bool resolves = instruction.mnemonic == "BRA" || instruction.mnemonic == "BSYNC";
  return instruction.is_jump || resolves ? branch : 1;
}

}  // namespace warpsim::lower
