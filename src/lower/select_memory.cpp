// Chooses machine instructions for everything that goes through the load/store unit.

#include <utility>

#include "lower/selector.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;
using ptx::Space;

/// The mnemonic for a generic, global, shared or local address.
std::string_view by_space(Space space, const std::array<std::string_view, 4>& mnemonics) {
  return mnemonics[std::to_underlying(space) % mnemonics.size()];
}

bool must_reach_l2(const ptx::Instruction& instruction) {
  return instruction.has_any({"volatile", "cg", "cv", "cluster", "gpu", "sys", "L1::no_allocate"});
}

}  // namespace

Instruction& Selector::emit_access(std::string_view mnemonic, Action action, int bytes, Regs writes,
                                   Regs reads) {
  if (source_->opcode == Opcode::st)
    std::ranges::copy(materialise(std::span(source_->src).subspan(1)), std::back_inserter(reads));
  Instruction& access = emit_action(mnemonic, action, std::move(writes), std::move(reads));
  access.op.bytes = bytes;
  access.op.flags.bypasses_l1 = must_reach_l2(*source_);
  access.op.flags.read_only = source_->has("nc");
  if (source_->space != Space::shared && action != Action::shuffle) {
    access.cost.latency = static_cast<int>(ir_.profile.l2.latency);
  }
  return access;
}

/// Arguments travel in registers on a card, and each costs a move.
void Selector::select_call_argument() {
  if (source_->opcode == Opcode::ld) {
    for (const Reg reg : results()) emit("MOV", {reg});
    return;
  }
  for (const ptx::Operand& value : std::span(source_->src).subspan(1))
    emit("MOV", {}, holders({&value, 1}));
}

void Selector::select_constant_load(int bytes) {
  const Regs address = sources();
  const bool is_uniform = ir_.profile.architecture >= 75 &&
                          std::ranges::none_of(address, [&](Reg reg) { return ir_.varies[reg]; });
  Instruction& load = emit_action("LDC", Action::load_constant, results(), address);
  load.op.bytes = bytes;
  if (!is_uniform) return;
  load.mnemonic = "ULDC";
  for (const ptx::Operand& result : source_->dst) {
    if (result.is_reg() && ir_.uses[result.id].writes == 1) ir_.register_words[result.id] = 0;
  }
}

/// A vector of bytes arrives in one register, from which each byte has to be picked.
void Selector::select_load(int bytes) {
  const bool is_packed = ptx::bits_of(source_->type()) == 8 && source_->vector_size() > 1;
  const Regs loaded = is_packed ? Regs{ir_.add_register(1)} : results();
  emit_access(by_space(source_->space, {"LD", "LDG", "LDS", "LDL"}), Action::load, bytes, loaded,
              sources());
  if (!is_packed) return;
  for (const Reg reg : results()) emit("PRMT", {reg}, loaded);
}

void Selector::select_async_copy() {
  const ptx::Instruction& copy = *source_;
  if (copy.has_any({"ca", "cg"})) {
    // Its second item has the global addresses.
    Instruction& access = emit_access("LDGSTS", Action::async_copy,
                                      static_cast<int>(copy.src[2].value), {}, sources());
    ++access.op.item;
    return;
  }
  if (!copy.has("wait_group")) emit_action("LDGDEPBAR", Action::commit_copies).op.item = kNoItem;
  if (copy.has("commit_group")) return;
  const int64_t allowed = copy.has("wait_group") ? copy.src[0].value : 0;
  Op& wait = emit_action("DEPBAR", Action::wait_copies).op;
  wait.item = kNoItem;
  wait.detail = std::clamp<int64_t>(allowed, 0, kCopyGroups - 2);
  if (copy.has("mbarrier")) emit_access("ATOMS", Action::reduction, 8, {}, sources());
}

void Selector::emit_fence(bool spans_gpu) {
  Instruction& fence = emit_action("MEMBAR", Action::fence);
  fence.op.item = kNoItem;
  fence.op.detail = spans_gpu ? 1 : 0;
}

