#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "trace/frames.hpp"

namespace warpsim::trace {

/// A warp's stream is cut, between steps, when it passes this length.
constexpr size_t kSegmentWords = 1024;

/// A stretch of one warp's stream: in memory, or else in a file.
struct Segment {
  std::vector<Word> words;
  std::shared_ptr<const File> file;
  Extent extent;
};

/// Keeps a live run's segments in memory up to a budget, and in a temporary file beyond it.
class SegmentStore {
 public:
  explicit SegmentStore(uint64_t budget_bytes) : budget_(budget_bytes) {}

  uint64_t bytes_in_memory() const { return in_memory_; }
  bool is_full() const { return in_memory_ >= budget_; }

 private:
  friend class BlockTrace;

  uint64_t budget_;
  std::atomic<uint64_t> in_memory_ = 0;
  std::shared_ptr<File> spill_;
};

/// The streams of one thread block's warps. Each is some segments and then a tail. The tails share
/// one array, so a short block costs few allocations.
class BlockTrace {
 public:
  /// Without a store, it cannot spill.
  explicit BlockTrace(size_t warps, SegmentStore* store = nullptr) : warps_(warps), store_(store) {}
  BlockTrace(BlockTrace&&) = delete;
  ~BlockTrace();

  size_t warps() const { return warps_.size(); }
  const std::vector<Segment>& segments(size_t warp) const { return warps_[warp].segments; }
  std::span<const Word> tail(size_t warp) const {
    return std::span(tails_).subspan(warps_[warp].tail_begin, warps_[warp].tail_size);
  }
  /// False while a kernel that runs in lockstep with timing is still adding segments.
  bool is_complete() const { return complete_; }

  void add_segment(size_t warp, std::span<const Word> words);
  void add_segment(size_t warp, Segment stored) {
    warps_[warp].segments.push_back(std::move(stored));
  }
  /// Takes each warp's last words.
  void complete(std::span<const std::span<const Word>> tails);

 private:
  struct Warp {
    std::vector<Segment> segments;
    size_t tail_begin = 0, tail_size = 0;
  };

  void charge(size_t bytes);

  std::vector<Warp> warps_;
  std::vector<Word> tails_;
  SegmentStore* store_;
  uint64_t charged_ = 0;
  bool complete_ = false;
};

}  // namespace warpsim::trace
