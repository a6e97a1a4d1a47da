// Stays with one warp while it can issue, then takes the youngest or the oldest that can. Cards
// since Turing take the youngest (Huerta et al., MICRO 2025).

#include <algorithm>

#include "base/bits.hpp"
#include "timing/sm/warp_scheduler.hpp"

namespace warpsim::timing {
namespace {

template <bool kYoungest>
class Greedy : public WarpScheduler {
 public:
  explicit Greedy(const config::Profile& /*profile*/) {}

  void on_start(int warp) override {
    fours_ = std::max<uint8_t>(fours_, warp / 4 + 1);
    const WarpMask bit = WarpMask{1} << warp;
    for (WarpMask& others : preferred_) others = kYoungest ? others | bit : others & ~bit;
    preferred_[warp] = kYoungest ? 0 : ~bit;
  }

  int pick(WarpMask eligible) override {
    if ((eligible >> current_ & 1) != 0) return current_;
    // All are tested at once, because the host could not predict the branches of a search.
    WarpMask unbeaten = 0;
    for (uint32_t warp = 0; warp < 4 * fours_; ++warp) {
      const bool is_first = (eligible & preferred_[warp]) == 0;
      unbeaten |= kLaneBit<WarpMask>[warp] & -static_cast<WarpMask>(is_first);
    }
    return current_ = std::countr_zero(unbeaten & eligible);
  }

 private:
  int current_ = 0;
  uint8_t fours_ = 0;                     ///< Of warps in use.
  std::array<WarpMask, 32> preferred_{};  ///< By warp: those that go before it.
};

const bool kYoungest = WarpSchedulers::add<Greedy<true>>("greedy-then-youngest");
const bool kOldest = WarpSchedulers::add<Greedy<false>>("greedy-then-oldest");

}  // namespace
}  // namespace warpsim::timing
