#pragma once

#include <deque>

#include "timing/component.hpp"
#include "timing/memory/footprint.hpp"
#include "timing/memory/sector_cache.hpp"
#include "timing/observe/cache_observers.hpp"

namespace warpsim::timing {

/// One slice of the write-back L2. It is the home of the lines whose DRAM is in its partition. For
/// the others it asks its twin in the other partition, and keeps a copy of what is read.
class L2Slice final : public Component {
 public:
  L2Slice(const Layout& layout, uint32_t index, L2Observer* observer = nullptr);

  static CacheShape shape_of(const config::Profile& profile) {
    return {profile.l2.size / profile.l2.slices, profile.l2.ways};
  }

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;
  void collect(stats::Counters& total) override;

  // These take no time, and are for when no kernel is running.
  void flush() { cache_.invalidate(); }
  void preload(Line line, SectorMask sectors);
  void drop(Line line);
  Footprint& footprint() { return footprint_; }

 private:
  /// As much of a request as it takes to answer it later.
  struct Waiter {
    uint32_t token;
    ComponentId requester;
    Message::Kind kind;
    SectorMask sectors;
    AtomicWork work;
  };
  using Cache = SectorCache<Waiter>;

  void handle(std::span<const Message> arrivals);
  void prepare(std::span<const Message> arrivals) const;
  /// Returns false if the request has to wait for a DRAM credit.
  bool serve(const Message& request, Cycle now);
  void count_request(const Message& request, Cycle now);
  void pass_to_home(const Message& request, const Cache::Lookup& lookup, Cycle now);
  void write(const Message& request, const Cache::Lookup& lookup, Cycle now);
  void read(const Message& request, const Cache::Lookup& lookup, bool is_home, Cycle now);
  void receive_answer(const Message& answer, Cycle now);
  void answer(Line line, Cache::Way way, const Waiter& waiter, Cycle now);
  Cache::Way find_room(const Cache::Lookup& lookup, Cycle now);
  void mark_dirty(CacheLine& line, SectorMask sectors, ComponentId writer, Cycle now);

  /// Occupies the slice for one access to `sectors`, and returns when that begins.
  Cycle access(SectorMask sectors, Cycle now);
  Cycle read_out(Line line, SectorMask sectors, Cycle now);
  Cycle update_atomically(Line line, const Waiter& waiter, Cycle now);
  SectorMask widened_for_fetch(SectorMask sectors) const;
  void send_to_dram(const Message& message, Cycle now);
  void send_to_twin(const Message& message, SectorMask carried, Cycle latency, Cycle now);

  const Layout& layout_;
  L2Observer* observer_;
  uint32_t partition_;
  ComponentId twin_;
  Cache cache_;
  ZeroedArray<WordMask>
      written_;           ///< By way. Lets writes that each fill part of a sector make it valid.
  Pool<Waiter> passing_;  ///< Requests that hold no way while they wait.
  std::deque<Message> blocked_;
  int64_t dram_credits_;

  Tick period_, sector_time_, far_sector_time_;
  Port input_, port_, atomic_unit_, far_port_;
  /// The latest read of a line, which later ones can join until it begins.
  struct Read {
    Line line = 0;
    Cycle begins = -1;
    SectorMask sectors = 0;
    uint8_t served = 0;
  };
  std::array<Read, 4> reads_;
  /// The latest floating-point atomic, whose sectors are busy until `done`.
  struct {
    Line line = 0;
    SectorMask sectors = 0;
    Tick done = 0;
  } float_update_;
  Tick busy_ = 0;
  Footprint footprint_;
};

}  // namespace warpsim::timing
