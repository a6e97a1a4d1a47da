#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "trace/frames.hpp"

namespace warpsim::trace {

/// A warp's stream is cut into chunks, between steps, when it passes this length.
constexpr size_t kChunkWords = 1024;

/// Some chunks of one warp's stream: in memory, or else in its block's file.
struct Segment {
  static constexpr size_t kFullBytes = 8192;

  std::unique_ptr<std::string> packed;
  Extent extent;

  bool is_full() const { return packed->size() >= kFullBytes; }
};

/// Keeps a live run's segments in memory up to a budget, and in a temporary file beyond it.
class SegmentStore {
 public:
  explicit SegmentStore(uint64_t budget_bytes) : budget_(budget_bytes) {}

  /// From here on, even the tails of short warps are worth packing.
  bool is_crowded() const { return in_memory_ >= budget_ / 4; }
  bool is_full() const { return in_memory_ >= budget_; }

 private:
  friend class BlockTrace;

  uint64_t budget_;
  std::atomic<uint64_t> in_memory_ = 0;
  std::shared_ptr<FrameFile> spill_;
};

/// The streams of one thread block's warps. Each is some segments and then a tail. The tails share
/// one array, so a short block costs few allocations.
class BlockTrace {
 public:
  BlockTrace(size_t warps, SegmentStore* store) : warps_(warps), store_(store) {}
  BlockTrace(size_t warps, std::shared_ptr<const FrameFile> file)
      : warps_(warps), file_(std::move(file)) {}
  BlockTrace(BlockTrace&&) = delete;
  ~BlockTrace();

  size_t warps() const { return warps_.size(); }
  const std::vector<Segment>& segments(size_t warp) const { return warps_[warp].segments; }
  std::span<const Word> tail(size_t warp) const {
    return std::span(tails_).subspan(warps_[warp].tail_begin, warps_[warp].tail_size);
  }
  const FrameFile& file() const { return *file_; }
  /// False while a kernel that runs in lockstep with timing is still adding segments.
  bool is_complete() const { return complete_; }
  bool is_complete(size_t warp) const { return complete_ || warps_[warp].has_exited; }

  void add_items(size_t warp, std::span<const Word> words);
  void add_segment(size_t warp, Segment stored) {
    warps_[warp].segments.push_back(std::move(stored));
  }
  /// All of the warp's words have been added.
  void mark_exited(size_t warp) { warps_[warp].has_exited = true; }
  /// Takes each warp's last words.
  void complete(std::span<const std::span<const Word>> tails);

 private:
  struct Warp {
    std::vector<Segment> segments;
    size_t tail_begin = 0, tail_size = 0;
    bool has_exited = false;
  };

  void charge(int64_t bytes);
  void spill_if_full(Segment& segment);

  std::vector<Warp> warps_;
  std::vector<Word> tails_;
  SegmentStore* store_ = nullptr;
  std::shared_ptr<const FrameFile> file_;
  int64_t charged_ = 0;
  bool complete_ = false;
};

}  // namespace warpsim::trace
