#include "trace/block_trace.hpp"

#include "trace/packing.hpp"

namespace warpsim::trace {

BlockTrace::~BlockTrace() {
  if (store_ != nullptr) store_->in_memory_ -= charged_;
}

void BlockTrace::charge(int64_t bytes) {
  charged_ += bytes;
  if (store_ != nullptr) store_->in_memory_ += bytes;
}

void BlockTrace::spill_if_full(Segment& segment) {
  if (!segment.packed || store_ == nullptr || !store_->is_full()) return;
  if (!store_->spill_) store_->spill_ = std::make_shared<FrameFile>(FrameFile{File::temporary()});
  file_ = store_->spill_;
  charge(-std::ssize(*segment.packed));
  segment = {nullptr, write_frame(store_->spill_->file, *segment.packed)};
}

void BlockTrace::add_items(size_t warp, std::span<const Word> words) {
  if (words.empty()) return;
  std::vector<Segment>& segments = warps_[warp].segments;
  if (segments.empty() || !segments.back().packed || segments.back().is_full())
    segments.push_back({std::make_unique<std::string>()});
  std::string& packed = *segments.back().packed;
  const int64_t before = std::ssize(packed);
  pack_chunk(words, packed);
  charge(std::ssize(packed) - before);
  if (!segments.back().is_full()) return;
  packed.shrink_to_fit();
  spill_if_full(segments.back());
}

void BlockTrace::complete(std::span<const std::span<const Word>> tails) {
  complete_ = true;
  if (store_ != nullptr && store_->is_crowded()) {
    for (size_t warp = 0; warp < tails.size(); ++warp) {
      add_items(warp, tails[warp]);
      if (!warps_[warp].segments.empty()) spill_if_full(warps_[warp].segments.back());
    }
    return;
  }
  size_t total = 0;
  for (const auto& tail : tails) total += tail.size();
  tails_.reserve(total);
  for (size_t warp = 0; warp < tails.size(); ++warp) {
    warps_[warp].tail_begin = tails_.size();
    warps_[warp].tail_size = tails[warp].size();
    tails_.append_range(tails[warp]);
  }
  charge(static_cast<int64_t>(total * sizeof(Word) + warps_.size() * sizeof(Warp)));
}

}  // namespace warpsim::trace
