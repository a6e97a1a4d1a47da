#pragma once

#include "config/network.hpp"
#include "stats/results.hpp"
#include "timing/layout.hpp"

namespace warpsim::timing {

/// What one packet, or one run of a copy's packets, carries in one direction.
struct Load {
  uint32_t bytes = 0;  ///< Of the data, in whichever direction that travels.
  bool is_copy = false;
  bool reads = false;  ///< The data comes back in the answer.
  bool writes = false;
};

/// One direction of a link.
class Wire {
 public:
  Wire(const config::Network::Channel& channel, const Layout& layout, bool records_bursts);

  Cycle latency() const { return latency_; }
  /// How long the request or the answer holds the wire.
  Tick duration(const Load& load, bool is_answer) const;

  /// When the first and the last byte pass a point.
  struct Passage {
    Tick head, tail;
  };
  /// Returns when it reaches the far end. A node forwards the head before it has the tail, and
  /// what carries no data passes what does.
  Passage carry(const Load& load, bool is_answer, Passage ready);

  /// Without its names.
  stats::LinkResult result() const;

 private:
  void record(Cycle start, Cycle end, int64_t bytes);

  config::Network::Channel channel_;
  Cycle latency_;
  double ticks_per_second_;
  Port port_;
  Tick busy_ = 0;
  int64_t bytes_ = 0;
  bool records_bursts_;
  std::vector<stats::LinkResult::Burst> bursts_;
};

}  // namespace warpsim::timing
