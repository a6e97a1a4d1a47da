#pragma once

#include <deque>

#include "ptx/bulk_copy.hpp"
#include "timing/pool.hpp"
#include "timing/sm/box_walk.hpp"
#include "timing/sm/cluster_port.hpp"

namespace warpsim::timing {

/// The SM's copy engine (TMA). It takes copies in order, and turns each into requests to the L2,
/// which pass the L1 by.
class BulkCopier {
 public:
  explicit BulkCopier(Sm& sm) : sm_(sm) {}

  /// Returns false if the warp has to wait for room in the queue.
  bool push(Warp& warp, const lower::Op& op, Cycle now);
  Cycle next_event() const { return next_event_; }
  /// Makes one request. Call it at next_event().
  void step(Cycle now);
  void receive(const Message& answer);
  /// Returns the cycle in which the last of the bytes is in shared memory.
  Cycle take_in(uint32_t bytes, Cycle now);
  /// A crossbar credit has come back.
  void unblock(Cycle now) {
    if (next_event_ == kNever && !queue_.empty()) schedule(now);
  }
  void forget_maps() { maps_.clear(); }

 private:
  using Direction = ptx::BulkCopy::Direction;

  struct Copy {
    Direction direction = Direction::load;
    bool reduces = false, holds_warp = false;
    Ticket owner{};
    Cycle ready = 0;
    ClusterPlace place;
    std::vector<trace::Box> boxes;
    std::vector<Message> signals;
    uint64_t group = 0;  ///< Of a store.
    uint32_t receivers = 0;
    uint32_t unfinished = 1;  ///< Its unanswered requests, and one until all have been made.
    uint32_t bytes_to_forward = 0;
    Cycle complete = 0;
  };
  struct CachedMap {
    Line line;
    bool has_arrived;
  };

  void schedule(Cycle earliest);
  /// Each returns false if it has to wait for an answer.
  bool look_up_map(const Copy& copy, Cycle now);
  bool request(uint32_t id, Cycle now);
  void forward(Copy& copy, Cycle now);
  void end_requests(Cycle now);
  void end_part(uint32_t id, Cycle complete);
  void finish(uint32_t id);

  Sm& sm_;
  Cycle next_event_ = kNever, free_at_ = 0;
  Pool<Copy> copies_;
  std::deque<uint32_t> queue_;
  size_t next_box_ = 0;
  BoxWalk walk_;
  Port intake_;
  std::deque<CachedMap> maps_;
};

}  // namespace warpsim::timing
