#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/liveness.hpp"
#include "ptx/instruction.hpp"

namespace warpsim::ptx {

constexpr uint32_t kNone = ~uint32_t{0};

/// Instructions that a warp always runs from first to last. Besides jumps, a block ends at a
/// barrier or a clock read, and begins at a draw from a work queue: warps pause only between
/// blocks.
struct Block {
  uint32_t first = 0;
  uint32_t count = 0;
  /// Within its function, so a call leads to the instruction after it.
  std::vector<uint32_t> successors, predecessors;
  uint32_t function = 0;
  uint32_t loop = kNone;  ///< The innermost loop that holds it.

  uint32_t last() const { return first + count - 1; }
};

/// The blocks from `header` to `last`.
struct Loop {
  uint32_t header = 0;
  uint32_t last = 0;
  uint32_t parent = kNone;
  bool polls = false;  ///< Leaving it may depend on another warp.

  bool holds(uint32_t block) const { return block >= header && block <= last; }
};

/// Instructions with their control-flow graph.
struct Code {
  std::vector<Type> registers;
  std::vector<Instruction> instructions;
  /// Where each function starts, callers before callees.
  std::vector<uint32_t> function_starts{0};
  /// Instructions that follow `.pragma "nounroll"`.
  std::vector<uint32_t> not_unrolled;

  /// Reachable blocks, ordered so that only a loop's back edges lead backwards and each loop is
  /// contiguous. Traces name blocks by their position here.
  std::vector<Block> blocks;
  std::vector<Loop> loops;         ///< Outer ones first.
  std::vector<uint32_t> block_of;  ///< By instruction; kNone if it cannot be reached.

  std::span<const Instruction> instructions_of(const Block& block) const {
    return {instructions.data() + block.first, block.count};
  }
  std::span<Instruction> instructions_of(const Block& block) {
    return {instructions.data() + block.first, block.count};
  }
  uint32_t add_register(Type type) {
    registers.push_back(type);
    return static_cast<uint32_t>(registers.size() - 1);
  }
};

/// Fills in blocks, loops and block_of.
void build_control_flow(Code& code);

/// Positions count instructions in block order.
Liveness analyse_liveness(const Code& code);

/// How often each register is written and read.
struct RegisterUse {
  uint32_t writes = 0, reads = 0;
  const Instruction* writer = nullptr;  ///< The last one.

  const Instruction* only_writer() const { return writes == 1 ? writer : nullptr; }
};
std::vector<RegisterUse> count_uses(const Code& code);

/// The value of an integer literal, or of a register that only ever receives one.
std::optional<int64_t> constant_value(const Operand& operand, const std::vector<RegisterUse>& uses);

}  // namespace warpsim::ptx
