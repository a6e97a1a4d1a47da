// Stays with one warp while it can issue, then takes the youngest or the oldest that can. Cards
// since Turing take the youngest (Huerta et al., MICRO 2025).

#include <array>
#include <bit>

#include "timing/sm/warp_scheduler.hpp"

namespace warpsim::timing {
namespace {

template <bool kYoungest>
class Greedy : public WarpScheduler {
 public:
  explicit Greedy(const config::Profile& profile)
      : warps_((profile.sm.max_warps + profile.sm.sub_cores - 1) / profile.sm.sub_cores) {}

  void on_start(int warp) override {
    const uint64_t bit = uint64_t{1} << warp;
    for (int other = 0; other < warps_; ++other) {
      preferred_[other] = kYoungest ? preferred_[other] | bit : preferred_[other] & ~bit;
    }
    preferred_[warp] = kYoungest ? 0 : ~bit;
  }

  int pick(uint64_t eligible) override {
    if ((eligible >> current_ & 1) != 0) return current_;
    do {
      current_ = std::countr_zero(eligible);
      eligible &= preferred_[current_];
    } while (eligible != 0);
    return current_;
  }

 private:
  int64_t warps_;
  int current_ = 0;
  std::array<uint64_t, 64> preferred_{};  ///< By warp: those that go before it.
};

const bool kYoungest = WarpSchedulers::add<Greedy<true>>("greedy-then-youngest");
const bool kOldest = WarpSchedulers::add<Greedy<false>>("greedy-then-oldest");

}  // namespace
}  // namespace warpsim::timing
