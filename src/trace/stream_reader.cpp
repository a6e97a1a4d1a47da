#include "trace/stream_reader.hpp"

#include "trace/packing.hpp"

namespace warpsim::trace {

// In lockstep, the last segment may yet grow, or move to the file.
std::string_view StreamReader::unread_chunks() {
  const std::vector<Segment>& segments = block_->segments(warp_);
  if (segments.empty()) return {};
  for (;; ++segment_, offset_ = 0, loaded_.clear()) {
    const Segment& segment = segments[segment_];
    if (!segment.packed && loaded_.empty()) loaded_ = block_->file().read_chunks(segment.extent);
    const std::string_view whole = segment.packed ? *segment.packed : loaded_;
    if (offset_ < whole.size() || segment_ + 1 == segments.size()) return whole.substr(offset_);
  }
}

std::span<const Word> StreamReader::next(std::span<const Word> unread) {
  const std::string_view chunks = unread_chunks();
  took_tail_ = chunks.empty();
  if (took_tail_ && unread.empty()) return block_->tail(warp_);
  words_.erase(words_.begin(), words_.end() - std::ssize(unread));
  if (took_tail_) {
    words_.append_range(block_->tail(warp_));
    return words_;
  }
  std::string_view rest = chunks;
  if (!unpack_chunk(rest, words_)) fail_corrupt(block_->file());
  offset_ += chunks.size() - rest.size();
  return words_;
}

}  // namespace warpsim::trace
