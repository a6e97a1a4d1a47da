// Machine code needs only the last passes, which stand in for its control bits: traces omit them.

#include "lower/machine_code.hpp"

#include <numeric>

#include "base/bits.hpp"
#include "base/text.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using sass::Role;

class Translator {
 public:
  Translator(Ir& ir, std::set<std::string>& substitutes)
      : ir_(ir), profile_(ir.profile), substitutes_(substitutes) {}

  Instruction translate(const sass::Instruction& from, const ptx::Instruction& origin) {
    Instruction to =
        ir_.make(mnemonic_of(from), &origin, {}, {from.reads.begin(), from.reads.end()});
    // ptxas has already chosen its pipeline.
    if (to.family == Family::flexible) to.family = Family::integer;
    uint32_t words =
        to.family == Family::fp64 || from.has("WIDE") ? 2 : std::max(from.width / 4, 1U);
    if (from.opcode.timed_as == "LDSM") words = from.has("4") ? 4 : from.has("2") ? 2 : 1;
    if (from.opcode.role == Role::tensor) words = give_tensor_cost(from, to);
    for (const uint32_t first : from.writes) {
      for (uint32_t reg = first; reg < std::min<uint32_t>(first + words, sass::kZeroRegister);
           ++reg)
        to.writes.push_back(reg);
    }
    give_action(from, to);
    return to;
  }

 private:
  void substitute(std::string_view what, std::string_view how) {
    substitutes_.insert(
        fmt::format("{} has no {}, so those of the trace {}.", profile_.name, what, how));
  }

  std::string_view mnemonic_of(const sass::Instruction& from) {
    const std::string_view name = from.opcode.timed_as;
    if (from.opcode.role == Role::uniform && profile_.architecture < 75) {
      substitute("uniform instructions", "ran on the integer pipeline");
      return "MOV";
    }
    if (family_of(name, profile_) == Family::half && profile_.architecture < 53) {
      substitute("half-precision instructions", "ran on the FP32 pipeline");
      return "FFMA";
    }
    if (from.opcode.role == Role::tensor) return "NOP";  // It gets its cost from its shape.
    if (name == "IMAD" && (from.has("WIDE") || from.has("HI"))) return "IMAD.WIDE";
    const bool is_wide = from.has("F64") || from.has("S64") || from.has("U64");
    if (is_wide && (name == "I2F" || name == "F2I" || name == "F2F" || name == "FRND"))
      return "F2F.64";
    // ptxas loads constants with it, as a move.
    if (name == "HFMA2" && from.reads.empty()) return "MOV";
    return name == "MEMBAR" && from.has("CTA") ? "MEMBAR.CTA" : name;
  }

  /// Its first modifier is its shape, as in HMMA.16816. Returns the words of its result.
  uint32_t give_tensor_cost(const sass::Instruction& from, Instruction& to) {
    to.mnemonic = from.opcode.timed_as;
    to.family = Family::tensor;
    const std::vector<std::string> parts = split(from.mnemonic, ".");
    const auto shape = std::ranges::find_if(parts, [](const std::string& part) {
      return part.starts_with("168") || part.starts_with("88");
    });
    if (shape == parts.end()) fail("the shape of '{}' is unknown", from.mnemonic);
    const int rows = shape->starts_with("16") ? 16 : 8;
    int products = rows * 8 *
                   sass::Words(std::string_view(*shape).substr(rows == 16 ? 3 : 2))
                       .number<uint16_t>("a shape");
    const bool sums_halves = shape + 1 != parts.end() && shape[1] == "F16";
    // On Volta, four quarters of the warp each do one, in two or four steps.
    if (*shape == "884" && to.mnemonic == "HMMA" && sums_halves) products *= 2;
    to.tensor_flops = 2 * products / kWarpSize;
    const char kind = to.mnemonic[0];
    if (profile_.sm.tensor_cores == 0 || (kind == 'D' && profile_.architecture < 80)) {
      substitute(kind == 'D' ? "FP64 Tensor Core instructions" : "Tensor Core instructions",
                 "ran as multiply-adds");
      to.cost = cost_of(kind == 'D' ? Family::fp64 : Family::fp32, profile_);
      to.cost.occupancy =
          std::min(to.cost.occupancy * ceil_div(products, kWarpSize), int{UINT16_MAX});
      to.cost.latency += to.cost.occupancy / kSlotsPerCycle;
    } else {
      // In FP16 multiply-adds that take as long.
      const int work = kind == 'D'        ? 16 * products
                       : kind == 'B'      ? products / 16
                       : kind == 'I'      ? products / (from.has("S4") || from.has("U4") ? 4 : 2)
                       : from.has("TF32") ? 2 * products
                                          : products;
      to.cost = cost_of(Family::tensor, profile_, work);
    }
    return std::max(rows / 4 * (kind == 'D' ? 2 : 1) / (sums_halves ? 2 : 1), 2);
  }

