#pragma once

#include <boost/container/small_vector.hpp>

#include "base/prefetch.hpp"
#include "lower/machine.hpp"
#include "trace/block_trace.hpp"

namespace warpsim::lower {

/// Replays one warp: matches its PTX path against the regions' rules, a region at a time, and
/// hands each operation its trace item.
class Cursor {
 public:
  enum class Status : uint8_t {
    entered,
    starved,  ///< The warp runs in lockstep, and its next steps have not been executed yet.
    finished,
  };

  void start(const Program& program, const trace::BlockTrace& block, size_t warp);

  /// Moves to the next region that has operations. Items of the last one become invalid.
  Status advance();

  const Region& region() const { return *region_; }
  LaneMask lanes() const { return lanes_; }
  uint64_t ptx_instructions() const { return ptx_instructions_; }

  /// Each is null if the operation belongs to an arm that the warp skipped.
  trace::Item access(const Op& op) { return item(op, true); }
  trace::Item value(const Op& op) { return item(op, false); }
  /// The waits and signals of an access, or null.
  trace::Item edges(const Op& op) const {
    const trace::Word* next = position_ - items_[op.item];
    next += trace::Item(next).size();
    return trace::Item(is_edges(next) ? next : nullptr);
  }

  /// Readies the host's caches for the next few operations.
  void prepare() const {
    if (region_ == nullptr) return;
    prefetch(items_.data() + latest_item_);
    preload(position_ - latest_,
            std::min<size_t>(latest_ * sizeof(trace::Word), 3 * kHostLineBytes));
    preload(position_, std::min<size_t>((end_ - position_) * sizeof(trace::Word), kHostLineBytes));
  }

 private:
  enum class Match : uint8_t { yes, no, needs_more };

  trace::Item item(const Op& op, bool is_access) {
    latest_item_ = op.item;
    if (items_[op.item] == 0) return {};
    latest_ = items_[op.item];
    const trace::Item found(position_ - latest_);
    if (found.is_access() != is_access) fail_mismatch();
    return found;
  }
  bool is_edges(const trace::Word* at) const {
    return at != end_ && trace::Item(at).kind() == trace::ItemKind::edges;
  }
  Match match(const Region& region);
  bool has_more_segments() const {
    return next_segment_ < block_->segments(warp_).size() + (block_->is_complete() ? 1 : 0);
  }
  void load_next_segment();
  [[noreturn]] static void fail_mismatch();

  const trace::Word* position_ = nullptr;  ///< Just past the region's items.
  const trace::Word* end_ = nullptr;
  const Program* program_ = nullptr;
  const Region* region_ = nullptr;
  uint64_t ptx_instructions_ = 0;
  LaneMask lanes_ = 0;
  uint32_t latest_ = 0, latest_item_ = 0;  ///< The item that was asked for last.
  uint32_t warp_ = 0;
  uint32_t next_segment_ = 0;  ///< The tail counts as the last.
  const trace::BlockTrace* block_ = nullptr;
  /// For words that come from a file or span two segments.
  std::unique_ptr<std::vector<trace::Word>> buffer_;
  /// How far before `position_` each of the region's items lies; 0 for none.
  boost::container::small_vector<uint32_t, 8> items_;
};

}  // namespace warpsim::lower
