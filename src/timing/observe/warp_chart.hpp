#pragma once

#include "stats/details.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// Notes what one SM's warps do in each cycle, for a while from its first issue on.
class WarpChart {
 public:
  explicit WarpChart(Cycle launch_start) : launch_start_(launch_start) {}

  [[gnu::noinline]] void add(uint16_t slot, stats::Counter state, Cycle from, Cycle to) {
    if (from >= to || from >= end_) return;
    if (state == stats::Counter::issue_cycles) {
      if (end_ == kNever) end_ = (begin_ = from) + kCycles;
      if (spans_.size() >= kMostSpans) end_ = from;
    }
    spans_.push_back({slot, state, since_start(from), since_start(to)});
  }

  std::vector<stats::WarpSpan> spans() const {
    std::vector<stats::WarpSpan> shown;
    for (stats::WarpSpan span : spans_) {
      span.from = std::max(span.from, since_start(begin_));
      span.to = std::min(span.to, since_start(end_));
      if (span.from < span.to) shown.push_back(span);
    }
    return shown;
  }

 private:
  static constexpr Cycle kCycles = 2400;
  static constexpr size_t kMostSpans = 16000;

  int32_t since_start(Cycle cycle) const {
    return static_cast<int32_t>(std::min<Cycle>(cycle - launch_start_, INT32_MAX));
  }

  Cycle launch_start_, begin_ = 0, end_ = kNever;
  std::vector<stats::WarpSpan> spans_;
};

}  // namespace warpsim::timing
