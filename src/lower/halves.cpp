// A 64-bit integer takes two registers, and an instruction for each half. This pass finds the
// values whose upper half is known to be zero or is never looked at, which need only one.

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

constexpr int kHalfBits = 32;

bool is_wide_integer(ptx::Type type) { return ptx::bits_of(type) == 64 && !ptx::is_float(type); }

bool shifts_by_half(const Ir& ir, const ptx::Instruction& shift) {
  return ptx::constant_value(shift.src[1], ir.uses).value_or(0) >= kHalfBits;
}

bool makes_small_value(const Ir& ir, const ptx::Instruction& instruction) {
  const auto small = [&](size_t i) { return ir.is_small(instruction.src[i]); };
  switch (instruction.opcode) {
    case Opcode::cvt:
      return ptx::bits_of(instruction.types[1]) <= kHalfBits &&
             !ptx::is_signed(instruction.types[1]) && !ptx::is_float(instruction.types[1]);
    case Opcode::ld:
      return ptx::bits_of(instruction.type()) <= kHalfBits && !ptx::is_signed(instruction.type());
    case Opcode::mov: return instruction.src.size() == 1 && small(0);
    case Opcode::and_: return small(0) || small(1);
    case Opcode::or_:
    case Opcode::xor_:
    case Opcode::selp: return small(0) && small(1);
    case Opcode::shr:
      return small(0) || (!ptx::is_signed(instruction.type()) && shifts_by_half(ir, instruction));
    default: return false;
  }
}

/// Whether `instruction` depends on the upper half of its source number `index`.
bool reads_upper_half(const Ir& ir, const ptx::Instruction& instruction, size_t index) {
  // Only global and generic addresses have 64 bits.
  if (instruction.accesses_memory()) return index > 0 || instruction.space <= ptx::Space::global;
  if (instruction.dst.size() != 1 || !instruction.dst[0].is_reg() ||
      ptx::is_float(instruction.type()) || instruction.has_any({"hi", "cc"})) {
    return true;
  }
  const bool is_passed_on = ir.upper_half_is_read[instruction.dst[0].id];
  switch (instruction.opcode) {
    case Opcode::cvt: return ptx::bits_of(instruction.type()) > kHalfBits;
    case Opcode::and_: return is_passed_on && !ir.is_small(instruction.src[1 - index]);
    case Opcode::shl: return is_passed_on && !shifts_by_half(ir, instruction);
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mul:
    case Opcode::mad:
    case Opcode::neg:
    case Opcode::or_:
    case Opcode::xor_:
    case Opcode::not_:
    case Opcode::selp:
    case Opcode::mov: return is_passed_on;
    default: return true;
  }
}

}  // namespace

void find_unused_halves(Ir& ir) {
  const ptx::Kernel& kernel = ir.kernel;
  ir.upper_half_is_zero.assign(kernel.registers.size(), false);
  for (const ptx::Instruction& instruction : kernel.instructions) {
    instruction.for_each_write([&](Reg reg) {
      ir.upper_half_is_zero[reg] = is_wide_integer(kernel.registers[reg]) &&
                                   ir.uses[reg].writes == 1 && makes_small_value(ir, instruction);
    });
  }

  for (const ptx::Type type : kernel.registers)
    ir.upper_half_is_read.push_back(!is_wide_integer(type));
  for (bool changed = true; changed;) {
    changed = false;
    for (auto user = kernel.instructions.rbegin(); user != kernel.instructions.rend(); ++user) {
      for (size_t i = 0; i < user->src.size(); ++i) {
        const ptx::Operand& operand = user->src[i];
        if (!operand.is_reg() || ir.upper_half_is_read[operand.id]) continue;
        ir.upper_half_is_read[operand.id] = reads_upper_half(ir, *user, i);
        changed |= ir.upper_half_is_read[operand.id];
      }
    }
  }
  for (Reg reg = 0; reg < kernel.registers.size(); ++reg) {
    if (ir.upper_half_is_zero[reg] || !ir.upper_half_is_read[reg]) ir.register_words[reg] = 1;
  }
}

}  // namespace warpsim::lower
