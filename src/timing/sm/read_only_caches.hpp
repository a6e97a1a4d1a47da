#pragma once

#include <vector>

#include "base/prefetch.hpp"
#include "config/profile.hpp"
#include "timing/component.hpp"
#include "timing/sm/warp.hpp"

namespace warpsim::timing {

class Sm;

/// A direct-mapped cache of things that never change.
class LineBuffer {
 public:
  struct Entry {
    uint64_t number = 0;
    Cycle ready = 0;  ///< kNever while it is on its way from L2.
  };

  explicit LineBuffer(int64_t entries) : entries_(std::max<int64_t>(entries, 1)) {}

  /// The one place where `number` can be.
  Entry& place_of(uint64_t number) {
    return entries_[static_cast<uint32_t>(number) % static_cast<uint32_t>(entries_.size())];
  }
  void prepare(uint64_t first, uint64_t count) {
    const Entry* begin = &place_of(first);
    preload(begin,
            std::min<uint64_t>(count, entries_.data() + entries_.size() - begin) * sizeof(Entry));
  }
  void clear() { std::ranges::fill(entries_, Entry{}); }

 private:
  std::vector<Entry> entries_;
};

/// An SM's instruction and constant caches: one L0 per sub-core with a prefetcher, the constant
/// cache, and the cache behind them both.
class ReadOnlyCaches {
 public:
  explicit ReadOnlyCaches(Sm& sm);

  /// Returns when the warp's sub-core has `line`, or kNever if it has to come from L2; then the
  /// warp goes on through SubCore::code_arrived.
  Cycle fetch(size_t sub_core, const Warp& warp, Line line, Cycle now);

  /// Returns when the constant at `address` can be used, or kNever if the ticket is resolved later.
  Cycle load_constant(uint64_t address, Ticket ticket, Cycle now);

  /// Returns when the constant cache can serve an address that is asked for `now`, but not before
  /// `earliest`. Other warps use the cycles between one warp's addresses.
  Cycle reserve_constant_port(Cycle earliest, Cycle now) {
    return std::max(earliest, constant_port_.reserve(now, profile_.constant.interval));
  }

  /// Readies the host's caches for running the code from line `first` to `end`.
  void prepare(Line first, Line end) {
    for (LineBuffer& l0 : l0_) l0.prepare(first, end - first);
  }
  void fill(Line line, Cycle now);
  void clear_constants() { constants_.clear(); }
  void clear();

 private:
  struct Waiter {
    Line line;
    Ticket ticket;
    bool wants_code;
  };

  /// When the shared cache has `line`, which it asks for if need be.
  Cycle request(Line line, Cycle now);
  Cycle bring_to_l0(size_t sub_core, const ResidentKernel& kernel, Line line, Cycle now);

  Sm& sm_;
  const config::Profile& profile_;
  std::vector<LineBuffer> l0_;
  LineBuffer constants_, shared_;
  std::vector<Port> l0_ports_;
  Port constant_port_;
  std::vector<Waiter> waiters_;
};

}  // namespace warpsim::timing
