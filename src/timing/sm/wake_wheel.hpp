#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "timing/sm/warp.hpp"

namespace warpsim::timing {

/// The warps that sleep until a known cycle. Adding one, and finding the next, take constant time
/// for the short sleeps that follow nearly every instruction.
class WakeWheel {
 public:
  /// `cycle` is not before `now`.
  void add(WarpMask warp, Cycle cycle, Cycle now) {
    if (cycle - now < kSlots) [[likely]] {
      slots_[cycle & (kSlots - 1)] |= warp;
      occupied_ |= uint64_t{1} << (cycle & (kSlots - 1));
    } else {
      distant_.emplace_back(cycle, warp);
      next_distant_ = std::min(next_distant_, cycle);
    }
  }

  /// Must be called in every cycle that next() names.
  WarpMask take(Cycle now) {
    WarpMask woken = std::exchange(slots_[now & (kSlots - 1)], 0);
    occupied_ &= ~(uint64_t{1} << (now & (kSlots - 1)));
    if (now >= next_distant_) [[unlikely]]
      woken |= take_distant(now);
    return woken;
  }

  /// The first cycle from `now` on in which a warp wakes.
  Cycle next(Cycle now) const {
    const uint64_t ahead = std::rotr(occupied_, static_cast<int>(now & (kSlots - 1)));
    return std::min(ahead != 0 ? now + std::countr_zero(ahead) : kNever, next_distant_);
  }

 private:
  static constexpr Cycle kSlots = 64;

  [[gnu::noinline]] WarpMask take_distant(Cycle now) {
    WarpMask woken = 0;
    next_distant_ = kNever;
    std::erase_if(distant_, [&](const std::pair<Cycle, WarpMask>& sleeper) {
      if (sleeper.first > now) next_distant_ = std::min(next_distant_, sleeper.first);
      if (sleeper.first <= now) woken |= sleeper.second;
      return sleeper.first <= now;
    });
    return woken;
  }

  uint64_t occupied_ = 0;
  Cycle next_distant_ = kNever;
  std::array<WarpMask, kSlots> slots_{};
  std::vector<std::pair<Cycle, WarpMask>> distant_;
};

}  // namespace warpsim::timing
