// Chooses machine instructions for atomics. Some become loops, and some serve a whole warp at once.

#include "lower/selector.hpp"

namespace warpsim::lower {

using ptx::Space;

/// Shared memory adds only 32-bit integers. Anything else is read, changed and swapped in. This is
/// the round in which the last lanes succeed; the cursor adds the rounds before it.
void Selector::select_compare_and_swap_loop(int bytes) {
  const ptx::Type type = source_->type();
  const auto temporary = [&] { return Regs{ir_.add_register((bytes + 3) / 4)}; };
  const Regs address = holders(std::span(source_->src).first(1));
  emit("BSSY");
  Instruction& load = emit_access("LDS", Action::load, bytes, temporary(), address);
  load.op.item = kNoItem;
  Regs operands = sources();
  operands.push_back(load.writes[0]);
  const std::string_view update = type == ptx::Type::f64 ? "DADD"
                                  : ptx::is_float(type)  ? "FADD"
                                                         : "IADD";
  operands.back() = emit(update, temporary(), operands).writes[0];
  const Regs old = results().empty() ? temporary() : results();
  Instruction& swap = emit_access("ATOMS", Action::atomic, bytes, old, operands);
  swap.op.flags.is_swap = true;
  swap.op.detail = std::ranges::none_of(address, [&](Reg reg) { return ir_.varies[reg]; }) ? 1 : 0;
  swap.op.flags.merges_lanes = true;
  Regs swapped = old;
  for (int word = 0; word < (bytes + 3) / 4; ++word)
    swapped = emit("ISETP", {ir_.add_register(0)}, swapped).writes;
  emit("BRA", {}, swapped);
  emit("BSYNC");
}

/// Picks the lane that acts for the warp, and combines all lanes' operands for it. A block's
/// atomics share both where they can.
Regs Selector::elect_lane() {
  const auto step = [&](std::string_view mnemonic, const Regs& reads) {
    return emit(mnemonic, {ir_.add_register(1)}, reads).writes[0];
  };
  if (!election_) {
    const Reg active = step("VOTE", {});
    election_ = {active, step("ISETP", {step("FLO", {active}), step("S2R", {})})};
  }
  const auto [active, is_leader] = *election_;
  const ptx::Operand& operand = source_->src[1];
  if (operand.is_reg() && ir_.uses[operand.id].writes > 1)
    return {is_leader, combine_operands(active)};
  const std::tuple key(source_->mnemonic, operand.id, operand.value);
  if (!combined_.contains(key)) combined_[key] = combine_operands(active);
  return {is_leader, combined_[key]};
}

Reg Selector::combine_operands(Reg active) {
  const auto step = [&](std::string_view mnemonic, const Regs& reads) {
    return emit(mnemonic, {ir_.add_register(1)}, reads).writes[0];
  };
  Regs value = holders(std::span(source_->src).subspan(1));
  if (value.empty()) return step("POPC", {active});
  if (!ir_.varies[value[0]]) return step("IMAD", {step("POPC", {active}), value[0]});
  // Without REDUX, it takes five rounds of shuffles.
  const bool has_redux = ir_.profile.architecture >= 80;
  for (int round = 0; round < (has_redux ? 1 : 5); ++round) {
    Instruction& exchange =
        emit_access(has_redux ? "REDUX" : "SHFL", Action::shuffle, 4, {ir_.add_register(1)}, value);
    exchange.op.item = kNoItem;
    value = {step("IADD", {exchange.writes[0], value[0]})};
  }
  return value[0];
}

/// Each lane adds the operands of the lanes below it to the leader's result.
void Selector::share_result(Reg total) {
  Regs rank;
  for (const std::string_view step : {"S2R", "LOP3", "POPC"})
    rank = emit(step, {ir_.add_register(1)}, rank).writes;
  Instruction& broadcast = emit_access("SHFL", Action::shuffle, 4, {ir_.add_register(1)}, {total});
  broadcast.op.item = kNoItem;
  emit("IADD", results(), {broadcast.writes[0], rank[0]});
}

void Selector::select_atomic() {
  const ptx::Instruction& atomic = *source_;
  const int bytes = ptx::bytes_of(atomic.type()) * atomic.vector_size();
  const bool is_shared = atomic.space == Space::shared;
  const bool is_integer = !ptx::is_float(atomic.type());
  if (is_shared && (!is_integer || bytes == 8) && !atomic.has_any({"cas", "exch"}))
    return select_compare_and_swap_loop(bytes);

  bool returns = false;
  atomic.for_each_write([&](Reg reg) { returns |= ir_.uses[reg].reads > 0; });
  const bool can_merge = is_integer && !atomic.has_any({"cas", "exch", "inc", "dec"});
  const bool has_one_address = !atomic.src[0].is_reg() || !ir_.varies[atomic.src[0].id];
  const bool counts = ir_.profile.architecture >= 80 && !returns &&
                      ptx::constant_value(atomic.src[1], ir_.uses) == 1;
  const bool aggregates = can_merge && has_one_address && bytes == 4 && !(is_shared && counts) &&
                          (!returns || atomic.has("add"));

  Regs reads = sources();
  std::ranges::copy(aggregates ? elect_lane() : materialise(std::span(atomic.src).subspan(1)),
                    std::back_inserter(reads));
  const Regs old = !returns ? Regs{} : aggregates ? Regs{ir_.add_register(1)} : results();
  const std::string_view mnemonic = is_shared                       ? "ATOMS"
                                    : atomic.space != Space::global ? "ATOM"
                                    : returns                       ? "ATOMG"
                                                                    : "RED";
  AccessFlags& flags =
      emit_access(mnemonic, returns ? Action::atomic : Action::reduction, bytes, old, reads)
          .op.flags;
  flags.merges_lanes = can_merge && (is_shared ? counts || aggregates : has_one_address);
  flags.adds_floats = !is_integer;
  if (aggregates && returns) share_result(old[0]);
}

}  // namespace warpsim::lower
