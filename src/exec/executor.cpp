#include "exec/executor.hpp"

#include "base/error.hpp"

namespace warpsim::exec {
namespace {

constexpr size_t kCommandsAhead = 4;
constexpr uint64_t kSlicesPerObservation = 256;

/// Kernels of one GPU take turns only if some may wait for others, or for timing. Otherwise one
/// after another is an order that the streams allow, and keeps little of their traces in memory.
trace::Dependencies order_of(const trace::Batch& batch, const std::vector<Task>& tasks) {
  trace::Dependencies order(batch);
  if (std::ranges::any_of(tasks, [](const Task& task) { return task.polls || task.lockstep; }))
    return order;
  std::map<int, size_t> latest;
  for (size_t index = 0; index < batch.size(); ++index) {
    const trace::Command& command = batch[index];
    for (const int device :
         {command.device, command.transfer.from_device, command.transfer.to_device}) {
      if (device == trace::kHost) continue;
      const size_t before = std::exchange(latest.try_emplace(device, index).first->second, index);
      if (before != index) order.add(before, index);
    }
  }
  return order;
}

}  // namespace

Executor::Executor(const trace::Batch& batch, std::vector<Task> tasks,
                   const trace::SegmentStore& store)
    : tasks_(std::move(tasks)),
      store_(store),
      runs_(batch.size()),
      dependencies_(order_of(batch, tasks_)) {
  if (std::ranges::any_of(tasks_, &Task::polls)) signals_.emplace();
  any_lockstep_ = std::ranges::any_of(tasks_, &Task::lockstep);
}

void Executor::start_ready_commands() {
  while (const std::optional<size_t> command = dependencies_.take_ready()) {
    if (!tasks_[*command].start) {
      complete(*command);
      continue;
    }
    runs_[*command] = tasks_[*command].start(signals_ ? &*signals_ : nullptr);
    running_.push_back(*command);
  }
}

void Executor::complete(size_t command) {
  if (tasks_[command].finish) tasks_[command].finish(runs_[command].get());
  dependencies_.finish(command);
}

bool Executor::advance_each_kernel(Liberty liberty) {
  bool progressed = false;
  std::erase_if(running_, [&](size_t command) {
    progressed |= runs_[command]->advance(progressed ? Liberty::usual : liberty);
    if (!runs_[command]->is_finished()) return false;
    complete(command);
    runs_[command]->release_blocks();
    return true;
  });
  return progressed;
}

bool Executor::advance() {
  if (deferred_) std::rethrow_exception(deferred_);
  start_ready_commands();
  if (observer_ && ++slices_ % kSlicesPerObservation == 0 && !running_.empty())
    observer_(*runs_[running_[0]]);
  if (advance_each_kernel(Liberty::usual)) return true;
  if (std::ranges::any_of(running_, [&](size_t i) { return runs_[i]->waits_for_clock(); }))
    return false;
  return advance_each_kernel(Liberty::past_spinning_lanes) ||
         advance_each_kernel(Liberty::past_warp_collectives);
}

void Executor::catch_up(size_t command) {
  while (!(runs_[command] && runs_[command]->is_finished()) && advance()) {
  }
  const bool can_go_on =
      std::ranges::any_of(running_, [&](size_t i) { return runs_[i]->waits_for_clock(); });
  if (!runs_[command] || (!runs_[command]->is_finished() && !can_go_on)) fail_with_deadlock();
  for (const size_t running : running_) runs_[running]->publish();
}

std::shared_ptr<const trace::BlockTrace> Executor::take_block(size_t command, uint64_t block) {
  taking_ = command;
  if (tasks_[command].lockstep && block == 0) catch_up(command);
  for (;;) {
    if (runs_[command]) {
      if (auto trace = runs_[command]->take_block()) return trace;
    }
    if (!advance()) fail_with_deadlock();
  }
}

// A whole wave can end at once. Running further ahead than that would only push traces out of the
// host's caches.
bool Executor::is_far_enough_ahead() const {
  return store_.is_full() || std::ranges::any_of(running_, [&](size_t command) {
           return command > taking_ + kCommandsAhead ||
                  runs_[command]->untaken_blocks() > tasks_[command].resident_blocks;
         });
}

bool Executor::run_ahead() {
  // Kernels in lockstep change traces that timing is reading.
  if (any_lockstep_ || deferred_ || is_far_enough_ahead()) return false;
  try {
    return advance();
  } catch (const Error&) {
    deferred_ = std::current_exception();
    return false;
  }
}

void Executor::give_clock(size_t command, uint64_t block, uint32_t warp, uint64_t cycle) {
  runs_[command]->give_clock(block, warp, cycle);
  catch_up(command);
}

void Executor::finish() {
  while (advance()) {
  }
  if (!running_.empty()) fail_with_deadlock();
}

void Executor::fail_with_deadlock() const {
  std::string waits;
  for (const size_t command : running_) waits += "\n" + runs_[command]->describe_waits();
  fail(
      "deadlock: no warp can go on. Kernels of one stream run one after another, a block starts "
      "only when there is room for it, and all that is queued is executed when the host waits.{}",
      waits);
}

}  // namespace warpsim::exec
