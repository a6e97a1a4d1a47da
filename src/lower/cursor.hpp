#pragma once

#include <boost/container/small_vector.hpp>

#include "base/prefetch.hpp"
#include "lower/machine.hpp"
#include "trace/stream_reader.hpp"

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
    return trace::Item(
        next != end_ && trace::Item(next).kind() == trace::ItemKind::edges ? next : nullptr);
  }
  /// Visits the boxes and edges of a bulk copy, in order.
  void for_each_part(const Op& op, auto visit) const {
    if (items_[op.item] == 0) return;
    const trace::Word* at = position_ - items_[op.item];
    while (belongs_to_previous(at += trace::Item(at).size())) visit(trace::Item(at));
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
  bool belongs_to_previous(const trace::Word* at) const {
    return at != end_ && trace::Item(at).belongs_to_previous();
  }
  Match match(const Region& region);
  void continue_swap();
  void load_more();
  [[noreturn]] static void fail_mismatch();

  const trace::Word* position_ = nullptr;  ///< Just past the region's items.
  const trace::Word* end_ = nullptr;
  const Program* program_ = nullptr;
  const Region* region_ = nullptr;
  uint64_t ptx_instructions_ = 0;
  LaneMask lanes_ = 0;
  uint32_t latest_ = 0, latest_item_ = 0;  ///< The item that was asked for last.
  uint16_t retries_ = 0;  ///< The rounds of a compare-and-swap that have yet to fail.
  uint8_t block_warps_ = 0;
  bool has_all_ = false;  ///< Nothing follows `end_`.
  /// Rarely used, so it is kept out of the host cache lines that the rest shares.
  std::unique_ptr<trace::StreamReader> stream_ = std::make_unique<trace::StreamReader>();
  /// How far before `position_` each of the region's items lies; 0 for none.
  boost::container::small_vector<uint32_t, 8> items_;
};

}  // namespace warpsim::lower
