#pragma once

#include <cstring>
#include <vector>

#include "trace/items.hpp"

namespace warpsim::trace {

/// Appends items to one warp's stream. step() makes room for all of its block but the boxes.
class ItemWriter {
 public:
  void step(Word block, LaneMask lanes, size_t most_words) {
    make_room(most_words + 2);
    begin(ItemKind::step, 2, block, lanes);
  }

  void make_room(size_t words) {
    if (size_ + words > words_.size()) words_.resize(size_ + size_ / 2 + words);
  }

  static constexpr size_t kBoxWords = 8;
  void box(const Box& box) {
    Word* out = begin(ItemKind::box, kBoxWords, box.is_map ? 1 : 0, box.receivers);
    std::memcpy(out, &box.base, 8);
    std::memcpy(out + 2, &box.stride, 8);
    out[4] = box.rows;
    out[5] = box.row_bytes;
  }

  void value(LaneMask lanes, Word value) { *begin(ItemKind::value, 3, 0, lanes) = value; }

  void pattern(ptx::Space space, LaneMask lanes, const Pattern& pattern) {
    Word* out =
        begin(ItemKind::pattern, 6, static_cast<Word>(space) | pattern.log2_row << 3, lanes);
    std::memcpy(out, &pattern.base, 8);
    out[2] = pattern.stride;
    out[3] = pattern.row_stride;
  }

  void offsets(ptx::Space space, LaneMask lanes, uint64_t base, const Word* offsets) {
    Word* out = begin(ItemKind::offsets, 4 + std::popcount(lanes), static_cast<Word>(space), lanes);
    std::memcpy(out, &base, 8);
    out += 2;
    if (lanes == kAllLanes) {
      std::memcpy(out, offsets, kWarpSize * sizeof(Word));
    } else {
      for (const int lane : SetBits(lanes)) *out++ = offsets[lane];
    }
  }

  void addresses(ptx::Space space, LaneMask lanes, const Addresses& addresses) {
    Word* out =
        begin(ItemKind::addresses, 2 + 2 * std::popcount(lanes), static_cast<Word>(space), lanes);
    for (const int lane : SetBits(lanes)) {
      std::memcpy(out, &addresses[lane], 8);
      out += 2;
    }
  }

  void edges(std::span<const Wait> waits, std::span<const Word> signals) {
    Word* out = begin(ItemKind::edges, 2 + 2 * waits.size() + signals.size(), 0, waits.size());
    std::memcpy(out, waits.data(), waits.size_bytes());
    std::memcpy(out + 2 * waits.size(), signals.data(), signals.size_bytes());
  }

  size_t size() const { return size_; }
  std::span<const Word> words() const { return {words_.data(), size_}; }
  void rewind(size_t size = 0) { size_ = size; }

 private:
  Word* begin(ItemKind kind, size_t words, Word extra, Word second) {
    Word* out = words_.data() + size_;
    size_ += words;
    out[0] = item_header(kind, words, extra);
    out[1] = second;
    return out + 2;
  }

  std::vector<Word> words_;
  size_t size_ = 0;
};

}  // namespace warpsim::trace
