#pragma once

#include <memory>

#include "base/prefetch.hpp"
#include "timing/component.hpp"
#include "timing/observe/warp_chart.hpp"
#include "timing/sm/pipelines.hpp"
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
  /// It keeps `next_event` up to date.
  SubCore(Sm& sm, size_t index, Cycle& next_event);

  void prepare() const { prefetch(scheduler_.get(), 3 * kHostLineBytes); }
  /// Issues what can issue. Call it at its next event.
  void step(Cycle now);

  /// Starts a warp whose cursor is at the beginning of its trace.
  void start(Warp& warp, Cycle now);
  /// Ends one outstanding result of a scoreboard, which can be used from `ready` on.
  void resolve(Warp& warp, int scoreboard, Cycle ready) {
    Warp::Scoreboard& entry = warp.scoreboards[scoreboard];
    entry.ready = std::max<Cycle>(entry.ready, ready);
    if (--entry.outstanding > 0) return;
    warp.unresolved &= ~(lower::ScoreboardMask{1} << scoreboard);
    if (warp.awaited != 0 && (warp.awaited & warp.unresolved) == 0)
      await_results(warp, warp.awaited);
  }
  void code_arrived(Warp& warp, Cycle ready);
  /// Lets a warp go on from an instruction that made it wait.
  void resume(Warp& warp, Cycle ready, Counter reason);
  void occupy_tensor_core(Cycle cycles, Cycle now) {
    pipelines_.occupy(lower::Unit::tensor, cycles * lower::kSlotsPerCycle, now);
    registers_.share_until(now + cycles);
  }
  /// The load/store unit has taken one of this sub-core's instructions.
  void release_memory_slot(Cycle now);

  /// Nothing issues from hold() to release().
  void hold() { can_issue_ = kNever; }
  void release(Cycle now) { can_issue_ = next_event_ = now; }

  void collect(stats::Counters& total);
  void report_to(WarpChart* chart) { chart_ = chart; }
  bool has_watcher() const { return scheduler_->watches_l1(); }
  /// Only if it has one.
  CacheAwareScheduler& watcher() { return static_cast<CacheAwareScheduler&>(*scheduler_); }

 private:
  /// The SM deals its slots to the sub-cores in turn.
  Warp& warp_at(int index) const { return first_warp_[index * warp_stride_]; }
  void feed_starved_warps(Cycle now);
  void account_wait_to_issue(Warp& warp, Cycle now);
  void note_refusal(int choice, Cycle now);
  void issue(Warp& warp, Cycle now);
  bool can_pair(const Warp& warp, Cycle now) const;
  /// Returns false if the warp has to wait for something other than its next instruction.
  bool perform(Warp& warp, const lower::Op& op, Cycle now);
  void load_constant(Warp& warp, const lower::Op& op, Cycle now);

  // The steps from one issue to the next. Each puts the cycles that it adds down to its own reason.
  void stall_until(Warp& warp, const lower::Op& op, Cycle cycle, Counter reason);
  void move_on(Warp& warp, Cycle now);
  void enter_next_region(Warp& warp, Cycle now);
  void fetch(Warp& warp);
  void await_results(Warp& warp, lower::ScoreboardMask scoreboards);
  void sleep(Warp& warp, Cycle until);

  Cycle& next_event_;
  WarpMask ready_ = 0;
  WarpMask starved_ = 0;
  Pipelines pipelines_;
  Cycle can_issue_ = 0;  ///< As far as the register banks are concerned.
  RegisterFile registers_;
  const Warp* last_issued_ = nullptr;
  int64_t memory_slots_;
  Port address_stage_;

  Sm& sm_;
  const config::Profile& profile_;
  WarpChart* chart_ = nullptr;
  size_t index_;
  std::unique_ptr<WarpScheduler> scheduler_;
  Warp* first_warp_ = nullptr;
  size_t warp_stride_;
  WakeWheel wheel_;
  /// The latest run of cycles in which the scheduler let no warp issue.
  Cycle first_refusal_ = 0, last_refusal_ = -kNever;
  Port copy_stage_;
};

}  // namespace warpsim::timing
