#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "stats/counters.hpp"
#include "timing/message.hpp"
#include "timing/observe/activity_bins.hpp"

namespace warpsim::timing {

using stats::ActivitySample;
using stats::Counter;

/// The messages that one thread has sent on their way, by receiver.
struct alignas(64) Mail {
  struct alignas(32) Box {
    std::vector<Message> messages;
    Cycle earliest = kNever;  ///< Of those that the engine has not yet heard of.
  };

  void add(const Message& message) {
    Box& box = boxes[message.to];
    if (box.earliest == kNever) news.push_back(message.to);
    box.earliest = std::min(box.earliest, message.arrives);
    box.messages.push_back(message);
  }

  size_t worker = 0;
  std::vector<Box> boxes;
  std::vector<ComponentId> news;  ///< The boxes with an `earliest`.
};

/// A part of the system that keeps to itself. It affects others only through messages, which take
/// long enough that components can advance separately for a while.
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
  void connect(Mail& mail) { mail_ = &mail; }

  void send(ComponentId to, Cycle arrives, Message message) {
    message.arrives = arrives;
    message.from = id_;
    message.to = to;
    message.serial = sent_++;
    mail_->add(message);
  }

  /// `activity` has an entry for each host thread, or is null.
  void report_activity_to(ActivityBins* activity) { activity_ = activity; }
  void note(ActivityBins::Event event, Cycle now, int64_t count) {
    if (activity_ != nullptr) [[unlikely]]
      activity_[worker()].add(event, now, count);
  }

  stats::Counters counters;

 protected:
  /// The number of the host thread that is advancing it.
  size_t worker() const { return mail_->worker; }

  /// `advance` for a component with one kind of event, which is due at `next_event()`. In a cycle,
  /// messages come first.
  static Cycle interleave(std::span<const Message> arrivals, Cycle end, auto next_event,
                          auto receive, auto act) {
    for (auto message = arrivals.begin();;) {
      const Cycle next = next_event();
      if (message != arrivals.end() && message->arrives <= next) {
        receive(*message++);
      } else if (next < end) {
        act(next);
      } else {
        return next;
      }
    }
  }

 private:
  Mail* mail_ = nullptr;
  ActivityBins* activity_ = nullptr;
  ComponentId id_;
  uint16_t sent_ = 0;
};

}  // namespace warpsim::timing
