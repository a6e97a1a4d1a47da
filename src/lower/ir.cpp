#include "lower/ir.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "config/occupancy.hpp"

namespace warpsim::lower {
namespace {

/// Blocks are in topological order, so one pass will do.
std::vector<uint32_t> find_dominators(const std::vector<ptx::Block>& blocks) {
  std::vector<uint32_t> dominator(blocks.size());
  for (uint32_t block = 1; block < blocks.size(); ++block) {
    std::optional<uint32_t> common;
    for (uint32_t from : blocks[block].predecessors) {
      if (from >= block) continue;
      uint32_t other = common.value_or(from);
      while (from != other) from > other ? from = dominator[from] : other = dominator[other];
      common = from;
    }
    dominator[block] = common.value_or(0);
  }
  return dominator;
}

/// Recipes are written as chains, so they hide the temporaries of the real code: a slow path's
/// subroutine, and the operands and signs that a division keeps.
int hidden_words(const Instruction& instruction) {
  if (!instruction.slow_code.empty())
    return ptx::bits_of(instruction.origin->type()) == 64 ? 14 : 6;
  return instruction.mnemonic == "IMAD.HI" ? 4 : 0;
}

}  // namespace

void append(Instructions& code, const Instructions& more) {
  const bool is_closed = !code.empty() && code.back().ends_region();
  code.insert(code.end() - (is_closed ? 1 : 0), more.begin(), more.end());
}

Ir::Ir(const ptx::Kernel& ptx, const config::Profile& gpu, int known_registers)
    : kernel(ptx),
      profile(gpu),
      machine_registers(known_registers),
      uses(ptx::count_uses(ptx)),
      dominator(find_dominators(ptx.blocks)),
      is_fused(ptx.instructions.size()) {
  for (const ptx::Type type : ptx.registers) {
    add_register(type == ptx::Type::pred ? 0 : (ptx::bits_of(type) + 31) / 32);
  }
}

Instruction Ir::make(std::string_view mnemonic, const ptx::Instruction* origin, Regs writes,
                     Regs reads) const {
  const Family family = family_of(mnemonic, profile);
  return {mnemonic,         family, cost_of(family, profile), {}, std::move(writes),
          std::move(reads), origin};
}

void Ir::index_regions() {
  program.region_at.assign(kernel.blocks.size(), kNoItem);
  for (uint32_t index = regions.size(); index-- > 0;) {
    program.region_at[regions[index].rule.members[0].block] = index;
  }
}

uint32_t Ir::region_of(uint32_t block) const {
  while (program.region_at[block] == kNoItem) --block;
  uint32_t index = program.region_at[block];
  while (regions[index].rule.has_fallback) ++index;
  return index;
}

bool Ir::only_exits(uint32_t block) const {
  if (block >= kernel.blocks.size()) return false;
  const ptx::Instruction& first = kernel.instructions[kernel.blocks[block].first];
  return first.opcode == ptx::Opcode::exit && !first.guard.is_reg();
}

bool Ir::may_split_warp(uint32_t block) const {
  const ptx::Instruction& last = kernel.instructions[kernel.blocks[block].last()];
  return last.opcode == ptx::Opcode::bra && last.guard.is_reg() && varies[last.guard.id];
}

uint32_t Ir::first_split_block(uint32_t block) const {
  uint32_t first = block + 1;
  for (uint32_t loop = kernel.blocks[block].loop;
       loop != ptx::kNone && !kernel.loops[loop].holds(meeting_point[block]);
       loop = kernel.loops[loop].parent) {
    first = kernel.loops[loop].header;
  }
  return first;
}

bool Ir::dominates(uint32_t block, uint32_t later) const {
  while (later > block) later = dominator[later];
  return later == block;
}

bool Ir::is_small(const ptx::Operand& operand) const {
  if (const std::optional<int64_t> value = ptx::constant_value(operand, uses))
    return *value == static_cast<uint32_t>(*value);
  return operand.is_reg() && upper_half_is_zero[operand.id];
}

bool Ir::is_wide(const ptx::Instruction& instruction) const {
  return !instruction.dst.empty() && instruction.dst[0].is_reg() &&
         register_words[instruction.dst[0].id] == 2;
}

int Ir::register_limit() const {
  constexpr int kFewest = 16;
  const ptx::LaunchBounds& bounds = kernel.function->bounds;
  int64_t limit = bounds.max_registers > 0 ? bounds.max_registers : config::kMaxRegistersPerThread;
  if (const std::optional<Dim3> threads =
          bounds.required_threads ? bounds.required_threads : bounds.max_threads) {
    const auto count = std::clamp<uint64_t>(threads->volume(), 1, config::kMaxThreadsPerBlock);
    limit = std::min(limit, config::register_budget(profile, static_cast<int64_t>(count),
                                                    std::max(bounds.min_blocks_per_sm, 1U)));
  }
  return static_cast<int>(std::max<int64_t>(limit, kFewest));
}

int Ir::reassigned_registers() const {
  int64_t most = 0;
  for (const ptx::Instruction& instruction : kernel.instructions) {
    if (instruction.opcode == ptx::Opcode::setmaxnreg)
      most = std::max(most, instruction.src[0].value);
  }
  return static_cast<int>(std::min<int64_t>(most, config::kMaxRegistersPerThread));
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
      after.append_range(liveness.live_in(next));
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
    peak = std::max(peak, words + hidden_words(*instruction));
  }
  return peak;
}

int peak_pressure(const Ir& ir, const LiveSets& live) {
  int peak = 0;
  for (size_t i = 0; i < ir.regions.size(); ++i) {
    peak = std::max(peak, peak_pressure(ir, ir.regions[i].code, live.out[i]));
  }
  return peak;
}

}  // namespace warpsim::lower
