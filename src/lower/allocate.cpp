// Estimates how many registers a thread needs, and puts each value in a bank.

#include <numeric>

#include "config/occupancy.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// The stack pointer, R0, and two more that the hardware reserves from Volta on.
constexpr int kOverhead = 4;
constexpr int kFewest = 16;

int register_limit(const Ir& ir) {
  const ptx::LaunchBounds& bounds = ir.kernel.function->bounds;
  int64_t limit = bounds.max_registers > 0 ? bounds.max_registers : config::kMaxRegistersPerThread;
  if (const std::optional<Dim3> threads =
          bounds.required_threads ? bounds.required_threads : bounds.max_threads) {
    const auto count = std::clamp<uint64_t>(threads->volume(), 1, config::kMaxThreadsPerBlock);
    limit = std::min(limit, config::register_budget(ir.profile, static_cast<int64_t>(count),
                                                    std::max(bounds.min_blocks_per_sm, 1U)));
  }
  return static_cast<int>(std::max<int64_t>(limit, kFewest));
}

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
  const LiveSets live(ir);
  int peak = 0;
  for (size_t i = 0; i < ir.regions.size(); ++i) {
    peak = std::max(peak, peak_pressure(ir, ir.regions[i].code, live.out[i]));
  }
  ir.program.registers = std::min(peak + kOverhead, register_limit(ir));
  choose_banks(ir);
}

}  // namespace warpsim::lower
