#pragma once

#include <optional>

#include "stats/counters.hpp"
#include "timing/memory/sector_cache.hpp"
#include "timing/observe/cache_observers.hpp"
#include "timing/sm/coalescer.hpp"
#include "timing/sm/warp.hpp"

namespace warpsim::timing {

class Sm;

/// The L1: sectored and write-through. A miss that finds no way to replace goes on without one, so
/// the number of misses in flight does not depend on the cache's size.
class DataCache {
 public:
  explicit DataCache(Sm& sm) : sm_(sm) {}

  /// Either may be asked for before the first kernel.
  void report_to(L1Observer* observer) { observer_ = observer; }
  void report_to_schedulers() { tells_schedulers_ = true; }
  void collect(stats::Counters& total) {
    if (cache_) cache_->policy().collect(total.of_policies);
  }

  /// Empties the cache, and gives it what the shared-memory carve-out leaves.
  void reset(int64_t bytes);
  void invalidate();

  /// Readies the host's caches for a window with so many arrivals, or for one access.
  void prepare(size_t arrivals) {
    is_prepared_ = cache_ && cache_->prepare_all(2 * (arrivals + std::exchange(searches_, 0)));
  }
  void prepare(const LineAccess& access) {
    ++searches_;
    if (!is_prepared_) cache_->prepare_find(access.line);
  }

  // Each returns false, having done nothing, if it needs the crossbar and that has no credit.
  // Otherwise the ticket expects one more result for each answer that it has to wait for.
  bool load(const LineAccess& access, bool keeps, Ticket ticket, Cycle now);
  /// `float_bytes` is the size of the numbers that a floating-point atomic adds, and otherwise 0.
  bool write(const LineAccess& access, Message::Kind kind, bool keeps, uint8_t float_bytes,
             Ticket ticket, Cycle now);

  /// `ready` is when a warp can use the data.
  void receive(const Message& answer, Cycle ready);

 private:
  using Cache = SectorCache<Ticket>;

  Cache::Way find_room(const Cache::Lookup& lookup, uint16_t slot);
  Cache::Way insert_and_tell(const Cache::Lookup& absent, uint16_t slot);
  void request(uint32_t slice, Message message, Ticket ticket, Cycle now);

  Sm& sm_;
  std::optional<Cache> cache_;
  size_t searches_ = 0;  ///< In this window, as a guess at the next.
  bool is_prepared_ = false;
  bool tells_schedulers_ = false;
  L1Observer* observer_ = nullptr;
  std::vector<uint16_t> owners_;  ///< By way: the slot of the warp whose load brought it in.
};

}  // namespace warpsim::timing
