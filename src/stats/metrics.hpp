#pragma once

#include "config/profile.hpp"
#include "stats/results.hpp"

namespace warpsim::stats {

/// `part` over `whole`, or 0 if there is no whole.
inline double ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

inline double microseconds(int64_t cycles, const config::Profile& profile) {
  return ratio(cycles, profile.clock.core) * 1e6;
}

/// A resource, and the share of its peak that a kernel used.
struct Utilisation {
  std::string_view key;    ///< For JSON and CSV.
  std::string_view label;  ///< For people.
  double share;
};

/// The rates that follow from a kernel's counters. Shares run from 0 to 1. Those of a peak leave
/// out the fixed cost of the launch, in which nothing could have run.
struct Metrics {
  /// `kernel` may be the sum of several `launches`.
  Metrics(const KernelResult& kernel, const config::Profile& profile, int64_t launches = 1);

  double time_us;
  double launch_share;
  double ipc;  ///< Per SM, over the cycles in which it held a block.
  double active_lanes;
  double theoretical_occupancy, achieved_occupancy;
  double l1_hit_rate, l2_hit_rate;
  double dram_gb_per_s;  ///< Over the whole time, launch included.
  std::vector<Utilisation> utilisation;
};

/// Shares of a whole run of `cycles`, from 0 to 1.
struct DeviceMetrics {
  DeviceMetrics(const DeviceResult& device, int64_t cycles, const config::Profile& profile);

  double gpu_util;  ///< As nvidia-smi defines it: the time in which any kernel ran.
  double sms, issue, dram;
};

/// One sentence on what limits the kernel.
std::string bottleneck(const KernelResult& kernel, const Metrics& metrics,
                       const config::Profile& profile);

/// The stall counters, largest first.
std::vector<CounterInfo> stalls_by_size(const Counters& counters);

}  // namespace warpsim::stats
