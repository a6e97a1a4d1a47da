// From Turing on, integer work that is the same for all lanes can run once per warp, in a pipeline
// and registers of its own.

#include <map>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// Empty if the uniform datapath has no such instruction.
std::string_view uniform_form(std::string_view mnemonic) {
  static const std::map<std::string_view, std::string_view> forms{
      {"MOV", "UMOV"},   {"IADD", "UIADD3"}, {"IADD3", "UIADD3"}, {"IMAD", "UIMAD"},
      {"LOP3", "ULOP3"}, {"SHL", "USHF"},    {"SHF", "USHF"},     {"LEA", "ULEA"}};
  const auto found = forms.find(mnemonic);
  return found == forms.end() ? std::string_view() : found->second;
}

/// Whether it could run there if its operands were in uniform registers. ptxas keeps addresses,
/// which are 64 bits wide, in ordinary ones.
bool is_candidate(const Ir& ir, const Instruction& instruction) {
  const ptx::Instruction& origin = *instruction.origin;
  return !uniform_form(instruction.mnemonic).empty() && instruction.writes.size() == 1 &&
         instruction.writes[0] < ir.varies.size() && !ir.varies[instruction.writes[0]] &&
         ir.register_words[instruction.writes[0]] == 1 && !ptx::is_float(origin.type()) &&
         !ir.is_split[ir.block_of(origin)];
}

}  // namespace

void use_uniform_datapath(Ir& ir) {
  if (ir.profile.architecture < 75) return;
  std::vector<bool> is_ordinary(ir.register_words.size());
  const auto is_uniform = [&](const Instruction& instruction) {
    const auto ordinary = [&](Reg reg) { return is_ordinary[reg]; };
    return std::ranges::none_of(instruction.writes, ordinary) &&
           std::ranges::none_of(instruction.reads, ordinary) && is_candidate(ir, instruction);
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const IrRegion& region : ir.regions) {
      for (const Instruction& instruction : region.code) {
        if (is_uniform(instruction)) continue;
        for (const Reg reg : instruction.writes) {
          changed |= !is_ordinary[reg];
          is_ordinary[reg] = true;
        }
      }
    }
  }
  for (IrRegion& region : ir.regions) {
    for (Instruction& instruction : region.code) {
      if (instruction.writes.empty() || is_ordinary[instruction.writes[0]]) continue;
      instruction.mnemonic = uniform_form(instruction.mnemonic);
      instruction.family = Family::uniform;
      instruction.cost = {.latency = instruction.cost.latency};
      ir.register_words[instruction.writes[0]] = 0;
    }
  }
}

}  // namespace warpsim::lower
