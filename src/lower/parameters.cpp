#include "lower/parameters.hpp"

namespace warpsim::lower {

using ptx::Opcode;

const ptx::Instruction& source_of(const ptx::Operand& constant, const Ir& ir) {
  const ptx::Instruction* writer = ir.uses[constant.id].writer;
  while (writer->opcode != Opcode::ld && !writer->src.empty() && writer->src[0].is_reg())
    writer = ir.uses[writer->src[0].id].writer;
  return *writer;
}

const ptx::Operand* literal_of(const ptx::Operand& constant, const Ir& ir) {
  if (!constant.is_reg()) return constant.is_literal() ? &constant : nullptr;
  const ptx::Instruction& source = source_of(constant, ir);
  return source.opcode == Opcode::mov && source.src[0].is_literal() ? source.src.data() : nullptr;
}

Parameters::Parameters(Ir& ir, const Copies& copies)
    : ir_(ir), copies_(copies), is_shared_address_(ir.kernel.registers.size()) {
  for (auto user = ir.kernel.instructions.rbegin(); user != ir.kernel.instructions.rend(); ++user) {
    const bool accesses = user->accesses_memory() && user->space == ptx::Space::shared;
    const bool offsets =
        user->opcode == Opcode::add && user->dst[0].is_reg() && is_shared_address_[user->dst[0].id];
    if ((accesses || offsets) && user->src[0].is_reg()) is_shared_address_[user->src[0].id] = true;
  }
}

Parameters::Place Parameters::place_of(const ptx::Operand& constant) const {
  const ptx::Instruction& source = source_of(constant, ir_);
  if (source.src.empty()) return {};
  const ptx::Operand& address = source.src[0];
  return {address.kind, address.id, address.value};
}

/// A value is kept into a loop only if that is an innermost one, which hoisting sees to.
bool Parameters::reaches(const Load& load, const ptx::Instruction& user) const {
  const uint32_t block = ir_.block_of(user);
  return ir_.dominates(load.block, block) &&
         ir_.kernel.blocks[block].loop == ir_.kernel.blocks[load.block].loop;
}

/// Linking has turned shared variables into numbers, which PTX adds from a register.
bool Parameters::needs_shared_base(const ptx::Instruction& instruction) const {
  if (instruction.accesses_memory())
    return instruction.space == ptx::Space::shared && !copies_.holder(instruction.src[0]);
  const bool is_mad = instruction.opcode == Opcode::mad;
  return (is_mad || instruction.opcode == Opcode::add) && instruction.dst[0].is_reg() &&
         is_shared_address_[instruction.dst[0].id] &&
         std::ranges::any_of(std::span(instruction.src).subspan(is_mad ? 2 : 0),
                             [&](const ptx::Operand& operand) {
                               return operand.is_reg() && ptx::constant_value(operand, ir_.uses);
                             });
}

Instruction Parameters::make(std::string_view mnemonic, const ptx::Instruction& user,
                             Regs writes) const {
  Instruction load = ir_.make(mnemonic, &user, std::move(writes));
  load.loads_parameter = true;
  return load;
}

void Parameters::load_for(const ptx::Instruction& user, Instructions& code, size_t position) {
  if (ir_.profile.architecture < 90) return;
  const auto insert = [&](std::string_view mnemonic) {
    code.insert(code.begin() + static_cast<ptrdiff_t>(position++), make(mnemonic, user));
  };
  // Shared addresses include the block's place in its cluster.
  if (needs_shared_base(user) && !ir_.dominates(shared_base_, ir_.block_of(user))) {
    for (const std::string_view step : {"S2UR", "UMOV", "ULEA"}) insert(step);
    shared_base_ = ir_.block_of(user);
  }
  if (copies_.is_free(user)) return;
  for (const ptx::Operand& operand : user.src) {
    if (!operand.is_reg() || copies_.holder(operand) || literal_of(operand, ir_) != nullptr)
      continue;
    Load& load = latest_[place_of(operand)];
    if (reaches(load, user)) continue;
    insert("ULDC");
    load = {ir_.block_of(user)};
  }
}

Reg Parameters::load_pointer(const ptx::Operand& pointer, const ptx::Instruction& user,
                             Instructions& code) {
  Load& load = latest_[place_of(pointer)];
  if (load.reg == ptx::kNone || !reaches(load, user)) {
    load = {ir_.block_of(user), ir_.add_register(2)};
    code.push_back(make("LDC.64", user, {load.reg}));
  }
  return load.reg;
}

}  // namespace warpsim::lower
