#pragma once

#include <optional>

#include "ptx/instruction.hpp"

namespace warpsim::ptx {

/// The operands of an instruction for the copy engine, as places among its sources.
struct BulkCopy {
  enum class Direction : uint8_t { load, store, to_peer, prefetch, prefetch_map };

  Direction direction = Direction::load;
  int rank = 0;  ///< Of its tensor; 0 for a plain copy.
  /// The other side: global memory, a peer's shared memory, or a tensor map and then coordinates.
  size_t far = 0;
  std::optional<size_t> near, size, barrier, offsets, receivers;
};

/// Returns nothing for a form that sm_90a lacks.
std::optional<BulkCopy> bulk_copy(const Instruction& instruction);

}  // namespace warpsim::ptx
