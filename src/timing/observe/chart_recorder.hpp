#pragma once

#include <functional>

#include "timing/engine.hpp"
#include "timing/observe/warp_chart.hpp"

namespace warpsim::timing {

/// Records one launch over time. Its samples thin out as it goes on, so that they stay few.
class ChartRecorder {
 public:
  using Probe = std::function<stats::ActivitySample()>;

  ChartRecorder(Cycle start, Probe probe) : warps(start), start_(start), probe_(std::move(probe)) {}

  /// Returns when the next sample is due.
  Cycle sample(Cycle now) {
    samples_.push_back(probe_());
    samples_.back().cycle = now - start_;
    if (samples_.size() == kMostSamples + 1) {
      for (size_t i = 0; 2 * i < samples_.size(); ++i) samples_[i] = samples_[2 * i];
      samples_.resize(kMostSamples / 2 + 1);
      interval_ *= 2;
    }
    return now + interval_;
  }

  stats::Charts finish(Cycle now) {
    if (samples_.back().cycle < now - start_) sample(now);
    return {.activity = std::move(samples_), .spans = warps.spans()};
  }

  WarpChart warps;

 private:
  static constexpr size_t kMostSamples = 160;

  Cycle start_, interval_ = 128;
  Probe probe_;
  std::vector<stats::ActivitySample> samples_;
};

}  // namespace warpsim::timing
