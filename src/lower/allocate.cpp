// Estimates how many registers a thread needs, and puts each value in a bank.

#include <numeric>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// What goes beyond the live values: pairs and quads must be aligned, and operands from the
/// constant bank pass through registers.
constexpr int kWastedRegisters = 3;
constexpr int kFewestWithAbi = 24;

/// Each value goes to the bank that the values read together with it use least.
void choose_banks(Ir& ir) {
  const auto banks = static_cast<size_t>(ir.profile.sm.register_banks);
  std::vector<std::vector<const Instruction*>> readers(ir.register_words.size());
  for (const IrRegion& region : ir.regions) {
    for (const Instruction& instruction : region.code) {
      for (const Reg reg : instruction.reads) readers[reg].push_back(&instruction);
    }
  }
  // Values that are read most often choose first, so that the many rarely read ones fit round them.
  std::vector<Reg> order(readers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Reg reg) { return readers[reg].size(); });

  ir.bank_of.assign(readers.size(), kMaxBanks);
  for (const Reg reg : order) {
    if (ir.register_words[reg] == 0) continue;
    std::array<int, kMaxBanks + 1> clashes{};
    for (const Instruction* reader : readers[reg]) {
      for (const Reg other : reader->reads) ++clashes[ir.bank_of[other]];
    }
    size_t best = reg % banks;
    for (size_t bank = 0; bank < banks; ++bank) best = clashes[bank] < clashes[best] ? bank : best;
    ir.bank_of[reg] = best;
  }
}

}  // namespace

void allocate_registers(Ir& ir) {
  const int used = peak_pressure(ir, LiveSets(ir)) + kWastedRegisters +
                   (ir.profile.architecture >= 70 ? kReservedRegisters : 1);
  // A call to the driver's functions, such as printf, follows the ABI.
  const bool calls_driver = std::ranges::any_of(
      ir.kernel.instructions,
      [](const ptx::Instruction& i) { return i.builtin != ptx::Builtin::none; });
  ir.program.registers =
      std::min(std::max(used, calls_driver ? kFewestWithAbi : 0), ir.register_budget);
  // Warps that trade registers start with all that their launch bounds allow.
  if (ir.reassigned_registers() > 0) ir.program.registers = ir.register_limit();
  choose_banks(ir);
}

}  // namespace warpsim::lower
