#pragma once

#include "timing/sm/crossbar_port.hpp"

namespace warpsim::timing {

/// Writes the registers and shared memory of preempted blocks to memory, or reads them back, a line
/// at a time through the SM's port.
class ContextSwitch {
 public:
  ContextSwitch(CrossbarPort& port, Line first_line) : port_(port), first_line_(first_line) {}

  bool is_busy() const { return answered_ < lines_; }
  bool is_saving() const { return kind_ == Message::Kind::write; }

  /// `kind` is a write or a read.
  void start(Message::Kind kind, int64_t bytes, Cycle now) {
    kind_ = kind;
    lines_ = ceil_div(bytes + kControlBytes, kLineBytes);
    requested_ = answered_ = 0;
    request_more(now);
  }
  void count_answer() { ++answered_; }

  /// Call it whenever a credit may have come back.
  void request_more(Cycle now) {
    for (; requested_ < lines_; ++requested_) {
      const Line line = first_line_ + requested_;
      const uint32_t slice = port_.slice_for(line, is_saving());
      if (!port_.can_request(slice)) return;
      port_.request(slice,
                    {.line = line,
                     .token = CrossbarPort::kContext,
                     .value = ~WordMask{0},
                     .kind = kind_,
                     .sectors = kAllSectors},
                    now);
    }
  }

 private:
  /// Program counters, masks and barriers.
  static constexpr int64_t kControlBytes = 1024;

  CrossbarPort& port_;
  Line first_line_;
  Message::Kind kind_ = Message::Kind::read;
  int64_t lines_ = 0, requested_ = 0, answered_ = 0;
};

}  // namespace warpsim::timing
