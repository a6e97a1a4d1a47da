#pragma once

#include <deque>
#include <queue>

#include "exec/warp_runner.hpp"

namespace warpsim::exec {

/// One launch in execution: admits its blocks in order, and gives their warps turns.
///
/// The warp that has run the fewest instructions goes next. That shares a work queue out as a card
/// would, yet depends on no latency.
class KernelRun {
 public:
  struct Options {
    /// Blocks that are resident together. One cluster is enough unless they depend on others.
    uint64_t wave = 1;
    /// Clock reads wait for give_clock(). Otherwise they count instructions from `first_cycle`.
    bool lockstep = false;
    uint64_t first_cycle = 0;
    trace::SegmentStore* store = nullptr;
  };

  KernelRun(LaunchState launch, std::span<const uint64_t> variables, const Options& options);
  KernelRun(KernelRun&&) = delete;

  /// Runs for a short while. Returns false if no warp could get anywhere.
  bool advance(Liberty liberty);
  const ptx::Kernel& kernel() const { return *launch_.program->kernel; }
  uint64_t blocks() const { return launch_.shape.grid.volume(); }
  uint64_t finished_blocks() const { return finished_blocks_; }
  uint64_t untaken_blocks() const { return untaken_.size(); }
  bool is_finished() const { return finished_blocks_ == blocks(); }
  /// Frees a finished launch's registers and shared memory.
  void release_blocks() {
    unpublished_.clear();
    spare_.clear();
  }
  uint64_t instructions() const { return instructions_; }
  /// What the counted clock reads after the last instruction so far.
  uint64_t counted_cycle() const;

  /// The next block's trace, if it is ready.
  std::shared_ptr<const trace::BlockTrace> take_block();

  bool waits_for_clock() const { return clock_waiters_ > 0; }
  void give_clock(uint64_t block, uint32_t warp, uint64_t cycle);
  /// Adds everything executed so far to the traces of unfinished blocks.
  void publish();

  /// What each unfinished warp waits for.
  std::string describe_waits() const;

 private:
  struct Turn {
    int64_t time;
    uint64_t order;
    Warp* warp;
    bool operator<(const Turn& other) const {
      return std::tie(time, order) > std::tie(other.time, other.order);
    }
  };

  void admit_blocks();
  void make_ready(Warp& warp);
  void wake_idle_warps();
  /// Returns whether the warp got anywhere.
  bool give_turn(Warp& warp, Liberty liberty);
  void arrive(Warp& warp);
  void release_if_complete(ThreadBlock& block, ThreadBlock::Barrier& barrier);
  void arrive_in_cluster(Warp& warp);
  void count_cluster_arrival(Cluster& cluster);
  void retire(Warp& warp);
  std::string describe_wait(const Warp& warp) const;

  LaunchState launch_;
  Options options_;
  std::map<uint64_t, std::unique_ptr<Cluster>> resident_;  ///< By their first blocks.
  std::vector<std::unique_ptr<Cluster>> spare_;
  std::priority_queue<Turn> ready_;
  std::vector<Warp*> idle_;
  std::vector<Warp*> unpublished_;
  std::deque<std::shared_ptr<trace::BlockTrace>> untaken_;
  uint64_t admitted_blocks_ = 0, finished_blocks_ = 0;
  uint64_t instructions_ = 0;
  uint64_t turns_since_wake_ = 0;
  uint64_t clock_waiters_ = 0;
  int64_t now_ = 0, latest_ = 0;
};

}  // namespace warpsim::exec
