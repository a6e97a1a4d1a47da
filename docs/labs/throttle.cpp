// A warp scheduler that lets fewer warps run while they lose lines that they still need, after
// Rogers, O'Connor and Aamodt, "Cache-Conscious Wavefront Scheduling" (MICRO 2012).

#include <algorithm>
#include <vector>

#include "timing/plugin.hpp"

namespace {

using namespace warpsim::timing;

class Throttle : public CacheAwareScheduler {
 public:
  explicit Throttle(const warpsim::config::Profile& /*profile*/) {}

  void on_start(int warp) override { by_age_.push_back(warp); }
  void on_finish(int warp) override {
    std::erase(by_age_, warp);
    evicted_[warp].clear();
  }

  void on_eviction(int warp, Line line) override {
    if (evicted_[warp].size() == kRemembered) evicted_[warp].erase(evicted_[warp].begin());
    evicted_[warp].push_back(line);
  }

  /// A miss on a line that the warp had before means that too many warps share the cache.
  void on_miss(int warp, Line line) override {
    if (std::erase(evicted_[warp], line) == 0 || ++lost_lines_ % kLossesPerStep != 0) return;
    allowed_ = std::max<size_t>(std::min(allowed_, by_age_.size()), 3) - 1;
  }

  /// The oldest of the allowed warps. If none issues for long, they may be waiting for the others.
  int pick(WarpMask eligible) override {
    const size_t allowed = waited_ < kPatience ? allowed_ : by_age_.size();
    for (size_t rank = 0; rank < std::min(allowed, by_age_.size()); ++rank) {
      if ((eligible >> by_age_[rank] & 1) == 0) continue;
      if (rank < allowed_) waited_ = 0;
      return by_age_[rank];
    }
    ++waited_;
    ++held_back_;
    return kNoWarp;
  }

 private:
  static constexpr size_t kRemembered = 64;
  static constexpr int kLossesPerStep = 128, kPatience = 4000;

  std::vector<int> by_age_;
  std::array<std::vector<Line>, 32> evicted_;
  size_t allowed_ = 32;
  int waited_ = 0;
  int64_t& lost_lines_ = counter("lost_lines");
  int64_t& held_back_ = counter("held_back_cycles");
};

const bool kAdded = WarpSchedulers::add<Throttle>("throttle");

}  // namespace
