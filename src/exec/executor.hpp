#pragma once

#include <exception>
#include <functional>

#include "exec/kernel_run.hpp"
#include "trace/dependencies.hpp"

namespace warpsim::exec {

/// What executing one command takes.
struct Task {
  /// For a launch, makes its run.
  std::function<std::unique_ptr<KernelRun>(Signals*)> start;
  uint64_t resident_blocks = 0;  ///< How many timing takes at once.
  bool polls = false;
  bool lockstep = false;
  /// Runs when the command completes, with its run if it is a launch.
  std::function<void(const KernelRun*)> finish;
};

/// Executes one batch of commands, taking turns among the kernels that can run. It works only when
/// asked for a block, but always in the same order, so who asks, and when, changes no result.
class Executor : public trace::BlockSource {
 public:
  Executor(const trace::Batch& batch, std::vector<Task> tasks, const trace::SegmentStore& store);

  std::shared_ptr<const trace::BlockTrace> take_block(size_t command, uint64_t block) override;
  bool run_ahead() override;
  bool needs_clock(size_t command) const override { return tasks_[command].lockstep; }
  void give_clock(size_t command, uint64_t block, uint32_t warp, uint64_t cycle) override;

  /// `observer` sees a running kernel now and then.
  void set_observer(std::function<void(const KernelRun&)> observer) {
    observer_ = std::move(observer);
  }
  /// Executes whatever is left.
  void finish();

 private:
  /// Returns false if nothing can move, or nothing is left.
  bool advance();
  bool advance_each_kernel(Liberty liberty);
  bool is_far_enough_ahead() const;
  void start_ready_commands();
  void complete(size_t command);
  /// Runs until timing has to answer a clock read, and makes the traces so far visible.
  void catch_up(size_t command);
  [[noreturn]] void fail_with_deadlock() const;

  std::vector<Task> tasks_;
  const trace::SegmentStore& store_;
  std::vector<std::unique_ptr<KernelRun>> runs_;
  trace::Dependencies dependencies_;
  std::vector<size_t> running_;
  std::optional<Signals> signals_;
  std::function<void(const KernelRun&)> observer_;
  uint64_t slices_ = 0;
  size_t taking_ = 0;  ///< The command whose block was taken last.
  bool any_lockstep_ = false;
  /// A fault met while running ahead. It is raised when execution is needed that far.
  std::exception_ptr deferred_;
};

}  // namespace warpsim::exec
