#pragma once

#include "timing/running_kernel.hpp"
#include "timing/sm/crossbar_port.hpp"
#include "timing/sm/load_store_unit.hpp"
#include "timing/sm/read_only_caches.hpp"
#include "timing/sm/sub_core.hpp"

namespace warpsim::timing {

/// A streaming multiprocessor. It holds the resident blocks and their barriers, and steps its parts
/// from one event to the next.
class Sm final : public Component {
 public:
  /// `kernel` is where the GPU keeps its current launch.
  Sm(const Layout& gpu, uint32_t index, const RunningKernel& kernel);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;
  void collect(stats::Counters& total) override;

  // The rest is for its parts.
  const Layout& layout;
  CrossbarPort port;
  LoadStoreUnit load_store;
  ReadOnlyCaches read_only;

  Cycle now() const { return now_; }
  const RunningKernel& kernel() const { return kernel_; }
  const lower::Op* ops() const { return ops_; }
  stats::OpCounters& counters_of(const lower::Op& op) { return op_counters_[&op - ops_]; }
  Line code_end() const { return code_end_; }
  uint64_t local_base(uint32_t slot) const;

  Warp& warp(uint32_t slot) { return warps_[slot]; }
  void expect(Ticket ticket) { warps_[ticket.slot].expect(ticket.scoreboard); }
  void resolve(Ticket ticket, Cycle ready) {
    Warp& owner = warps_[ticket.slot];
    owner.core->resolve(owner, ticket.scoreboard, ready);
  }

  /// If the warp `waits`, it goes on through SubCore::leave_barrier.
  void arrive(Warp& warp, trace::Barrier barrier, bool waits);
  void give_clock(const Warp& warp, Cycle now) const;
  void finish(Warp& warp);

 private:
  struct Block {
    struct Barrier {
      uint8_t arrived = 0, expected = 0;
      uint32_t waiting = 0;
    };
    uint64_t index = 0;
    uint32_t token = 0;
    uint32_t live_warps = 0;
    std::array<Barrier, 16> barriers{};
  };

  static constexpr size_t kMostSubCores = 8;
  /// Arrivals at barriers are counted one after another, as measured on an H100.
  static constexpr Cycle kBarrierArrivalCycles = 2;

  void prepare(size_t arrivals);
  template <size_t kCores>
  Cycle run(std::span<const Message> arrivals, Cycle end);
  void receive(const Message& message);
  void begin_kernel();
  void start_block(const Message& message);
  void release_if_complete(uint32_t block, Block::Barrier& barrier);
  void report_if_drained();

  uint32_t index_;
  const RunningKernel& kernel_;
  uint64_t kernel_serial_ = 0;
  const lower::Op* ops_ = nullptr;
  stats::OpCounters* op_counters_ = nullptr;
  Line code_end_ = 0;
  uint32_t scoreboards_ = 0;
  uint32_t used_slots_ = 0;

  int64_t issued_before_ = 0;  ///< When the last window began.

  Cycle now_ = 0;
  std::array<Cycle, kMostSubCores> core_events_;  ///< Each sub-core's next.
  std::vector<SubCore> sub_cores_;
  std::vector<Warp> warps_;
  std::vector<Block> blocks_;
  Port barrier_unit_;
  uint32_t resident_blocks_ = 0;
  uint32_t unreported_blocks_ = 0;  ///< Finished, though their stores may not be.
  Cycle active_since_ = 0;
};

}  // namespace warpsim::timing
