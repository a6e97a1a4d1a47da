#pragma once

#include <functional>

#include "timing/component.hpp"
#include "timing/layout.hpp"
#include "trace/commands.hpp"

namespace warpsim::timing {

/// Copies device memory a line at a time: it reads through its own GPU's L2 and writes through the
/// destination's. Between GPUs each line is a packet on the NVLinks, which the other GPU's engine
/// receives.
class CopyEngine final : public Component {
 public:
  /// `on_finished` gets the cycle in which the last write is acknowledged.
  CopyEngine(const Layout& layout, std::function<void(Cycle)> on_finished);

  /// The copy starts with the next `begin` message.
  void prepare(const trace::Transfer& transfer, ComponentId destination_engine);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;

 private:
  void receive(const Message& message);
  void read_next(Cycle now);
  /// `token` names the engine that is to be told when the write is done.
  void request(Message::Kind kind, Line line, uint32_t token, Cycle now);
  void count_written(Cycle now);

  const Layout& layout_;
  std::function<void(Cycle)> on_finished_;
  Tick packet_time_;
  Port link_;

  Line from_ = 0, to_ = 0;
  ComponentId destination_ = 0;
  uint64_t lines_ = 0, requested_ = 0, read_ = 0, written_ = 0;
  bool running_ = false;
  Tick can_read_ = 0;
};

}  // namespace warpsim::timing
