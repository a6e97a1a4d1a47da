// Joins shared or constant accesses to neighbouring words into one wide access, where the address
// is known to be aligned. The wide access is timed with the first word's addresses.

#include <bit>
#include <map>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

constexpr int kEnoughBits = 4;

/// How many low bits of a value are known to be zero, up to kEnoughBits.
class Alignment {
 public:
  explicit Alignment(const ptx::Kernel& kernel) : zeros_(kernel.registers.size(), kEnoughBits) {
    for (bool changed = true; changed;) {
      changed = false;
      for (const ptx::Instruction& instruction : kernel.instructions) {
        const int zeros = std::min(of_result(instruction), kEnoughBits);
        instruction.for_each_write([&](Reg reg) {
          changed |= zeros < zeros_[reg];
          zeros_[reg] = std::min(zeros_[reg], zeros);
        });
      }
    }
  }

  int of(const ptx::Operand& operand) const {
    const int offset = std::countr_zero(static_cast<uint64_t>(operand.value));
    if (operand.is_reg()) return std::min(zeros_[operand.id], offset);
    const bool is_known =
        operand.kind == ptx::Operand::Kind::integer || operand.kind == ptx::Operand::Kind::variable;
    return is_known ? offset : 0;
  }

 private:
  int of_result(const ptx::Instruction& instruction) const {
    const std::vector<ptx::Operand>& in = instruction.src;
    if (ptx::is_float(instruction.type()) || instruction.has("hi") || instruction.dst.size() != 1)
      return 0;
    switch (instruction.opcode) {
      case Opcode::mov:
      case Opcode::cvt: return ptx::is_float(instruction.types[1]) ? 0 : of(in[0]);
      case Opcode::add:
      case Opcode::sub:
      case Opcode::or_:
      case Opcode::xor_:
      case Opcode::selp: return std::min(of(in[0]), of(in[1]));
      case Opcode::and_: return std::max(of(in[0]), of(in[1]));
      case Opcode::mul: return of(in[0]) + of(in[1]);
      case Opcode::mad: return std::min(of(in[0]) + of(in[1]), of(in[2]));
      case Opcode::shl:
        return of(in[0]) + (in[1].is_literal() ? static_cast<int>(in[1].value & 31) : 0);
      default: return 0;
    }
  }

  std::vector<int> zeros_;
};

/// One kind of access, and its mnemonics for 4, 8 and 16 bytes.
struct Widths {
  std::string_view narrow, doubled, quadrupled;
};

bool is_candidate(const Instruction& instruction, const Widths& widths) {
  const ptx::Instruction& origin = *instruction.origin;
  return instruction.mnemonic == widths.narrow &&
         (origin.opcode == Opcode::ld || origin.opcode == Opcode::st) &&
         instruction.op.item != kNoItem && origin.modifiers.size() == (origin.has("v2") ? 1 : 0) &&
         !origin.guard.is_reg() && instruction.op.bytes >= 4;
}

/// By base and offset, with no conflicting access or change of base between them.
using Accesses = std::map<std::pair<uint64_t, int64_t>, Instruction*>;

void join_neighbours(Accesses& accesses, const Widths& widths, const Alignment& alignment) {
  for (const int width : {4, 8}) {
    const std::string_view mnemonic = width == 4 ? widths.doubled : widths.quadrupled;
    for (auto low = accesses.begin(); low != accesses.end() && !mnemonic.empty(); ++low) {
      Instruction* first = low->second;
      const ptx::Operand address = first->origin->src[0];
      const auto high = accesses.find({low->first.first, low->first.second + width});
      if (high == accesses.end() || first->op.bytes != width || high->second->op.bytes != width ||
          1 << std::min(alignment.of(address), kEnoughBits) < 2 * width) {
        continue;
      }
      Instruction* second = high->second;
      first->op.bytes = 2 * width;
      first->mnemonic = mnemonic;
      first->writes.insert(first->writes.end(), second->writes.begin(), second->writes.end());
      const bool stores = first->writes.empty();
      if (stores)
        first->reads.insert(first->reads.end(), second->reads.begin(), second->reads.end());
      second->mnemonic = {};
      // A joined load takes the earlier one's place, and a joined store the later one's.
      if ((second < first) != stores) std::swap(*first, *(low->second = second));
      accesses.erase(high);
    }
  }
  accesses.clear();
}

void widen(Instructions& code, const Widths& widths, const Alignment& alignment) {
  Accesses accesses;
  const auto changes_base = [&](Reg reg) {
    const auto next = accesses.lower_bound({reg, INT64_MIN});
    return next != accesses.end() && next->first.first == reg;
  };
  for (Instruction& instruction : code) {
    const ptx::Instruction& origin = *instruction.origin;
    const bool may_conflict =
        instruction.family == Family::memory && !widths.narrow.ends_with("LDC") &&
        origin.space != ptx::Space::global && (widths.narrow == "STS" || origin.writes_memory());
    if (is_candidate(instruction, widths)) {
      const ptx::Operand& address = origin.src[0];
      const uint64_t base = address.is_reg() ? address.id : uint64_t{address.id + 1} << 32;
      accesses.try_emplace({base, address.value}, &instruction);
    } else if (may_conflict || instruction.family == Family::control ||
               std::ranges::any_of(instruction.writes, changes_base)) {
      join_neighbours(accesses, widths, alignment);
    }
  }
  join_neighbours(accesses, widths, alignment);
  std::erase_if(code, [](const Instruction& instruction) { return instruction.mnemonic.empty(); });
}

}  // namespace

void widen_accesses(Ir& ir) {
  const Alignment alignment(ir.kernel);
  for (IrRegion& region : ir.regions) {
    for (const Widths& widths :
         {Widths{"LDS", "LDS.64", "LDS.128"}, Widths{"STS", "STS.64", "STS.128"},
          Widths{"LDC", "LDC.64"}, Widths{"ULDC", "ULDC.64"}}) {
      widen(region.code, widths, alignment);
    }
  }
}

}  // namespace warpsim::lower
