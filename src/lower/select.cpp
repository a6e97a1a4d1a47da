// Chooses machine instructions for each PTX instruction.

#include "lower/selector.hpp"
#include "trace/items.hpp"

namespace warpsim::lower {

using ptx::Opcode;

Regs Selector::holders(std::span<const ptx::Operand> operands) const {
  Regs regs;
  for (const ptx::Operand& operand : operands) {
    if (const std::optional<Reg> reg = copies_.holder(operand)) regs.push_back(*reg);
    if (const std::optional<Reg> reg = copies_.upper_half(operand)) regs.push_back(*reg);
  }
  return regs;
}

Instruction& Selector::emit(std::string_view mnemonic, Regs writes, Regs reads) {
  if (const std::optional<Reg> guard = copies_.holder(source_->guard)) reads.push_back(*guard);
  return region_.code.emplace_back(
      ir_.make(mnemonic, source_, std::move(writes), std::move(reads)));
}

Instruction& Selector::emit_action(std::string_view mnemonic, Action action, Regs writes,
                                   Regs reads) {
  Instruction& instruction = emit(mnemonic, std::move(writes), std::move(reads));
  instruction.op.action = action;
  if (trace::items_of(*source_) > 0) instruction.op.item = item();
  return instruction;
}

Reg Selector::prepare(std::string_view code, const ptx::Operand& operand) {
  const std::pair key(operand.id, code);
  const bool is_fixed = operand.is_reg() && ir_.uses[operand.id].writes == 1;
  const uint32_t block = ir_.block_of(*source_);
  if (is_fixed && prepared_.contains(key) && ir_.dominates(prepared_[key].first, block))
    return prepared_[key].second;
  Regs chain = holders({&operand, 1});
  for (const std::string_view step : steps_of(code, ir_.profile))
    chain = emit(step.substr(step.starts_with('~') ? 1 : 0), {ir_.add_register(1)}, chain).writes;
  if (is_fixed) prepared_[key] = {block, chain[0]};
  return chain[0];
}

void Selector::emit_recipe(const Recipe& recipe, std::span<const ptx::Operand> operands) {
  const Regs inputs = holders(operands);
  Regs chain = inputs;
  const bool indexes = recipe.code == "IMAD.WIDE" && operands.size() == 3;
  std::ranges::copy(indexes ? materialise_array(operands[1], operands[2]) : materialise(operands),
                    std::back_inserter(chain));
  if (!recipe.preparation.empty()) chain.push_back(prepare(recipe.preparation, operands.back()));

  const std::vector<std::string_view> steps = steps_of(recipe.code, ir_.profile);
  Regs beside;
  for (size_t i = 0; i < steps.size(); ++i) {
    const bool is_last = i + 1 == steps.size() && recipe.slow_code.empty();
    if (steps[i].starts_with('~')) {
      beside.push_back(emit(steps[i].substr(1), {ir_.add_register(0)}, inputs).writes[0]);
      continue;
    }
    if (is_last) chain.insert(chain.end(), beside.begin(), beside.end());
    const bool is_guarded = steps[i].starts_with('@');
    const int words = steps[i].ends_with("SETP") ? 0 : steps[i].starts_with('D') ? 2 : 1;
    Instruction& step = emit(steps[i].substr(is_guarded ? 1 : 0),
                             is_last ? results() : Regs{ir_.add_register(words)}, chain);
    step.follows_test = is_guarded;
    chain = step.writes;
    if (!inputs.empty()) chain.push_back(inputs.back());
  }
  if (recipe.slow_code.empty()) return;
  chain.insert(chain.end(), beside.begin(), beside.end());
  const bool may_split = std::ranges::any_of(inputs, [&](Reg reg) { return ir_.varies[reg]; });
  if (may_split) emit("BSSY");
  emit_action("BRA", Action::slow_path, results(), chain).slow_code = recipe.slow_code;
  if (may_split) emit("BSYNC");
  // ptxas keeps no literal across the call.
  literals_.clear();
  uniform_literal_.reset();
}

void Selector::select_arithmetic() {
  const ptx::Instruction& instruction = *source_;
  if (instruction.reads_clock()) {
    emit_action("CS2R", Action::read_clock, results());
  } else if (instruction.opcode == Opcode::mov &&
             instruction.src.size() != instruction.dst.size() &&
             ptx::bits_of(instruction.type()) == 32) {
    emit("PRMT", results(), sources());
  } else if (!fuse() && !pair_zero()) {
    emit_recipe(recipe_for(instruction, ir_), instruction.src);
  }
  // A pointer that a loop steps is copied, so that the step need not wait for its one load to
  // read it.
  const bool steps_pointer = instruction.opcode == Opcode::add && ir_.is_wide(instruction) &&
                             copies_.accesses_through(instruction.dst[0]) == 1 &&
                             instruction.src[1].is_literal() && results() == sources();
  if (steps_pointer && ir_.profile.architecture >= 70) {
    for (int half = 0; half < 2; ++half) emit("MOV", {}, results());
  }
}

/// For the P100 alone, ptxas puts a fence before each barrier. It goes through the L1, which on
/// that chip is the texture unit. Returns what the barrier has to wait for.
Reg Selector::emit_block_fence() {
  Instruction& fence = emit_action("MEMBAR.CTA", Action::load, {ir_.add_register(0)});
  fence.op.item = kNoItem;
  fence.op.flags.uses_texture_unit = true;
  return fence.writes[0];
}

void Selector::select_control() {
  const ptx::Instruction& instruction = *source_;
  switch (instruction.opcode) {
    case Opcode::bar:
      if (instruction.has("warp")) {
        emit("WARPSYNC", {}, sources());
      } else {
        Regs operands = sources();
        if (ir_.profile.architecture == 60) operands.push_back(emit_block_fence());
        emit_action("BAR", Action::barrier, results(), operands).op.detail =
            instruction.has("arrive") ? 0 : 1;
      }
      return;
    case Opcode::cluster_barrier: return select_cluster_barrier();
    case Opcode::nanosleep: emit_action("NANOSLEEP", Action::sleep, {}, sources()); return;
    case Opcode::bra: emit("BRA"); break;
    case Opcode::brx: {
      // The table of targets is in the constant bank.
      Regs target = sources();
      for (const std::string_view step : {"SHL", "LDC", "SHF"})
        target = emit(step, {ir_.add_register(1)}, target).writes;
      emit("BRX", {}, target);
      break;
    }
    case Opcode::call: emit("CALL", {}, sources()); break;
    case Opcode::ret: emit("RET", {}, sources()); break;
    default: emit("EXIT");
  }
  region_.code.back().is_jump = instruction.is_jump();
}

void Selector::select(const ptx::Instruction& instruction) {
  source_ = &instruction;
  if (!widened_.empty()) {
    for (const Reg reg : results()) widened_.erase(reg);
  }
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::wgmma) {
    select_warpgroup();
  } else if (ptx::is_bulk(opcode)) {
    select_bulk_copy();
  } else if (opcode >= Opcode::bar) {
    select_control();
  } else if (opcode == Opcode::mma || opcode == Opcode::wmma) {
    instruction.accesses_memory() ? select_tile_transfer() : select_matrix_product();
  } else if (opcode >= Opcode::ld && opcode != Opcode::vote && opcode != Opcode::activemask &&
             opcode != Opcode::elect && !instruction.has("pending_count")) {
    select_memory();
  } else {
    select_arithmetic();
  }
}

