#pragma once

#include "trace/block_trace.hpp"

namespace warpsim::trace {

/// Hands out one warp's stream, a stretch of whole steps at a time.
class StreamReader {
 public:
  void start(const BlockTrace& block, size_t warp) {
    block_ = &block;
    warp_ = warp;
    segment_ = offset_ = 0;
    took_tail_ = false;
    loaded_.clear();
  }

  bool is_complete() const { return block_->is_complete(warp_); }
  bool has_more() { return is_complete() ? !took_tail_ : !unread_chunks().empty(); }
  /// Returns `unread`, which is the end of the last stretch, followed by the next one.
  std::span<const Word> next(std::span<const Word> unread);

 private:
  std::string_view unread_chunks();

  const BlockTrace* block_ = nullptr;
  uint32_t warp_ = 0;
  uint32_t segment_ = 0, offset_ = 0;  ///< Of the next chunk.
  bool took_tail_ = false;
  std::string loaded_;  ///< The current segment, if it came from a file.
  std::vector<Word> words_;
};

}  // namespace warpsim::trace
