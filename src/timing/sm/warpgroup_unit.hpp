#pragma once

#include <deque>

#include "timing/sm/warp.hpp"

namespace warpsim::timing {

class Sm;

/// Feeds wgmmas to the Tensor Cores, in order for each sub-core. Their operands come from shared
/// memory, whose banks they share with loads and stores.
class WarpgroupUnit {
 public:
  explicit WarpgroupUnit(Sm& sm) : sm_(sm) {}

  /// Returns false if the warp has to wait for room in the queue.
  bool push(Warp& warp, const lower::Op& op, Cycle now);

 private:
  struct Product {
    uint16_t slot;
    uint64_t group;
    const lower::Op* op;
  };
  using Queue = std::deque<Product>;

  void start(Queue& queue, Cycle now);
  void finish(Queue& queue);

  Sm& sm_;
  std::deque<Queue> queues_;  ///< By sub-core.
  Port banks_;
  Cycle last_start_ = 0;
  Tick load_store_time_ = 0;  ///< What that unit had used by then.
};

}  // namespace warpsim::timing
