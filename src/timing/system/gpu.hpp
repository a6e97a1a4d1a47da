#pragma once

#include <deque>
#include <map>

#include "stats/results.hpp"
#include "timing/engine.hpp"
#include "timing/memory/dram_controller.hpp"
#include "timing/memory/l2_slice.hpp"
#include "timing/observe/counter_shares.hpp"
#include "timing/observe/curve_recorder.hpp"
#include "timing/sm/sm.hpp"
#include "timing/system/cluster_network.hpp"
#include "timing/system/dispatcher.hpp"

namespace warpsim::timing {

/// One chip with its memory. Everything here is for the engine's actions to call.
class Gpu {
 public:
  /// `hub` is its end of the links, which is there before it.
  Gpu(const Layout& layout, Engine& engine, const PageTable& pages, Component& hub,
      bool records_curves);
  Gpu(Gpu&&) = delete;

  /// Tells the engine how far apart the parts of any such GPU are.
  static void declare_links(const Layout& layout, Engine& engine);

  /// The places of the kernels that are running, oldest first.
  const std::vector<uint32_t>& running() const { return running_; }
  const RunningKernel& kernel(uint32_t place) const { return kernels_[place]; }
  const Dispatcher::Progress& progress(uint32_t place) const { return dispatcher_.progress(place); }

  /// `head_start` is the part of the launch's latency that has already passed. `done` is called as
  /// an action.
  void launch(RunningKernel kernel, const trace::Launch& launch, Cycle head_start,
              std::function<void(LaunchRecord)> done);
  /// Adds the counters and the busy time of the run so far.
  void report(stats::DeviceResult& result);

  void flush_caches();
  /// Puts into the L2 what was written to memory from outside, as far as it fits.
  void preload(uint64_t address, uint64_t bytes);
  /// Puts into the L2 the lines that a launch touches, without timing it. `fetch` hears of each
  /// line that would fault.
  void warm(const RunningKernel& kernel, const std::function<void(Line, bool writes)>& fetch);

 private:
  struct Launch {
    CounterShare counters;
    std::function<void(LaunchRecord)> done;
  };

  void add_cluster_networks();
  void finish(uint32_t place);
  /// Gives what has been counted since the last call to the kernels that are running.
  void collect();
  void observe(RunningKernel& kernel, const trace::Launch& launch, Cycle start);
  void stop_observing(LaunchRecord& record);
  void keep_logs_short();
  void warm_line(Line line, SectorMask sectors, bool writes, bool keeps_copy, uint32_t partition,
                 const std::function<void(Line, bool)>& fetch);
  void report_activity_to(ActivityBins* activity);

  const Layout& layout_;
  Engine& engine_;
  const PageTable& pages_;
  Component& hub_;
  RunningKernels kernels_;
  std::deque<Launch> launches_;  ///< In the same places.
  std::vector<uint32_t> running_;
  stats::Counters totals_;
  Cycle busy_since_ = 0, busy_cycles_ = 0;

  /// Curves and charts follow one launch at a time, and show the whole GPU meanwhile.
  const RunningKernel* observed_ = nullptr;
  std::optional<CurveRecorder> curves_;
  std::optional<WarpChart> warp_chart_;
  std::vector<ActivityBins> activity_;

  Dispatcher dispatcher_;
  std::deque<Sm> sms_;
  std::deque<L2Slice> slices_;
  std::deque<DramController> controllers_;
  std::deque<ClusterNetwork> cluster_networks_;
  std::map<const lower::Program*, Line> code_lines_;
  Line next_code_line_ = kCodeBase / kLineBytes;
};

}  // namespace warpsim::timing
