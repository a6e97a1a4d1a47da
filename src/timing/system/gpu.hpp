#pragma once

#include <deque>
#include <map>

#include "timing/engine.hpp"
#include "timing/memory/dram_controller.hpp"
#include "timing/memory/l2_slice.hpp"
#include "timing/observe/curve_recorder.hpp"
#include "timing/sm/sm.hpp"
#include "timing/system/copy_engine.hpp"
#include "timing/system/dispatcher.hpp"

namespace warpsim::timing {

/// One chip with its memory. It runs one kernel or copy at a time. Everything here is for the
/// engine's actions to call.
class Gpu {
 public:
  Gpu(const config::Profile& profile, int device, Engine& engine, bool records_curves);
  Gpu(Gpu&&) = delete;

  const Layout& layout() const { return layout_; }
  const RunningKernel& kernel() const { return kernel_; }
  bool is_running() const { return is_running_; }
  const Dispatcher& dispatcher() const { return dispatcher_; }

  /// `done` is called, as an action, when the work has finished.
  void launch(RunningKernel kernel, const trace::Launch& launch, std::function<void()> done);
  void copy(const trace::Transfer& transfer, const Gpu& destination, std::function<void()> done);

  /// What the launch that has just finished did.
  LaunchRecord take_record();

  void flush_caches();
  /// Puts into the L2 what was written to memory from outside, as far as it fits.
  void preload(uint64_t address, uint64_t bytes);
  /// Puts into the L2 the lines that a launch touches, without timing it.
  void warm(const RunningKernel& kernel);

 private:
  void finish_at(Cycle cycle);
  /// What has been counted since the last call.
  stats::Counters collect();
  void keep_logs_short();
  void report_activity_to(ActivityBins* activity);

  Layout layout_;
  Engine& engine_;
  RunningKernel kernel_;
  std::function<void()> done_;
  bool is_running_ = false;
  OpTables op_tables_;
  std::optional<CurveRecorder> curves_;
  std::optional<WarpChart> warp_chart_;
  std::vector<ActivityBins> activity_;
  Dispatcher dispatcher_;
  CopyEngine copy_engine_;
  std::deque<Sm> sms_;
  std::deque<L2Slice> slices_;
  std::deque<DramController> controllers_;
  std::map<const lower::Program*, Line> code_lines_;
  Line next_code_line_ = kCodeBase / kLineBytes;
};

}  // namespace warpsim::timing
