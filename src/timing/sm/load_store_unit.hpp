#pragma once

#include "timing/ring.hpp"
#include "timing/sm/data_cache.hpp"
#include "timing/sm/handshakes.hpp"

namespace warpsim::timing {

/// The SM's one pipeline for shared memory, shuffles and the L1. It takes instructions from all
/// sub-cores in the order of their issue.
class LoadStoreUnit {
 public:
  explicit LoadStoreUnit(Sm& sm);

  void prepare(size_t arrivals);
  /// Its result cannot come sooner than if it had been issued at `addressed`.
  void push(Warp& warp, const lower::Op& op, Cycle now, Cycle addressed);
  /// Starts the instruction at the head of the queue. Call it at next_event().
  void step(Cycle now);
  Cycle next_event() const { return next_event_; }
  bool is_idle() const { return queue_.empty(); }
  /// Instructions, since the run began.
  uint64_t pushed() const { return started_ + queue_.size(); }
  uint64_t started() const { return started_; }

  /// A crossbar credit has come back.
  void unblock(Cycle now) {
    if (next_event_ == kNever && !queue_.empty())
      next_event_ = std::max(now, to_cycle(pipeline_.free_at()));
  }
  /// A wgmma reads shared memory until then.
  void share_banks_until(Cycle end) { products_end_ = std::max(products_end_, end); }
  Tick busy_time() const { return busy_; }
  Cycle take_busy_cycles() { return to_cycle(busy_ - std::exchange(taken_, busy_)); }

  DataCache l1;
  Handshakes handshakes;

 private:
  struct Entry {
    Cycle issued;
    Tick duration;
    Ticket ticket;
    uint32_t handshake;
    /// Still to be looked up; they are the next ones in `lines_`. Without `uses_l1`, they are
    /// requests to other SMs.
    uint32_t lines;
    lower::Action action;
    bool uses_l1;
    bool keeps;  ///< Whether the L1 may keep the data.
    uint16_t extra_latency;
    uint8_t float_bytes = 0;
    bool uses_banks = false;  ///< Of shared memory.
    uint16_t address_delay = 0;
  };

  void describe_shared(Entry& entry, const WarpAccess& access, const lower::Op& op);
  void make_room_for_lines();
  void describe_peers(Entry& entry, const Warp& warp, const WarpAccess& access);
  void describe_global(Entry& entry, const WarpAccess& access, const lower::Op& op);
  void pass_texture_unit(Entry& entry) const;
  bool look_up_lines(Entry& entry, Cycle now);
  void schedule_head();

  Sm& sm_;
  const config::Profile& profile_;
  Cycle next_event_ = kNever, products_end_ = 0;
  Ring<Entry> queue_;
  std::vector<LineAccess> lines_;
  size_t first_line_ = 0, end_line_ = 0;
  Port pipeline_;
  Tick issue_time_, pass_time_;
  Tick busy_ = 0, taken_ = 0;
  uint64_t started_ = 0;
};

}  // namespace warpsim::timing
