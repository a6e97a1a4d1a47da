#pragma once

#include <deque>

#include "timing/layout.hpp"
#include "timing/observe/cache_observers.hpp"

namespace warpsim::timing {

/// Finds one GPU's miss rates at all cache sizes, in the one pass that timing makes. To keep that
/// cheap it follows only some of the SMs, and some of the L2's slices.
class CurveRecorder {
 public:
  explicit CurveRecorder(const Layout& layout);

  /// Null for an SM that is not followed.
  L1Observer* l1(size_t sm) {
    return sm % kSmsPerFollowed == 0 ? &l1_[sm / kSmsPerFollowed] : nullptr;
  }
  L2Observer* l2(size_t slice) { return &l2_[slice]; }

  // These are for the engine's actions to call.
  void begin_launch(const std::vector<trace::Buffer>& buffers);
  stats::MissCurves end_launch();
  /// Works through the slices' logs.
  void catch_up();
  void flush();
  /// Data comes into the L2 by way of `partition`, without being timed.
  void preload(Line line, SectorMask sectors, uint32_t partition);

 private:
  static constexpr size_t kSmsPerFollowed = 8, kSlicesPerFollowed = 4;

  void apply(const L2Observer::Request& request, size_t slice);

  const Layout& layout_;
  std::vector<trace::Buffer> buffers_;
  std::deque<L1Observer> l1_;
  std::deque<L2Observer> l2_;
};

}  // namespace warpsim::timing
