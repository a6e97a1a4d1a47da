#pragma once

#include <functional>

#include "timing/component.hpp"
#include "timing/layout.hpp"
#include "timing/running_kernel.hpp"
#include "timing/system/block_placement.hpp"

namespace warpsim::timing {

/// Hands a kernel's blocks to the SMs, in order and at a finite rate. It takes their traces from
/// the kernel's source, so it must be a serial component.
class Dispatcher final : public Component {
 public:
  /// `on_finished` gets the cycle in which the final flush and the last store are both done.
  Dispatcher(const Layout& layout, RunningKernel& kernel, std::function<void(Cycle)> on_finished);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;
  void collect(stats::Counters& total) override { placement_->collect(total.of_policies); }

  uint64_t dispatched() const { return dispatched_; }
  uint64_t finished() const { return finished_; }

 private:
  void receive(const Message& message);
  void dispatch(Cycle now);

  const Layout& layout_;
  RunningKernel& kernel_;
  std::function<void(Cycle)> on_finished_;
  std::unique_ptr<BlockPlacement> placement_;
  std::vector<int16_t> room_;  ///< By SM.
  int64_t total_room_ = 0, first_wave_ = 0;
  uint64_t blocks_ = 0, dispatched_ = 0, finished_ = 0, drained_ = 0;
  Tick interval_;
  Tick can_dispatch_ = 0;
  Port returns_;
  Cycle flushed_ = 0;
};

}  // namespace warpsim::timing
