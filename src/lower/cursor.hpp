#pragma once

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
  trace::Item access(const Op& op) const { return item(op, true); }
  trace::Item value(const Op& op) const { return item(op, false); }
  /// The waits and signals of an access, or null.
  trace::Item edges(const Op& op) const {
    const trace::Word* next = items_[op.item] + trace::Item(items_[op.item]).size();
    return trace::Item(is_edges(next) ? next : nullptr);
  }

 private:
  enum class Match : uint8_t { yes, no, needs_more };

  trace::Item item(const Op& op, bool is_access) const {
    const trace::Item found(items_[op.item]);
    if (found && found.is_access() != is_access) fail_mismatch();
    return found;
  }
  bool is_edges(const trace::Word* at) const {
    return at != end_ && trace::Item(at).kind() == trace::ItemKind::edges;
  }
  Match match(const Region& region);
  bool has_more_segments() const { return next_segment_ < block_->segments(warp_).size() + (block_->is_complete() ? 1 : 0); }
  void load_next_segment();
  [[noreturn]] static void fail_mismatch();

  const trace::Word* position_ = nullptr;
  const trace::Word* end_ = nullptr;
  const Program* program_ = nullptr;
  const Region* region_ = nullptr;
  std::vector<const trace::Word*> items_;
  uint64_t ptx_instructions_ = 0;
  LaneMask lanes_ = 0;

  const trace::BlockTrace* block_ = nullptr;
  size_t warp_ = 0;
  size_t next_segment_ = 0;          ///< The tail counts as the last.
  std::vector<trace::Word> buffer_;  ///< For words that come from a file or span two segments.
};

}  // namespace warpsim::lower
