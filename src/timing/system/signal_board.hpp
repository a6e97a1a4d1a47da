#pragma once

#include "timing/component.hpp"
#include "timing/layout.hpp"
#include "timing/signal_table.hpp"

namespace warpsim::timing {

/// Where the waits and signals of global memory meet. It is as far from the SMs as the L2 is.
class SignalBoard final : public Component {
 public:
  explicit SignalBoard(Cycle reply_latency)
      : Component(Layout::kSignalBoard), reply_latency_(reply_latency) {}

  Cycle advance(std::span<const Message> arrivals, Cycle /*end*/) override {
    for (const Message& message : arrivals) {
      const auto wake = [&](const Message& wait) {
        send(wait.from, message.arrives + reply_latency_,
             {.token = wait.token, .kind = Message::Kind::wake});
      };
      if (message.kind == Message::Kind::signal) {
        table_.signal(message.line, wake);
      } else if (!table_.hold(message)) {
        wake(message);
      }
    }
    return kNever;
  }

  void clear() { table_.clear(); }

 private:
  Cycle reply_latency_;
  SignalTable table_;
};

}  // namespace warpsim::timing
