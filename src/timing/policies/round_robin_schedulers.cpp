// Round-robin takes the next warp after the last that can issue; its greedy form first stays with
// the last for as long as that can, up to a limit. The two-level scheduler goes round within a
// group, and moves to the next group only when all of its warps are stalled, so that groups reach
// their long waits at different times (Narasiman et al., MICRO 2011).

#include "base/bits.hpp"
#include "timing/sm/warp_scheduler.hpp"

namespace warpsim::timing {
namespace {

int next_after(int last, WarpMask warps) {
  const WarpMask later = warps & ~low_bits(last + 1);
  return std::countr_zero(later != 0 ? later : warps);
}

/// An estimate: on an H100, warps that never stall still finish together.
constexpr int kLongestRun = 16;

template <bool kGreedy>
class RoundRobin : public WarpScheduler {
 public:
  explicit RoundRobin(const config::Profile& /*profile*/) {}

  int pick(WarpMask eligible) override {
    const bool may_stay = kGreedy && run_ < kLongestRun;
    const int next = next_after(may_stay ? std::max(last_, 0) - 1 : last_, eligible);
    run_ = next == last_ ? std::min(run_ + 1, kLongestRun) : 1;
    return last_ = next;
  }

 private:
  int last_ = -1, run_ = 0;
};

class TwoLevel : public WarpScheduler {
 public:
  explicit TwoLevel(const config::Profile& profile) : size_(profile.sm.scheduler_group) {}

  int pick(WarpMask eligible) override {
    const WarpMask in_group = eligible & low_bits(size_) << std::max(last_, 0) / size_ * size_;
    return last_ = next_after(last_, in_group != 0 ? in_group : eligible);
  }

 private:
  int64_t size_;
  int last_ = -1;
};

const bool kRoundRobin = WarpSchedulers::add<RoundRobin<false>>("round-robin");
const bool kGreedy = WarpSchedulers::add<RoundRobin<true>>("greedy-then-round-robin");
const bool kTwoLevel = WarpSchedulers::add<TwoLevel>("two-level");

}  // namespace
}  // namespace warpsim::timing
