#include "timing/observe/lru_stack.hpp"

#include "base/bits.hpp"

namespace warpsim::timing {
namespace {

constexpr int kStepBits = 5;

}  // namespace

SizeClass size_class(uint64_t lines) {
  const int shift = std::max<int>(std::bit_width(lines) - 1 - kStepBits, 0);
  return (shift << kStepBits) + ceil_div(lines, uint64_t{1} << shift);
}

uint64_t lines_in(SizeClass size) {
  const int shift = std::max((size >> kStepBits) - 1, 0);
  return static_cast<uint64_t>(size - (shift << kStepBits)) << shift;
}

LruStack::Needs& LruStack::use(Line line) {
  if (now_ == 64 * latest_.size()) renumber();
  const auto [found, is_new] = entries_.try_emplace(line);
  Entry& entry = found->second;
  if (!is_new) {
    const SizeClass size = size_class(entries_.size() - uses_before(entry.time));
    for (SizeClass& need : entry.needs) need = std::max(need, size);
    flip(entry.time, -1);
  }
  flip(entry.time = now_++, 1);
  return entry.needs;
}

void LruStack::invalidate(Line line, SectorMask sectors) {
  const auto found = entries_.find(line);
  if (found == entries_.end()) return;
  for (const int sector : SetBits(sectors)) found->second.needs[sector] = kNoSize;
}

void LruStack::flip(uint32_t time, int change) {
  latest_[time / 64] ^= uint64_t{1} << time % 64;
  for (size_t word = time / 64; word < sums_.size(); word |= word + 1) sums_[word] += change;
}

uint32_t LruStack::uses_before(uint32_t time) const {
  uint32_t uses = std::popcount(latest_[time / 64] & ((uint64_t{1} << time % 64) - 1));
  for (uint32_t end = time / 64; end > 0; end &= end - 1) uses += sums_[end - 1];
  return uses;
}

void LruStack::renumber() {
  for (auto& entry : entries_) entry.second.time = uses_before(entry.second.time);
  const size_t words = 16 + entries_.size() / 8;
  latest_.assign(words, 0);
  sums_.assign(words, 0);
  for (now_ = 0; now_ < entries_.size(); ++now_) flip(now_, 1);
}

}  // namespace warpsim::timing