void select_instructions(Ir& ir) {
  const Copies copies(ir);
  Parameters parameters(ir, copies);
  Preparations prepared;
  for (uint32_t block = 0; block < ir.kernel.blocks.size(); ++block) {
    IrRegion& region = ir.regions.emplace_back();
    region.rule.members.push_back({block});
    if (block == 0) {
      // Every kernel loads its stack pointer and, from Ampere on, its memory descriptor.
      const ptx::Instruction* first = ir.kernel.instructions.data();
      region.code.push_back(ir.make("MOV", first));
      if (ir.profile.architecture >= 80) region.code.push_back(ir.make("ULDC", first));
      // On Volta, it starts with a shuffle that no lane runs.
      if (ir.profile.architecture == 70) region.code.push_back(ir.make("NOP", first));
    }
    Selector selector(ir, copies, region, parameters, prepared);
    for (const ptx::Instruction& instruction : ir.kernel.instructions_of(ir.kernel.blocks[block])) {
      const size_t start = region.code.size();
      if (!copies.is_free(instruction)) selector.select(instruction);
      parameters.load_for(instruction, region.code, start);
      if (instruction.has_slow_path()) parameters.forget();
      region.rule.members[0].items += trace::items_of(instruction);
      region.rule.members[0].ptx_instructions += instruction.synthetic ? 0 : 1;
    }
  }
  ir.index_regions();
}

}  // namespace warpsim::lower
