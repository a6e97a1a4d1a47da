#pragma once

#include <span>
#include <utility>

#include "stats/details.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// One host thread's counts of a launch's events, by when they happen. The bins widen as the launch
/// goes on, so that they stay few.
class alignas(64) ActivityBins {
 public:
  using Event = int64_t stats::ActivitySample::*;

  explicit ActivityBins(Cycle start) : start_(start) {}

  void add(Event event, Cycle now, int64_t count) {
    if ((now - start_) >> shift_ >= kBins) [[unlikely]]
      widen_to(now);
    bins_[(now - start_) >> shift_].*event += count;
  }

  /// Adds up all threads' bins, for a launch that ended at `end`.
  static std::vector<stats::ActivitySample> samples(std::span<ActivityBins> threads, Cycle end) {
    for (ActivityBins& thread : threads) thread.widen_to(end);
    const ActivityBins& first = threads[0];
    std::vector<stats::ActivitySample> running(1);
    for (size_t bin = 0; running.back().cycle < end - first.start_; ++bin) {
      stats::ActivitySample sum = running.back();
      for (const ActivityBins& thread : threads) sum += thread.bins_[bin];
      sum.cycle = std::min(sum.cycle + (Cycle{1} << first.shift_), end - first.start_);
      running.push_back(sum);
    }
    return running;
  }

 private:
  static constexpr Cycle kBins = 160;

  [[gnu::noinline]] void widen_to(Cycle now) {
    for (; (now - start_) >> shift_ >= kBins; ++shift_) {
      for (size_t bin = 1; bin < kBins; ++bin) bins_[bin / 2] += std::exchange(bins_[bin], {});
    }
  }

  Cycle start_;
  int shift_ = 6;
  std::array<stats::ActivitySample, kBins> bins_{};
};

}  // namespace warpsim::timing