void Selector::select_fence() {
  const ptx::Instruction& fence = *source_;
  if (fence.has("mbarrier_init")) return void(emit("NOP"));
  emit_fence(fence.space != Space::shared && !fence.has_any({"cta", "sync_restrict::shared::cta",
                                                             "sync_restrict::shared::cluster"}));
  if (fence.has("proxy")) emit("FENCE");
}

void Selector::select_memory() {
  const ptx::Instruction& instruction = *source_;
  const Space space = instruction.space;
  const int bytes = ptx::bytes_of(instruction.type()) * instruction.vector_size();
  if (space == Space::frame) return select_call_argument();
  if (space == Space::local && !ir_.local_words.empty()) return select_promoted_access();
  if (instruction.accesses_memory() && instruction.has_any({"release", "acq_rel"})) {
    const bool spans_gpu =
        instruction.has("cluster") || (!instruction.has("cta") && space != Space::shared);
    if (instruction.opcode != Opcode::mbarrier || instruction.has("cluster")) emit_fence(spans_gpu);
  }

  switch (instruction.opcode) {
    case Opcode::ld:
    case Opcode::ldu:
      if (space == Space::constant || space == Space::param) {
        select_constant_load(bytes);
      } else {
        select_load(bytes);
      }
      break;
    case Opcode::st:
      emit_access(by_space(space, {"ST", "STG", "STS", "STL"}), Action::store, bytes, {},
                  sources());
      break;
    case Opcode::atom:
    case Opcode::red: select_atomic(); break;
    case Opcode::st_async: emit_access("STAS", Action::store, bytes, {}, sources()); break;
    case Opcode::red_async: emit_access("REDAS", Action::reduction, bytes, {}, sources()); break;
    case Opcode::tensormap:
      emit_access(by_space(space, {"ST", "STG", "STS", "STL"}), Action::store, 4, {}, sources());
      break;
    case Opcode::mbarrier: {
      const bool tests = instruction.tests_mbarrier();
      const bool has_unit = ir_.profile.architecture >= 90;
      const Action action = tests               ? Action::load
                            : results().empty() ? Action::reduction
                                                : Action::atomic;
      AccessFlags& flags = emit_access(has_unit ? "SYNCS"
                                       : tests  ? "LDS"
                                                : "ATOMS",
                                       action, 8, results(), sources())
                               .op.flags;
      flags.merges_lanes = true;
      flags.is_memory_barrier = has_unit;
      break;
    }
    case Opcode::prefetch:
      emit_access("CCTL", Action::prefetch, 4, {}, sources()).op.flags.bypasses_l1 =
          !instruction.has("L1");
      break;
    case Opcode::tex:
    case Opcode::tld4:
    case Opcode::suld:
    case Opcode::sust: {
      // Only the first texel's address is traced, and its size is not known here.
      const bool stores = instruction.opcode == Opcode::sust;
      constexpr std::array kNames{"TEX", "TLD4", "SULD", "SUST"};
      const int index = static_cast<int>(instruction.opcode) - static_cast<int>(Opcode::tex);
      // Coordinates are gathered in neighbouring registers.
      const Regs coordinates = emit("MOV", {ir_.add_register(1)}, sources()).writes;
      AccessFlags& flags = emit_access(kNames[index], stores ? Action::store : Action::load,
                                       stores ? bytes : 1, results(), coordinates)
                               .op.flags;
      flags.uses_texture_unit = true;
      flags.read_only = instruction.opcode <= Opcode::tld4;
      break;
    }
    case Opcode::ldmatrix: emit_access("LDSM", Action::load, 16, results(), sources()); break;
    case Opcode::stmatrix: emit_access("STSM", Action::store, 16, {}, sources()); break;
    case Opcode::cp: select_async_copy(); break;
    case Opcode::membar:
    case Opcode::fence: select_fence(); break;
    case Opcode::shfl: emit_access("SHFL", Action::shuffle, 4, results(), sources()); break;
    case Opcode::match: emit_access("MATCH", Action::shuffle, 4, results(), sources()); break;
    case Opcode::redux: emit_access("REDUX", Action::shuffle, 4, results(), sources()); break;
    default: emit_access("MOVM", Action::shuffle, 4, results(), sources());
  }
}

}  // namespace warpsim::lower
