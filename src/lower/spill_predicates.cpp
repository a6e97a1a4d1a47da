// A thread has seven predicate registers. Where more are live, ptxas keeps most of them as bits of
// an ordinary register, and tests each bit again before it is needed.

#include <set>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

constexpr size_t kPredicateRegisters = 7;
/// The others are needed for those that come and go.
constexpr size_t kKeptInPlace = 2;

}  // namespace

void spill_predicates(Ir& ir) {
  const LiveSets live(ir);
  const auto is_predicate = [&](Reg reg) {
    return reg < ir.kernel.registers.size() && ir.kernel.registers[reg] == ptx::Type::pred;
  };
  for (size_t index = 0; index < ir.regions.size(); ++index) {
    std::set<Reg> packed;
    std::ranges::copy_if(live.in[index], std::inserter(packed, packed.end()), is_predicate);
    if (packed.size() <= kPredicateRegisters) continue;
    packed.erase(packed.begin(), std::next(packed.begin(), kKeptInPlace));
    Instructions code;
    for (Instruction& instruction : ir.regions[index].code) {
      for (const Reg reg : instruction.reads) {
        if (packed.erase(reg) > 0) code.push_back(ir.make("ISETP", instruction.origin, {reg}));
      }
      for (const Reg reg : instruction.writes) packed.erase(reg);
      code.push_back(std::move(instruction));
    }
    ir.regions[index].code = std::move(code);
  }
}

}  // namespace warpsim::lower
