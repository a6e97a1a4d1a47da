#pragma once

#include "timing/sm/coalescer.hpp"
#include "timing/sm/warp.hpp"

namespace warpsim::timing {

class Sm;

/// Where a block stands in its cluster.
struct ClusterPlace {
  uint32_t rank = 0, size = 1;
  ClusterSms sms{};

  uint32_t sm_of(uint64_t other) const { return sms[other % size]; }
};

/// An SM's end of its ClusterNetwork, with its blocks' part in their clusters' barriers.
class ClusterPort {
 public:
  explicit ClusterPort(Sm& sm);

  /// `place` is the block's in the SM.
  void start_block(size_t place, const RunningKernel& kernel, const Message& start);
  void finish(const Warp& warp, Cycle now);
  const ClusterPlace& place_of(const Warp& warp) const { return blocks_[warp.block].place; }

  /// Returns false if the warp has to wait.
  bool reach_barrier(Warp& warp, const lower::Op& op);

  /// Writes a LineAccess for each other block that an access reaches: that block's SM in `line`,
  /// and a PeerBytes in `filled`. Returns the end of them.
  LineAccess* split(const Warp& warp, const WarpAccess& access, lower::Action action,
                    LineAccess* out) const;
  /// Returns false, having done nothing, if too many requests are unanswered.
  bool request(const LineAccess& part, Ticket ticket, Cycle now);

  ComponentId network() const { return network_; }
  void send_to(uint32_t peer, Message message, Cycle now);
  void receive(const Message& message);

 private:
  /// The masks have a bit for each warp.
  struct Block {
    ClusterPlace place;
    uint64_t cluster = 0;
    uint32_t live = 0, arrived = 0;
    bool has_reported = false;
    Cycle latest_report = 0, released = 0;
    std::vector<Warp*> waiting;
  };

  void report(size_t place, Cycle now);
  void release(Block& block, Cycle now);

  Sm& sm_;
  ComponentId network_;
  std::vector<Block> blocks_;
  int64_t unanswered_ = 0;
};

}  // namespace warpsim::timing
