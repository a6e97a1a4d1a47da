#pragma once

#include <cstdint>
#include <span>

#include "base/registry.hpp"

namespace warpsim::timing {

/// Chooses the SM for each block.
class BlockPlacement : public Policy {
 public:
  /// `room` says how many more blocks of this kernel fit on each SM. Returns one that has room;
  /// there is at least one.
  virtual size_t pick(std::span<const int16_t> room) = 0;
};

using BlockPlacements = Registry<BlockPlacement>;

}  // namespace warpsim::timing
