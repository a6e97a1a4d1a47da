#pragma once

#include "stats/miss_curve.hpp"
#include "timing/observe/lru_stack.hpp"
#include "trace/commands.hpp"

namespace warpsim::timing {

/// Counts a launch's accesses by buffer, and by the size of cache that they need to hit.
class MissTally {
 public:
  /// `buffers` is where the GPU keeps those of its current launch.
  explicit MissTally(const std::vector<trace::Buffer>& buffers) : buffers_(buffers) {}

  struct Counts {
    void add_need(SizeClass size) {
      if (size == kNoSize) return void(++always_missing);
      if (size >= by_need.size()) by_need.resize(size + 1);
      ++by_need[size];
    }

    int64_t sectors = 0, always_missing = 0;
    std::vector<int64_t> by_need;
  };

  Counts& of(Line line) {
    const auto holds = [&](const trace::Buffer& buffer) {
      return line * kLineBytes - buffer.address < buffer.bytes;
    };
    const size_t index = std::ranges::find_if(buffers_, holds) - buffers_.begin();
    if (index >= counts_.size()) counts_.resize(index + 1);
    return counts_[index];
  }

  /// Starts again from zero. Each line of a need stands for `line_bytes` of the whole cache, and
  /// each miss for `weight`.
  void collect(stats::MissCurves::ByBuffer& curves, int64_t line_bytes, double weight) {
    for (size_t index = 0; index < counts_.size(); ++index) {
      const Counts& counts = counts_[index];
      if (counts.sectors == 0 && counts.always_missing == 0 && counts.by_need.empty()) continue;
      stats::MissCurve& curve =
          curves[index < buffers_.size() ? buffers_[index].name : "other data"];
      const auto add = [&](int64_t bytes, int64_t misses) {
        if (misses > 0) curve.misses_below[bytes] += weight * static_cast<double>(misses);
      };
      curve.sectors += static_cast<double>(counts.sectors);
      add(stats::MissCurve::kAlways, counts.always_missing);
      for (size_t size = 0; size < counts.by_need.size(); ++size)
        add(static_cast<int64_t>(lines_in(size)) * line_bytes, counts.by_need[size]);
    }
    counts_.clear();
  }

 private:
  const std::vector<trace::Buffer>& buffers_;
  std::vector<Counts> counts_;  ///< By buffer, and then for everything else.
};

}  // namespace warpsim::timing
