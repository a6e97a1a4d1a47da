#pragma once

#include <cstdint>

#include "base/registry.hpp"
#include "config/profile.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// One bit per warp of a sub-core.
using WarpMask = uint32_t;

/// Chooses which of a sub-core's warps issues. Warps are numbered from 0 to 31, and a number is
/// used again once its warp has finished.
class WarpScheduler : public Policy {
 public:
  static constexpr int kNoWarp = -1;

  /// `warp` has just started, so it is the youngest.
  virtual void on_start(int /*warp*/) {}
  virtual void on_finish(int /*warp*/) {}

  /// Returns one of `eligible`, which has a bit for each warp that can issue in this cycle and is
  /// never empty. That warp then issues. After kNoWarp none does, and the next cycle asks again.
  virtual int pick(WarpMask eligible) = 0;

  virtual bool watches_l1() const { return false; }
};

/// One that also hears what the SM's L1 does with its warps' loads.
class CacheAwareScheduler : public WarpScheduler {
 public:
  /// A load of `warp` did not find `line`.
  virtual void on_miss(int warp, Line line) = 0;
  /// `line`, which a miss of `warp` brought in, has been evicted.
  virtual void on_eviction(int warp, Line line) = 0;

  bool watches_l1() const final { return true; }
};

using WarpSchedulers = Registry<WarpScheduler, const config::Profile&>;

}  // namespace warpsim::timing
