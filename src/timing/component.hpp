#pragma once

#include <span>
#include <vector>

#include "stats/counters.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

using stats::Counter;

/// A part of the system that keeps to itself. It affects others only through messages, none of
/// which arrives before the engine's current window ends, so components can advance in any order.
class alignas(64) Component {
 public:
  explicit Component(ComponentId id) : id_(id) {}
  Component(Component&&) = delete;
  virtual ~Component() = default;

  /// Handles `arrivals`, which are in order, and all of its own events before `end`. Returns the
  /// cycle of its next own event, or kNever.
  virtual Cycle advance(std::span<const Message> arrivals, Cycle end) = 0;

  /// Adds what it has counted to `total`, and starts again from zero.
  virtual void collect(stats::Counters& total) {
    total += counters;
    counters = {};
  }

  ComponentId id() const { return id_; }

  void send(ComponentId to, Cycle arrives, const Message& contents) {
    Message& message = outbox.emplace_back(contents);
    message.arrives = arrives;
    message.from = id_;
    message.to = to;
  }

  std::vector<Message> outbox;
  stats::Counters counters;

 private:
  ComponentId id_;
};

}  // namespace warpsim::timing
