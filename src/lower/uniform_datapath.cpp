// From Turing on, integer work that is the same for all lanes can run once per warp, in a pipeline
// and registers of its own.

#include <map>

#include <utility>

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

/// The registers from which descriptors and the operands of bulk copies are computed. ptxas keeps
/// those uniform if it can, whatever their width.
std::vector<bool> find_async_operands(const Ir& ir) {
  std::vector<bool> feeds(ir.register_words.size());
  for (bool changed = ir.profile.architecture >= 90; std::exchange(changed, false);) {
    for (const IrRegion& region : ir.regions) {
      for (auto instruction = region.code.rbegin(); instruction != region.code.rend();
           ++instruction) {
        const bool is_operand = instruction->mnemonic == "UMOV";
        if (!is_operand &&
            std::ranges::none_of(instruction->writes, [&](Reg reg) { return feeds[reg]; }))
          continue;
        for (const Reg reg : instruction->reads) {
          changed |= !feeds[reg];
          feeds[reg] = true;
        }
      }
    }
  }
  return feeds;
}

bool is_integer_work(const Instruction& instruction) {
  return instruction.family >= Family::integer && instruction.family <= Family::wide_multiply &&
         !ptx::is_float(instruction.origin->type());
}

}  // namespace

void use_uniform_datapath(Ir& ir) {
  if (ir.profile.architecture < 75) return;
  std::vector<bool> is_ordinary(ir.register_words.size());
  const std::vector<bool> feeds_async = find_async_operands(ir);
  const auto makes_operand = [&](const Instruction& instruction) {
    return is_integer_work(instruction) && instruction.writes.size() == 1 &&
           feeds_async[instruction.writes[0]] &&
           (instruction.writes[0] >= ir.varies.size() || !ir.varies[instruction.writes[0]]);
  };
  const auto is_uniform = [&](const Instruction& instruction) {
    const auto ordinary = [&](Reg reg) { return is_ordinary[reg]; };
    return std::ranges::none_of(instruction.writes, ordinary) &&
           std::ranges::none_of(instruction.reads, ordinary) &&
           (is_candidate(ir, instruction) || makes_operand(instruction));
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
      const std::string_view form = uniform_form(instruction.mnemonic);
      instruction.mnemonic = form.empty() ? instruction.mnemonic : form;
      instruction.family = Family::uniform;
      instruction.cost = {.latency = instruction.cost.latency};
      ir.register_words[instruction.writes[0]] = 0;
    }
  }
}

}  // namespace warpsim::lower