  void give_action(const sass::Instruction& from, Instruction& to) {
    Op& op = to.op;
    op.bytes = std::bit_ceil(from.opcode.timed_as == "LDSM" ? 16 : from.width);
    op.flags.read_only = from.has("CONSTANT") || from.has("CI");
    op.flags.bypasses_l1 = (from.has("STRONG") && !from.has("SM") && !from.has("CTA")) ||
                           from.has("CG") || from.has("CV") || from.has("BYPASS");
    switch (from.opcode.role) {
      case Role::compares: to.writes.push_back(sass::kPredicate); break;
      case Role::selects:
      case Role::jumps: to.reads.push_back(sass::kPredicate); break;
      case Role::samples: op.flags.uses_texture_unit = op.flags.read_only = true; [[fallthrough]];
      case Role::loads: op.action = Action::load; break;
      case Role::stores: op.action = Action::store; break;
      case Role::updates:
        op.action = to.writes.empty() ? Action::reduction : Action::atomic;
        op.flags.adds_floats = from.has("F32") || from.has("F64") || from.has("F16x2");
        break;
      case Role::copies:
        if (profile_.architecture < 80)
          substitute("asynchronous copies", "ran as loads that need no register");
        op.action = Action::async_copy;
        to.writes.clear();
        break;
      case Role::shuffles: op.action = Action::shuffle; break;
      case Role::loads_constant: op.action = Action::load_constant; break;
      case Role::fences:
        op = {.detail = from.has("CTA") ? uint16_t{0} : uint16_t{1}, .action = Action::fence};
        break;
      case Role::commits_copies: op.action = Action::commit_copies; break;
      case Role::awaits_copies:
        op.action = Action::wait_copies;
        op.detail = std::clamp<int64_t>(from.immediate, 0, kCopyGroups - 2);
        break;
      case Role::synchronises:
        op = {.detail = from.has("ARV") ? uint16_t{0} : uint16_t{1}, .action = Action::barrier};
        break;
      default: break;
    }
  }

  Ir& ir_;
  const config::Profile& profile_;
  std::set<std::string>& substitutes_;
};

}  // namespace

Program lower(const sass::Listing& listing, const config::Profile& profile,
              std::set<std::string>& substitutes) {
  const ptx::Kernel& outline = *listing.outline;
  Ir ir(outline, profile, listing.registers);
  Translator translator(ir, substitutes);
  // In order of their addresses, so that a branch that is not taken leads to the next operation.
  std::vector<uint32_t> runs(outline.blocks.size());
  std::iota(runs.begin(), runs.end(), 0);
  std::ranges::stable_sort(
      runs, {}, [&](uint32_t run) { return listing.instructions[outline.blocks[run].first].pc; });
  std::vector<uint32_t> addresses;
  for (const uint32_t run : runs) {
    const ptx::Block& block = outline.blocks[run];
    IrRegion& region = ir.regions.emplace_back();
    uint32_t items = 0;
    for (uint32_t i = block.first; i <= block.last(); ++i) {
      const sass::Instruction& instruction = listing.instructions[i];
      region.code.push_back(translator.translate(instruction, outline.instructions[i]));
      if (instruction.has_item()) region.code.back().op.item = items++;
      addresses.push_back(instruction.pc);
    }
    region.rule.members = {{run, false, items, block.count}};
  }
  ir.index_regions();
  for (Reg reg = 0; reg < ir.register_words.size(); ++reg)
    ir.bank_of.push_back(reg % profile.sm.register_banks);
  assign_scoreboards(ir);
  encode(ir);

  Program& program = ir.program;
  for (size_t i = 0; i < addresses.size(); ++i) program.ops[i].code_line = addresses[i] / 128;
  program.code_lines = std::ranges::max(addresses) / 128 + 1;
  program.registers = listing.registers;
  program.local_bytes = outline.local_bytes;
  return std::move(program);
}

}  // namespace warpsim::lower
