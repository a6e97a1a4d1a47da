// Joins shared loads of neighbouring words into one wide load, where the address is known to be
// aligned. The wide load is timed with the first word's addresses.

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
    return operand.kind == ptx::Operand::Kind::integer ? offset : 0;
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

bool is_narrow_shared_load(const Instruction& instruction) {
  const ptx::Instruction& origin = *instruction.origin;
  return instruction.mnemonic == "LDS" && origin.opcode == Opcode::ld && origin.modifiers.empty() &&
         !origin.guard.is_reg() && instruction.op.bytes >= 4;
}

/// Loads by base register and offset, with no store or change of base between them.
using Loads = std::map<std::pair<uint32_t, int64_t>, Instruction*>;

void join_neighbours(Loads& loads, const Alignment& alignment) {
  for (const int width : {4, 8}) {
    for (auto low = loads.begin(); low != loads.end(); ++low) {
      Instruction* first = low->second;
      const ptx::Operand address = first->origin->src[0];
      const auto high = loads.find({low->first.first, low->first.second + width});
      if (high == loads.end() || first->op.bytes != width || high->second->op.bytes != width ||
          1 << std::min(alignment.of(address), kEnoughBits) < 2 * width) {
        continue;
      }
      // The joined load takes the earlier one's place.
      Instruction* second = high->second;
      first->op.bytes = 2 * width;
      first->mnemonic = width == 4 ? "LDS.64" : "LDS.128";
      first->writes.insert(first->writes.end(), second->writes.begin(), second->writes.end());
      second->mnemonic = {};
      if (second < first) std::swap(*first, *(low->second = second));
      loads.erase(high);
    }
  }
  loads.clear();
}

}  // namespace

void widen_shared_loads(Ir& ir) {
  const Alignment alignment(ir.kernel);
  for (IrRegion& region : ir.regions) {
    Loads loads;
    for (Instruction& instruction : region.code) {
      const auto changes_base = [&](Reg reg) {
        const auto next = loads.lower_bound({reg, INT64_MIN});
        return next != loads.end() && next->first.first == reg;
      };
      if (is_narrow_shared_load(instruction)) {
        const ptx::Operand& address = instruction.origin->src[0];
        loads.try_emplace({address.is_reg() ? address.id : ptx::kNone, address.value},
                          &instruction);
      } else if (instruction.origin->writes_memory() || instruction.family == Family::control ||
                 std::ranges::any_of(instruction.writes, changes_base)) {
        join_neighbours(loads, alignment);
      }
    }
    join_neighbours(loads, alignment);
    std::erase_if(region.code,
                  [](const Instruction& instruction) { return instruction.mnemonic.empty(); });
  }
}

}  // namespace warpsim::lower
