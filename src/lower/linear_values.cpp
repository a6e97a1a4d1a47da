#include "lower/linear_values.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

bool adds_or_scales(const ptx::Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  const bool multiplies = (opcode == Opcode::mul || opcode == Opcode::mad) && instruction.has("lo");
  if (multiplies || opcode == Opcode::shl) return instruction.src[1].is_literal();
  return opcode == Opcode::add && !ptx::is_float(instruction.type());
}

}  // namespace

LinearValues::LinearValues(const Ir& ir, const Instructions& body, const std::set<Reg>& carried,
                           const ptx::Instruction* test) {
  find_steps(ir, body);
  find_sums(body, carried);
  find_values_in_use(body, test);
}

bool LinearValues::is_shared(const Instruction& instruction) const {
  const auto is_in_use = [&](Reg reg) { return in_use_.contains(reg); };
  if (is_step(instruction)) return std::ranges::none_of(instruction.reads, is_in_use);
  return instruction.writes.size() == 1 && contains(instruction.writes[0]) &&
         !is_in_use(instruction.writes[0]);
}

void LinearValues::find_steps(const Ir& ir, const Instructions& body) {
  for (const Instruction& instruction : body) {
    const ptx::Instruction& origin = *instruction.origin;
    const bool adds_constant = origin.opcode <= Opcode::sub && !ptx::is_float(origin.type()) &&
                               ptx::constant_value(origin.src[1], ir.uses);
    if (adds_constant && !instruction.writes.empty() &&
        std::ranges::contains(instruction.reads, instruction.writes[0])) {
      steps_.insert(&origin);
    }
  }
  // A 64-bit step is two instructions, of which only the second writes the register.
  for (const Instruction& instruction : body) {
    if (is_step(instruction)) linear_.insert(instruction.writes.begin(), instruction.writes.end());
  }
}

void LinearValues::find_sums(const Instructions& body, const std::set<Reg>& carried) {
  std::set<Reg> written;
  for (const Instruction& instruction : body)
    written.insert(instruction.writes.begin(), instruction.writes.end());
  const auto is_linear = [&](Reg reg) { return contains(reg); };
  const auto is_linear_or_fixed = [&](Reg reg) { return contains(reg) || !written.contains(reg); };
  for (const Instruction& sum : body) {
    if (!adds_or_scales(*sum.origin) || sum.writes.size() != 1 || carried.contains(sum.writes[0]) ||
        std::ranges::none_of(sum.reads, is_linear)) {
      continue;
    }
    // A 32-bit index may wrap round, so what widens one is not linear.
    const bool widens = sum.mnemonic == "IMAD.WIDE" && contains(sum.reads[0]);
    if (!widens && std::ranges::all_of(sum.reads, is_linear_or_fixed))
      linear_.insert(sum.writes[0]);
  }
}

void LinearValues::find_values_in_use(const Instructions& body, const ptx::Instruction* test) {
  for (auto user = body.rbegin(); user != body.rend(); ++user) {
    if (user->origin == test || is_step(*user) || is_shared(*user)) continue;
    const int addresses = user->origin->accesses_memory() && !user->reads.empty() ? 1 : 0;
    in_use_.insert(user->reads.begin() + addresses, user->reads.end());
  }
}

}  // namespace warpsim::lower
