#pragma once

#include "config/profile.hpp"
#include "stats/results.hpp"

namespace warpsim::stats {

/// What a board used over some time, by the profile's `power` and `energy`.
struct Energy {
  /// The whole board's while the kernel ran, as if it had been alone.
  Energy(const KernelResult& kernel, const config::Profile& profile);
  /// Over a run of `cycles`.
  Energy(const DeviceResult& device, int64_t cycles, const config::Profile& profile);

  double watts() const { return seconds > 0 ? joules / seconds : 0; }

  double seconds, joules;
};

}  // namespace warpsim::stats
