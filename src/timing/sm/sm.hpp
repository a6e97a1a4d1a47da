#pragma once

#include "timing/running_kernel.hpp"
#include "timing/sm/async_units.hpp"
#include "timing/sm/context_switch.hpp"
#include "timing/sm/fence_unit.hpp"
#include "timing/sm/load_store_unit.hpp"
#include "timing/sm/read_only_caches.hpp"
#include "timing/sm/sub_core.hpp"

namespace warpsim::timing {

/// A streaming multiprocessor. It holds the resident blocks and their barriers, and steps its parts
/// from one event to the next.
class Sm final : public Component {
 public:
  Sm(const Layout& gpu, uint32_t index, const RunningKernels& kernels, const PageTable& pages);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;
  void collect(stats::Counters& total) override;
  /// The chart may be null.
  void report_to(WarpChart* chart);

  // The rest is for its parts.
  const Layout& layout;
  CrossbarPort port;
  LoadStoreUnit load_store;
  ReadOnlyCaches read_only;
  FenceUnit fences;
  std::unique_ptr<AsyncUnits> async;  ///< Null before Hopper.

  Cycle now() const { return now_; }
  ResidentKernel& kernel(Ticket ticket) { return kernels_[ticket.kernel]; }
  uint64_t local_base(Ticket ticket) const;

  Warp& warp(uint32_t slot) { return warps_[slot]; }
  void expect(Ticket ticket) { warps_[ticket.slot].expect(ticket.scoreboard); }
  void resolve(Ticket ticket, Cycle ready) {
    Warp& owner = warps_[ticket.slot];
    owner.core->resolve(owner, ticket.scoreboard, ready);
  }

  /// If the warp `waits`, it goes on through SubCore::resume.
  void arrive(Warp& warp, trace::Barrier barrier, bool waits);
  /// Returns the cycle in which an arrival at a barrier is counted.
  Cycle count_arrival() { return barrier_unit_.reserve(now_, kBarrierArrivalCycles); }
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
    std::array<uint16_t, kWarpSize> slots{};  ///< Of its warps.
  };

  static constexpr size_t kMostSubCores = 8;
  /// Arrivals at barriers are counted one after another, as measured on an H100.
  static constexpr Cycle kBarrierArrivalCycles = 2;

  void prepare(size_t arrivals);
  template <size_t kCores>
  Cycle run(std::span<const Message> arrivals, Cycle end);
  void receive(const Message& message);
  void add_sub_cores();
  ResidentKernel& admit(uint32_t index);
  void start_block(const Message& message);
  uint32_t slots_per_set() const {
    return round_up(layout.profile.sm.max_warps, layout.profile.sm.sub_cores);
  }
  void add_slot();
  void release_if_complete(Block& block, Block::Barrier& barrier);
  void leave(ResidentKernel& kernel);
  void report_drained_kernels();

  // Preemption, in preemption.cpp.
  void receive_order(const Message& order);
  void continue_switch();
  void swap_blocks();

  uint32_t index_;
  const RunningKernels& running_;
  std::vector<ResidentKernel> kernels_;  ///< In the same places.
  const ResidentKernel* latest_ = nullptr;
  uint32_t scoreboards_ = 0;
  uint32_t first_slot_ = 0, used_slots_ = 0;
  int64_t l1_bytes_ = -1;

  int64_t issued_before_ = 0;  ///< When the last window began.

  Cycle now_ = 0;
  Cycle async_event_ = kNever;
  std::array<Cycle, kMostSubCores> core_events_;  ///< Each sub-core's next.
  std::vector<SubCore> sub_cores_;
  std::vector<Warp> warps_;
  std::vector<uint8_t> is_taken_;  ///< By slot.
  std::vector<Block> blocks_;
  Port barrier_unit_;
  uint32_t resident_blocks_ = 0;
  bool uses_async_ = false;   ///< Some kernel has, so far.
  bool is_draining_ = false;  ///< A kernel has no blocks here, but some that are unreported.
  Cycle active_since_ = 0;

  /// Saved blocks keep their warps' slots and their sub-cores. Others get a second set of both.
  std::vector<SubCore> other_sub_cores_;
  ContextSwitch switch_;
  std::vector<Message> orders_;  ///< Those that wait for the switch.
  Cycle saved_at_ = 0;
};

}  // namespace warpsim::timing
