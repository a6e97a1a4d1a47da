// Replaces the line that was used longest ago (lru), or that came in longest ago (fifo).

#include "base/zeroed_array.hpp"
#include "timing/memory/replacement.hpp"

namespace warpsim::timing {
namespace {

template <bool kHitsCount>
class Oldest : public Replacement {
 public:
  explicit Oldest(size_t ways) : stamps_(ways) {}

  void on_insert(uint32_t way) override { stamps_[way] = ++clock_; }

  void on_hit(uint32_t way) override {
    if (kHitsCount) on_insert(way);
  }

  size_t victim(uint32_t first_way, std::span<const CacheLine> set) override {
    // The age is in the upper half and the position in the lower, so one maximum finds both.
    uint64_t oldest = 0;
    for (size_t i = 0; i < set.size(); ++i) {
      const uint32_t age = set[i].pending != 0 ? 0 : clock_ + 1 - stamps_[first_way + i];
      oldest = std::max(oldest, uint64_t{age} << 32 | i);
    }
    return static_cast<uint32_t>(oldest);
  }

 private:
  ZeroedArray<uint32_t> stamps_;
  uint32_t clock_ = 0;
};

const bool kLru = Replacements::add<Oldest<true>>("lru");
const bool kFifo = Replacements::add<Oldest<false>>("fifo");

}  // namespace
}  // namespace warpsim::timing
