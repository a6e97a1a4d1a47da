#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "base/bits.hpp"
#include "lower/machine.hpp"
#include "timing/message.hpp"
#include "timing/sm/warp_scheduler.hpp"

namespace warpsim::timing {

/// When each of a sub-core's pipelines is free, and which warps need it for their next instruction.
class Pipelines {
 public:
  void want(lower::Unit unit, WarpMask warp) { wants_[index(unit)] |= warp; }
  void unwant(lower::Unit unit, WarpMask warp) { wants_[index(unit)] &= ~warp; }
  WarpMask wanting(lower::Unit unit) const { return wants_[index(unit)]; }

  Cycle free_at(lower::Unit unit) const {
    return static_cast<Cycle>(static_cast<uint64_t>(free_[index(unit)]) / lower::kSlotsPerCycle);
  }

  void occupy(lower::Unit unit, int64_t slots, Cycle now) {
    int64_t& free = free_[index(unit)];
    free = std::max(free, now * lower::kSlotsPerCycle) + slots;
    busy_slots_[index(unit)] += slots;
    maybe_busy_ |= (free_at(unit) > now + 1 ? 1U : 0U) << index(unit);
  }

  void hold_until(lower::Unit unit, Cycle cycle) {
    free_[index(unit)] = std::max(free_[index(unit)], cycle * lower::kSlotsPerCycle);
    maybe_busy_ |= 1U << index(unit);
  }

  /// Keeps one pipeline from taking anything until it is opened again.
  void close(lower::Unit unit) {
    free_if_open_ = std::exchange(free_[index(unit)], kNever * lower::kSlotsPerCycle);
    maybe_busy_ |= 1U << index(unit);
  }
  void open(lower::Unit unit, Cycle now) {
    free_[index(unit)] = std::max(free_if_open_, now * lower::kSlotsPerCycle);
  }

  struct Hold {
    WarpMask warps = 0;    ///< Those whose pipeline is busy.
    Cycle until = kNever;  ///< When the first of them can go.
  };
  /// Which of `ready` cannot issue at `cycle`. Calls must not go back in time.
  Hold held_at(Cycle cycle, WarpMask ready) {
    Hold hold;
    for (const int unit : SetBits(maybe_busy_)) {
      const Cycle free = free_at(static_cast<lower::Unit>(unit));
      const WarpMask held = free > cycle ? ready & wants_[unit] : 0;
      hold = {hold.warps | held, std::min(hold.until, held != 0 ? free : kNever)};
      maybe_busy_ &= ~((free > cycle ? 0U : 1U) << unit);
    }
    return hold;
  }

  Cycle take_busy_cycles(lower::Unit unit) {
    return std::exchange(busy_slots_[index(unit)], 0) / lower::kSlotsPerCycle;
  }

 private:
  static size_t index(lower::Unit unit) { return std::to_underlying(unit); }

  uint32_t maybe_busy_ = 0;  ///< A bit per unit; the others are certainly free.
  int64_t free_if_open_ = 0;
  std::array<WarpMask, lower::kUnits> wants_{};
  std::array<int64_t, lower::kUnits> free_{}, busy_slots_{};
};

}  // namespace warpsim::timing
