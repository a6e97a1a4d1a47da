#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/bits.hpp"
#include "ptx/kernel.hpp"

namespace warpsim::exec {

struct Warp;
struct Op;

/// Where 32 lanes of a value lie: a byte offset into the warp's registers or, with kConstantSlot
/// set, into the launch's constants. Values of up to 32 bits take a word per lane, wider ones two,
/// and a predicate is one LaneMask.
using Slot = uint32_t;
constexpr Slot kConstantSlot = Slot{1} << 31;

enum class Width : uint8_t { predicate, word, wide };

constexpr uint32_t slot_bytes(Width width) {
  return width == Width::predicate ? sizeof(LaneMask) : kWarpSize * (width == Width::word ? 4 : 8);
}

using Handler = void (*)(const Op&, Warp&);

/// One step over all active lanes. Most PTX instructions decode to one; rare modifiers add more.
struct Op {
  Handler run;
  Slot result;
  std::array<Slot, 4> sources;
  uint32_t argument;  ///< Its meaning depends on the handler.
};

/// A value that is the same in every lane of a launch.
struct Constant {
  enum class Kind : uint8_t { literal, parameter, variable, special };
  Kind kind;
  Width width;
  uint32_t id;    ///< The variable, the special register, or the parameter's type.
  int64_t value;  ///< The literal, the offset, or the axis.

  auto operator<=>(const Constant&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// An address operand of a memory instruction.
struct AccessSite {
  const ptx::Instruction* instruction;
  ptx::Space space;
  int64_t offset;
  uint32_t bytes;
  bool writes;
};

/// Lanes that wait at different places run in order of rank, and merge when ranks are equal.
struct Edge {
  uint32_t block = ptx::kNone;
  uint32_t rank = 0;
};

struct CodeBlock {
  enum class End : uint8_t { next, branch, indirect, exit, barrier, clock };
  /// What an indirect jump does when its operand equals `key`.
  struct Case {
    uint64_t key;
    Edge edge;
  };

  /// The ops before `resume_op` run on entry; the rest when a barrier or clock read completes.
  uint32_t first_op = 0, resume_op = 0, end_op = 0;
  uint32_t instructions = 0;
  uint32_t trace_words = 0;

  End end = End::next;
  Slot guard = 0;           ///< Lanes that it leaves out go to `next`.
  LaneMask guard_flip = 0;  ///< All lanes if the guard is negated.
  Edge next, taken;
  Slot selector = 0;
  std::vector<Case> cases;

  bool takes_turn = false;  ///< Other warps may go first here.
  bool needs_converged_warp = false;
  /// For the header of a polling loop: the rank of its back edges, and the registers that one
  /// iteration passes to the next.
  uint32_t poll_rank = ptx::kNone;
  std::vector<std::pair<Slot, Width>> carried;
};

/// A base for the operands of instructions that have too many for an Op.
struct LargeOp {};

/// A kernel, decoded once for all of its launches.
struct Program {
  static Program decode(std::shared_ptr<const ptx::Kernel> kernel);

  std::shared_ptr<const ptx::Kernel> kernel;
  std::vector<CodeBlock> blocks;
  Edge entry;
  std::vector<Op> ops;
  std::vector<Constant> constants;  ///< Each in a wide slot.
  std::vector<AccessSite> sites;
  std::vector<std::shared_ptr<const LargeOp>> large_ops;
  uint32_t register_bytes = 0;
};

}  // namespace warpsim::exec
