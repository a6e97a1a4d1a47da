#pragma once

#include <array>
#include <deque>

#include "timing/component.hpp"
#include "timing/memory/dram_device.hpp"

namespace warpsim::timing {

/// The controller of one pseudo-channel. Reads go first; writes are held back, and drained together
/// when their queue fills or no read waits, because turning the bus round is slow.
class DramController final : public Component {
 public:
  DramController(const Layout& layout, int index);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;
  void collect(stats::Counters& total) override {
    scheduler_->collect(total.of_policies);
    Component::collect(total);
  }

 private:
  using BankMask = uint64_t;

  /// The reads, or the writes.
  struct Queue {
    std::vector<std::vector<DramRequest>> by_bank;
    BankMask banks = 0;  ///< Those with a request.
    int64_t size = 0, capacity = 0;
    std::deque<Message> overflow;  ///< Not yet visible to the scheduler.
  };

  void accept(const Message& request);
  /// Opens rows for the banks' next requests, and finds the access that can start first.
  void plan();
  void choose_direction();
  void start_access();

  const Layout& layout_;
  DramDevice device_;
  Interleave bank_of_row_;
  uint64_t lines_per_row_;
  std::unique_ptr<DramScheduler> scheduler_;
  std::array<Queue, 2> queues_;
  uint64_t arrivals_ = 0;

  bool writing_ = false;
  int64_t writes_to_drain_ = 0;
  int64_t reads_before_drain_ =
      0;                          ///< Those that waited through the last drain go before the next.
  BankMask prepared_ = 0;         ///< Banks whose chosen request's row is open, or opening.
  std::vector<uint32_t> chosen_;  ///< By bank.
  Tick now_ = 0;
  Tick next_start_ = to_ticks(kNever);
  size_t next_bank_ = 0;
};

}  // namespace warpsim::timing
