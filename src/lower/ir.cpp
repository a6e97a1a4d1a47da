#include "lower/ir.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

namespace warpsim::lower {

Ir::Ir(const ptx::Kernel& ptx, const config::Profile& gpu)
    : kernel(ptx), profile(gpu), uses(ptx::count_uses(ptx)), is_fused(ptx.instructions.size()) {
  for (const ptx::Type type : ptx.registers) {
    add_register(type == ptx::Type::pred ? 0 : (ptx::bits_of(type) + 31) / 32);
  }
}

Instruction Ir::make(std::string_view mnemonic, const ptx::Instruction* origin, Regs writes,
                     Regs reads) const {
  const Family family = family_of(mnemonic);
  return {mnemonic,         family, cost_of(family, profile), {}, std::move(writes),
          std::move(reads), origin};
}

void Ir::index_regions() {
  program.region_at.assign(kernel.blocks.size(), kNoItem);
  for (uint32_t index = regions.size(); index-- > 0;) {
    program.region_at[regions[index].rule.members[0].block] = index;
  }
}

std::vector<uint32_t> Ir::successors(const IrRegion& region) const {
  std::vector<uint32_t> found;
  for (const uint32_t block : kernel.blocks[region.rule.members.back().block].successors) {
    for (uint32_t next = program.region_at[block]; next != kNoItem; ++next) {
      found.push_back(next);
      if (!regions[next].rule.has_fallback) break;
    }
  }
  return found;
}

LiveSets::LiveSets(const Ir& ir) {
  Liveness liveness(ir.register_words.size());
  for (const IrRegion& region : ir.regions) {
    liveness.begin_block(0, 0, ir.successors(region));
    for (const Instruction& instruction : region.code) {
      for (const Reg reg : instruction.reads) liveness.read(reg, 0);
      for (const Reg reg : instruction.writes) liveness.write(reg, 0, true);
    }
  }
  liveness.solve();
  for (uint32_t index = 0; index < ir.regions.size(); ++index) {
    in.push_back(liveness.live_in(index));
    std::vector<Reg>& after = out.emplace_back();
    for (const uint32_t next : ir.successors(ir.regions[index])) {
      after.insert(after.end(), liveness.live_in(next).begin(), liveness.live_in(next).end());
    }
    std::ranges::sort(after);
    after.erase(std::unique(after.begin(), after.end()), after.end());
  }
}

int peak_pressure(const Ir& ir, const Instructions& code, const std::vector<Reg>& live_out) {
  boost::unordered_flat_set<Reg> live(live_out.begin(), live_out.end());
  int words = 0;
  for (const Reg reg : live_out) words += ir.register_words[reg];
  int peak = words;
  for (auto instruction = code.rbegin(); instruction != code.rend(); ++instruction) {
    for (const Reg reg : instruction->writes)
      words -= live.erase(reg) > 0 ? ir.register_words[reg] : 0;
    for (const Reg reg : instruction->reads)
      words += live.insert(reg).second ? ir.register_words[reg] : 0;
    peak = std::max(peak, words);
  }
  return peak;
}

}  // namespace warpsim::lower
