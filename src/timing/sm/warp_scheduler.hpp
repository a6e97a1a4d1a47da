#pragma once

#include <cstdint>

#include "base/registry.hpp"
#include "config/profile.hpp"

namespace warpsim::timing {

/// One bit per warp of a sub-core.
using WarpMask = uint32_t;

/// Chooses which of a sub-core's warps issues. Warps are numbered from 0 to 31, and a number is
/// used again once its warp has finished.
class WarpScheduler {
 public:
  virtual ~WarpScheduler() = default;

  /// `warp` has just started, so it is the youngest.
  virtual void on_start(int /*warp*/) {}

  /// Returns one of `eligible`, which has a bit for each warp that can issue in this cycle and is
  /// never empty. That warp then issues.
  virtual int pick(WarpMask eligible) = 0;
};

using WarpSchedulers = Registry<WarpScheduler, const config::Profile&>;

}  // namespace warpsim::timing
