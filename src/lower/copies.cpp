#include "lower/copies.hpp"

#include <numeric>
#include <ranges>

namespace warpsim::lower {

using ptx::Opcode;

namespace {

/// How many instructions the search for a clash between two values covers.
constexpr ptrdiff_t kMostLookedAt = 200;

bool reads(const ptx::Instruction& instruction, Reg reg) {
  bool found = false;
  instruction.for_each_read([&](Reg read) { found |= read == reg; });
  return found;
}

}  // namespace

Copies::Copies(const Ir& ir)
    : ir_(ir),
      free_(ir.kernel.instructions.size()),
      constant_(ir.kernel.registers.size()),
      reads_as_address_(ir.kernel.registers.size()),
      merged_into_(ir.kernel.registers.size()),
      upper_half_(ir.kernel.registers.size(), ptx::kNone) {
  std::iota(merged_into_.begin(), merged_into_.end(), 0);
  for (const ptx::Instruction& instruction : ir.kernel.instructions) {
    if (instruction.accesses_memory() && instruction.src[0].is_reg()) {
      ++reads_as_address_[instruction.src[0].id];
    }
  }
  for (const ptx::Block& block : ir.kernel.blocks) {
    for (const ptx::Instruction& instruction : ir.kernel.instructions_of(block))
      consider(instruction);
  }
}

Reg Copies::root(Reg reg) const {
  while (merged_into_[reg] != reg) reg = merged_into_[reg];
  return reg;
}

bool Copies::is_constant(const ptx::Operand& operand) const {
  if (operand.is_special()) {
    using enum ptx::Special;
    const ptx::Special special = operand.special();
    return special == ntid || special == nctaid || special == nclusterid ||
           special == cluster_nctaid || special == cluster_nctarank;
  }
  return !operand.is_reg() || constant_[operand.id];
}

std::optional<Reg> Copies::holder(const ptx::Operand& operand) const {
  if (!operand.is_reg() || constant_[operand.id]) return std::nullopt;
  return root(operand.id);
}

std::optional<Reg> Copies::upper_half(const ptx::Operand& operand) const {
  if (!operand.is_reg() || upper_half_[operand.id] == ptx::kNone) return std::nullopt;
  return root(upper_half_[operand.id]);
}

/// A number, or the place of a variable in the constant bank.
bool Copies::is_offset(const ptx::Operand& operand) const {
  if (ptx::constant_value(operand, ir_.uses)) return true;
  const ptx::Instruction* writer = operand.is_reg() ? ir_.uses[operand.id].only_writer() : nullptr;
  return writer != nullptr && writer->opcode == Opcode::mov &&
         writer->src[0].kind == ptx::Operand::Kind::variable &&
         ir_.kernel.module->variables[writer->src[0].id].space == ptx::Space::constant;
}

bool Copies::makes_constant(const ptx::Instruction& instruction) const {
  const Opcode opcode = instruction.opcode;
  // Before Hopper, any fixed place in the constant bank can be an operand.
  const bool is_in_bank =
      instruction.space == ptx::Space::param ||
      (instruction.space == ptx::Space::constant && ir_.profile.architecture < 90);
  const bool passes_value =
      opcode == Opcode::mov || opcode == Opcode::cvta || opcode == Opcode::createpolicy ||
      (opcode == Opcode::ld && is_in_bank) || copied_operand(instruction) != nullptr;
  return passes_value &&
         std::ranges::all_of(instruction.src,
                             [&](const auto& operand) { return is_constant(operand); }) &&
         std::ranges::all_of(instruction.dst, [&](const auto& operand) {
           return !operand.is_reg() || ir_.uses[operand.id].writes == 1;
         });
}

const ptx::Operand* Copies::copied_operand(const ptx::Instruction& instruction) const {
  if (instruction.dst.size() != 1 || !instruction.dst[0].is_reg() || instruction.src.empty()) {
    return nullptr;
  }
  const ptx::Operand* first = instruction.src.data();
  const ptx::Type type = instruction.type();
  const Reg result = instruction.dst[0].id;
  switch (instruction.opcode) {
    case Opcode::mov: return instruction.src.size() == 1 ? first : nullptr;
    case Opcode::cvta:
      return instruction.space == ptx::Space::global || instruction.has("to") ? first : nullptr;
    case Opcode::neg:
    case Opcode::abs: return ptx::is_float(type) ? first : nullptr;
    case Opcode::not_: return type == ptx::Type::pred ? first : nullptr;
    case Opcode::cvt: {
      if (type == ptx::Type::f32 && instruction.types[1] == type && instruction.has("sat"))
        return instruction.has_any({"rni", "rzi", "rmi", "rpi"}) ? nullptr : first;
      // The upper half of a sign extension has to be computed.
      if (type == ptx::Type::s64 && instruction.types[1] == ptx::Type::s32 &&
          !is_constant(*first) && ir_.is_wide(instruction)) {
        return nullptr;
      }
      const bool resizes = !ptx::is_float(type) && !ptx::is_float(instruction.types[1]) &&
                           instruction.modifiers.empty();
      return resizes ? first : nullptr;
    }
    // These only pick one half of a register pair.
    case Opcode::and_:
      return ptx::bits_of(type) == 64 && ptx::constant_value(first[1], ir_.uses) == UINT32_MAX
                 ? first
                 : nullptr;
    case Opcode::shr:
      return type == ptx::Type::u64 && ptx::constant_value(first[1], ir_.uses) == 32 ? first
                                                                                     : nullptr;
    case Opcode::add: {
      const bool only_an_address = reads_as_address_[result] == ir_.uses[result].reads;
      if (!only_an_address || ptx::is_float(type)) return nullptr;
      if (is_offset(first[1])) return first;
      return is_offset(*first) ? first + 1 : nullptr;
    }
    default: return nullptr;
  }
}

/// Instructions can name either half of a register pair, and either FP16 half of a register.
bool Copies::is_unpacking(const ptx::Instruction& instruction) const {
  return instruction.opcode == Opcode::mov && instruction.dst.size() == 2 &&
         instruction.src.size() == 1 && !is_constant(instruction.src[0]) &&
         instruction.src[0].is_reg() && !upper_half(instruction.src[0]) &&
         std::ranges::all_of(instruction.dst, [&](const auto& half) {
           return !half.is_reg() || ir_.uses[half.id].writes == 1;
         });
}

/// Two values that are each written once can be placed side by side.
bool Copies::is_packing(const ptx::Instruction& instruction) const {
  const auto is_fixed = [&](const ptx::Operand& operand) {
    return operand.is_reg() && !constant_[operand.id] && ir_.uses[operand.id].writes == 1;
  };
  return instruction.opcode == Opcode::mov && instruction.src.size() == 2 &&
         ptx::bits_of(instruction.type()) == 64 && is_fixed(instruction.dst[0]) &&
         std::ranges::all_of(instruction.src, is_fixed);
}

/// Whether a variable is still read after the value that is copied into it has been put to use.
bool Copies::overlaps_old_value(const ptx::Instruction& copy) const {
  const ptx::Instruction* producer = ir_.uses[copy.src[0].id].writer;
  bool is_in_use = false;
  if (producer >= &copy) return false;
  for (const ptx::Instruction& other :
       std::span(producer + 1, std::min(&copy - producer - 1, kMostLookedAt))) {
    is_in_use |= reads(other, copy.src[0].id);
    if (is_in_use && reads(other, copy.dst[0].id)) return true;
  }
  return false;
}

/// Merges a read of the thread's position with an earlier read of it.
bool Copies::rereads_special(const ptx::Instruction& instruction) {
  const bool is_position = instruction.reads(ptx::Special::tid) ||
                           instruction.reads(ptx::Special::ctaid) ||
                           instruction.reads(ptx::Special::laneid);
  if (!is_position || instruction.opcode != Opcode::mov ||
      ir_.uses[instruction.dst[0].id].writes != 1)
    return false;
  const ptx::Instruction*& earlier =
      special_reads_[{instruction.src[0].id, instruction.src[0].value}];
  if (earlier == nullptr || !ir_.dominates(ir_.block_of(*earlier), ir_.block_of(instruction)) ||
      root(earlier->dst[0].id) != earlier->dst[0].id) {
    earlier = &instruction;
    return false;
  }
  merged_into_[instruction.dst[0].id] = earlier->dst[0].id;
  return true;
}

bool Copies::reuses_results(const ptx::Instruction& instruction) {
  const auto found = ir_.repeats.find(&instruction);
  if (found == ir_.repeats.end() || is_free(*found->second)) return false;
  for (const auto [again, first] : std::views::zip(instruction.dst, found->second->dst))
    merged_into_[root(again.id)] = root(first.id);
  return true;
}

void Copies::consider(const ptx::Instruction& instruction) {
  if (instruction.guard.is_reg() || instruction.dst.empty()) return;
  auto is_free = free_[&instruction - ir_.kernel.instructions.data()];
  if (makes_constant(instruction)) {
    instruction.for_each_write([&](Reg reg) { constant_[reg] = true; });
    is_free = true;
    return;
  }
  if (rereads_special(instruction) || reuses_results(instruction)) {
    is_free = true;
    return;
  }
  if (is_packing(instruction)) {
    merged_into_[root(instruction.dst[0].id)] = root(instruction.src[0].id);
    upper_half_[instruction.dst[0].id] = instruction.src[1].id;
    is_free = true;
    return;
  }
  if (is_unpacking(instruction)) {
    instruction.for_each_write(
        [&](Reg reg) { merged_into_[root(reg)] = root(instruction.src[0].id); });
    is_free = true;
    return;
  }
  const ptx::Operand* source = copied_operand(instruction);
  if (source == nullptr || !source->is_reg() || constant_[source->id]) return;
  const Reg from = root(source->id);
  const Reg to = root(instruction.dst[0].id);
  const ptx::RegisterUse& use = ir_.uses[source->id];
  if (ir_.uses[instruction.dst[0].id].writes == 1) {
    merged_into_[to] = from;
    upper_half_[instruction.dst[0].id] = upper_half_[source->id];
    is_free = true;
  } else if (instruction.opcode == Opcode::mov && use.writes == 1 && !upper_half(*source) &&
             (use.reads == 1 || use.writer->opcode != Opcode::mov) &&
             (from == to || ir_.uses[from].writes == 1) && !overlaps_old_value(instruction)) {
    // The copy into a loop's or a join's variable: its producer writes there instead.
    merged_into_[from] = to;
    is_free = true;
  }
}

}  // namespace warpsim::lower
