#pragma once

#include <vector>

#include "stats/miss_curve.hpp"
#include "stats/op_counters.hpp"

// What is known of a kernel beyond its totals.

namespace warpsim::stats {

/// One line of PTX. A wait for a result is put down to the line that makes the result, and a wait
/// for the load/store unit to the lines that keep it busy.
struct PtxLine {
  uint32_t number = 0;
  std::string source_file;  ///< Empty if the PTX has no line information.
  uint32_t source_line = 0;
  OpCounters counters;
  std::string text;  ///< Only with the charts.
};

/// The state of a whole GPU some cycles into a launch. The counts are from the launch's start.
struct ActivitySample {
  ActivitySample& operator+=(const ActivitySample& more) {
    resident_warps += more.resident_warps;
    issue_cycles += more.issue_cycles;
    l2_sectors += more.l2_sectors;
    dram_bytes += more.dram_bytes;
    return *this;
  }

  int64_t cycle = 0;
  int64_t resident_warps = 0;
  int64_t issue_cycles = 0, l2_sectors = 0, dram_bytes = 0;
};

/// Cycles in which a warp issued, or stalled for one reason. They count from the launch's start.
struct WarpSpan {
  uint16_t slot = 0;
  Counter state = Counter::issue_cycles;
  int32_t from = 0, to = 0;
};

/// What one launch did over time.
struct Charts {
  uint64_t launch = 0;  ///< 0 if there are none.
  std::vector<ActivitySample> activity;
  std::vector<WarpSpan> spans;  ///< Of the first SM to get a block, from its first issue on.
};

/// Of one or more launches of one kernel.
struct KernelDetails {
  std::string ptx_file;
  std::vector<PtxLine> lines;
  MissCurves curves;
  Charts charts;
};

}  // namespace warpsim::stats
