// Replaces the line that was used longest ago (lru), or that came in longest ago (fifo).

#include <algorithm>

#include "base/zeroed_array.hpp"
#include "timing/memory/replacement.hpp"

namespace warpsim::timing {
namespace {

template <bool kHitsCount>
class Oldest : public Replacement {
 public:
  explicit Oldest(size_t ways) : ways_(ways), stamps_(ways) {}

  std::span<const std::byte> state() const override {
    return std::as_bytes(std::span(stamps_.data(), ways_));
  }

  void on_insert(uint32_t way) override { stamps_[way] = ++clock_; }

  void on_hit(uint32_t way) override {
    if (kHitsCount) on_insert(way);
  }

  size_t victim(uint32_t first_way, std::span<const CacheLine> set) override {
    const uint32_t* stamps = &stamps_[first_way];
    uint32_t oldest = 0;
    for (size_t i = 0; i < set.size(); ++i) oldest = std::max(oldest, clock_ - stamps[i]);
    // No two stamps are equal, so this sum finds the one without branching.
    uint32_t choice = 0;
    for (uint32_t i = 0; i < set.size(); ++i) choice += clock_ - stamps[i] == oldest ? i : 0;
    if (choice < set.size() && set[choice].pending == 0) return choice;

    const auto age = [&](const CacheLine& line) {
      return line.pending != 0 ? 0 : clock_ + 1 - stamps[&line - set.data()];
    };
    return std::ranges::max_element(set, {}, age) - set.begin();
  }

 private:
  size_t ways_;
  ZeroedArray<uint32_t> stamps_;
  uint32_t clock_ = 0;
};

const bool kLru = Replacements::add<Oldest<true>>("lru");
const bool kFifo = Replacements::add<Oldest<false>>("fifo");

}  // namespace
}  // namespace warpsim::timing
