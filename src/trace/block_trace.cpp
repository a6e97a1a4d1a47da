#include "trace/block_trace.hpp"

namespace warpsim::trace {

BlockTrace::~BlockTrace() {
  if (store_ != nullptr) store_->in_memory_ -= charged_;
}

void BlockTrace::charge(size_t bytes) {
  charged_ += bytes;
  if (store_ != nullptr) store_->in_memory_ += bytes;
}

void BlockTrace::add_segment(size_t warp, std::span<const Word> words) {
  if (words.empty()) return;
  if (store_ != nullptr && store_->is_full()) {
    if (!store_->spill_) store_->spill_ = std::make_shared<File>(File::temporary());
    add_segment(warp, Segment{{}, store_->spill_, write_items(*store_->spill_, words)});
    return;
  }
  add_segment(warp, Segment{{words.begin(), words.end()}});
  charge(words.size_bytes());
}

void BlockTrace::complete(std::span<const std::span<const Word>> tails) {
  complete_ = true;
  if (store_ != nullptr && store_->is_full()) {
    for (size_t warp = 0; warp < tails.size(); ++warp) add_segment(warp, tails[warp]);
    return;
  }
  size_t total = 0;
  for (const auto& tail : tails) total += tail.size();
  tails_.reserve(total);
  for (size_t warp = 0; warp < tails.size(); ++warp) {
    warps_[warp].tail_begin = tails_.size();
    warps_[warp].tail_size = tails[warp].size();
    tails_.insert(tails_.end(), tails[warp].begin(), tails[warp].end());
  }
  charge(total * sizeof(Word) + warps_.size() * sizeof(Warp));
}

}  // namespace warpsim::trace
