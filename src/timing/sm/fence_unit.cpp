#include "timing/sm/fence_unit.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

/// Between the fences of one SM.
constexpr Cycle kFenceInterval = 8;

[[gnu::noinline]] Cycle FenceUnit::start(Warp& warp, Cycle now) {
  const config::Profile::L2& l2 = sm_.layout.profile.l2;
  sm_.load_store.l1.invalidate();
  const Cycle end = entry_.reserve(now, kFenceInterval) + l2.latency +
                    (sm_.port.is_idle() ? 0 : (l2.partitions - 1) * l2.far_latency);
  if (sm_.port.stores_answered() == sm_.port.stores_sent()) return end;
  waiting_.push_back({&warp, sm_.port.stores_sent(), end});
  return kNever;
}

[[gnu::noinline]] void FenceUnit::note_answer(Cycle now) {
  while (awaits_stores() && waiting_.front().stores <= sm_.port.stores_answered()) {
    const Fence fence = waiting_.front();
    waiting_.erase(waiting_.begin());
    fence.warp->core->resume(*fence.warp,
                             std::max(fence.earliest_end, now + sm_.layout.profile.l2.latency),
                             Counter::stall_fence_or_sleep);
  }
}

}  // namespace warpsim::timing
