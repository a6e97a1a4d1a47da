#pragma once

#include <memory>

#include "timing/component.hpp"
#include "timing/sm/register_file.hpp"
#include "timing/sm/wake_wheel.hpp"
#include "timing/sm/warp_scheduler.hpp"

namespace warpsim::timing {

class Sm;

/// One processing block of an SM: a warp scheduler with its register banks and pipelines.
///
/// When a warp issues, the sub-core works out at once when its next instruction will be ready, and
/// the warp sleeps until then. If that depends on memory, it sleeps until resolve() says so.
class SubCore {
 public:
  SubCore(Sm& sm, size_t index);

  Cycle next_event() const { return next_event_; }
  /// Issues what can issue. Call it at next_event().
  void step(Cycle now);

  /// Starts a warp whose cursor is at the beginning of its trace.
  void start(Warp& warp, Cycle now);
  /// Ends one outstanding result of a scoreboard, which can be used from `ready` on.
  void resolve(Warp& warp, int scoreboard, Cycle ready) {
    Warp::Scoreboard& entry = warp.scoreboards[scoreboard];
    entry.ready = std::max<Cycle>(entry.ready, ready);
    if (--entry.outstanding > 0) return;
    warp.unresolved &= ~(lower::ScoreboardMask{1} << scoreboard);
    if (warp.awaited != 0 && (warp.awaited & warp.unresolved) == 0) await_results(warp, warp.awaited);
  }
  void code_arrived(Warp& warp, Cycle ready);
  void leave_barrier(Warp& warp, Cycle ready);
  /// The load/store unit has taken one of this sub-core's instructions.
  void release_memory_slot(Cycle now);

  void collect(stats::Counters& total);

 private:
  bool is_free(lower::Unit unit, Cycle now) const {
    return unit_free_[static_cast<size_t>(unit)] < (now + 1) * lower::kSlotsPerCycle;
  }
  void account_ready_warps(Cycle now);
  void issue(Warp& warp, Cycle now);
  bool can_pair(const Warp& warp, Cycle now) const;
  /// Returns false if the warp has to wait for something other than its next instruction.
  bool perform(Warp& warp, const lower::Op& op, Cycle now);
  void load_constant(Warp& warp, const lower::Op& op, Cycle now);

  // The steps from one issue to the next. Each puts the cycles that it adds down to its own reason.
  void stall_until(Warp& warp, Cycle cycle, Counter reason) {
    const Cycle added = std::max<Cycle>(cycle - warp.accounted, 0);
    counters_[reason] += added;
    warp.accounted += added;
  }
  void move_on(Warp& warp, Cycle now);
  void enter_next_region(Warp& warp, Cycle now);
  void fetch(Warp& warp);
  void await_results(Warp& warp, lower::ScoreboardMask scoreboards);
  void sleep(Warp& warp, Cycle until);

  Cycle next_event_ = kNever;
  WarpMask ready_ = 0;
  WarpMask starved_ = 0;
  std::array<WarpMask, lower::kUnits> wants_{};    ///< By the unit that their next instruction needs.
  std::array<int64_t, lower::kUnits> unit_free_{};  ///< In kSlotsPerCycle.
  Cycle can_issue_ = 0;                             ///< As far as the register banks are concerned.
  RegisterFile registers_;
  const Warp* last_issued_ = nullptr;
  int64_t memory_slots_;

  /// The ready warps that the last step left behind, by why.
  struct Left {
    Cycle since = 0;
    int not_selected = 0, pipeline = 0, memory = 0, banks = 0;
  } left_;

  Sm& sm_;
  const config::Profile& profile_;
  stats::Counters& counters_;
  size_t index_;
  std::unique_ptr<WarpScheduler> scheduler_;
  std::array<int64_t, lower::kUnits> busy_{};
  std::array<Warp*, 64> warps_{};
  WakeWheel wheel_;
};

}  // namespace warpsim::timing
