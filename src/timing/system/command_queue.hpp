#pragma once

#include <deque>
#include <set>

#include "timing/engine.hpp"
#include "timing/layout.hpp"
#include "timing/running_kernel.hpp"

namespace warpsim::timing {

/// A batch, with what it takes to time its launches.
struct Work {
  trace::Batch batch;
  std::vector<LaunchPlan> plans;  ///< By command.
  std::shared_ptr<trace::BlockSource> source;
};

/// The host, which issues commands one after another, and the streams in which they wait for each
/// other. The host's own code takes no time. It works in the engine's actions.
class CommandQueue {
 public:
  struct Entry {
    std::shared_ptr<const Work> work;
    size_t index = 0;  ///< In its batch.
    trace::CommandNumber number = 0;
    Cycle issued = kNever;
    uint64_t key_base = 0;  ///< Added to the trace's signal keys, which begin again in each batch.

    size_t awaited = 1;  ///< The host, and its unfinished predecessors.
    std::vector<trace::CommandNumber> followers;
    bool is_finished = false;

    const trace::Command& command() const { return work->batch[index]; }
  };

  /// `start` gets each command when its turn comes, and is to have finish() called for it.
  CommandQueue(const Layout& layout, Engine& engine, std::function<void(const Entry&)> start)
      : layout_(layout), engine_(engine), start_(std::move(start)) {}

  /// The engine is stopped when the host has got through the batch, and unless that ends with a
  /// wait, when every command has finished.
  void add(const std::shared_ptr<const Work>& work);
  void finish(const Entry& finished);
  bool is_empty() const { return entries_.empty(); }
  /// Until it has finished.
  Entry& at(trace::CommandNumber number) { return entries_[number - first_]; }

 private:
  trace::CommandNumber end() const { return first_ + entries_.size(); }
  Cycle cost_on_host(const trace::Command& command) const;
  void issue_next();
  void release(Entry& entry);
  void go_on();

  const Layout& layout_;
  Engine& engine_;
  std::function<void(const Entry&)> start_;
  std::deque<Entry> entries_;  ///< From the oldest that has not finished.
  trace::CommandNumber first_ = 0, next_to_issue_ = 0;
  std::set<trace::CommandNumber> ready_;
  uint64_t batches_ = 0;
  bool host_is_busy_ = false, awaits_all_ = false, is_going_ = false;
};

}  // namespace warpsim::timing
