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
  explicit Greedy(const config::Profile& /*profile*/) {}

  void on_start(int warp) override {
    const WarpMask bit = WarpMask{1} << warp;
    for (WarpMask& others : preferred_) others = kYoungest ? others | bit : others & ~bit;
    preferred_[warp] = kYoungest ? 0 : ~bit;
  }

  int pick(WarpMask eligible) override {
    if ((eligible >> current_ & 1) != 0) return current_;
    do {
      current_ = std::countr_zero(eligible);
      eligible &= preferred_[current_];
    } while (eligible != 0);
    return current_;
  }

 private:
  int current_ = 0;
  std::array<WarpMask, 32> preferred_{};  ///< By warp: those that go before it.
};

const bool kYoungest = WarpSchedulers::add<Greedy<true>>("greedy-then-youngest");
const bool kOldest = WarpSchedulers::add<Greedy<false>>("greedy-then-oldest");

}  // namespace
}  // namespace warpsim::timing
