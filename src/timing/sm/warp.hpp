#pragma once

#include "lower/cursor.hpp"
#include "timing/message.hpp"
#include "timing/sm/resident_kernel.hpp"
#include "timing/sm/warp_scheduler.hpp"

namespace warpsim::timing {

class SubCore;

/// A warp's place in an SM. It outlives its occupants, as do its scoreboards, which may still be
/// counting an earlier one's stores.
struct alignas(64) Warp {
  const lower::Op* op = nullptr;  ///< The next to issue.
  const lower::Op* region_end = nullptr;
  /// Every cycle before this one has been put down to an issue or a stall.
  Cycle accounted = 0;
  /// The scoreboards with results whose time is not known yet, and those of them that `op` needs.
  lower::ScoreboardMask unresolved = 0, awaited = 0;
  uint32_t code_line = 0;
  uint16_t slot = 0;  ///< In the SM.
  uint8_t index = 0;  ///< In the sub-core.
  uint8_t active_lanes = 0;
  SubCore* core = nullptr;
  ResidentKernel* kernel = nullptr;

  lower::ScoreboardMask also_awaits = 0;  ///< Groups of copies that must finish before `op`.

  uint16_t block = 0;  ///< Its block's place in the SM.
  uint8_t index_in_block = 0;
  uint8_t copy_group = 0;
  Cycle started = 0;
  lower::Cursor cursor;

  struct Scoreboard {
    Cycle ready : 48;
    int64_t outstanding : 16;
  };
  std::array<Scoreboard, lower::kScoreboards> scoreboards{};

  WarpMask bit() const { return WarpMask{1} << index; }

  /// Counts one more result of unknown time, to be ended by SubCore::resolve.
  void expect(int scoreboard) {
    ++scoreboards[scoreboard].outstanding;
    unresolved |= lower::ScoreboardMask{1} << scoreboard;
  }
};

/// Names a scoreboard of one of an SM's warps.
struct Ticket {
  uint16_t slot;
  uint8_t scoreboard;
  uint8_t kernel = 0;  ///< Only for the load/store unit.
};

}  // namespace warpsim::timing
