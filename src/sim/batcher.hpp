#pragma once

#include "exec/executor.hpp"
#include "exec/host_touches.hpp"
#include "sim/streams.hpp"
#include "sim/timer.hpp"
#include "trace/trace_file.hpp"

namespace warpsim::sim {

/// Gathers a live run's commands. When the host waits, it executes them all, and has them timed or
/// recorded. Timing goes only as far as the host's wait, and does the rest beside later batches.
class Batcher {
 public:
  Batcher(const Options& options, Catalog& catalog, exec::Memory& memory, stats::Results& results,
          const KernelListener& listener);

  StreamOrder streams;
  exec::HostTouches host_touches;
  std::optional<trace::TraceWriter> writer;
  bool misses_host_touches = false;

  trace::SegmentStore* store() { return &*store_; }

  trace::CommandNumber add(Stream& stream, trace::Command command, exec::Task task = {});
  /// For what the host does itself, outside any stream.
  void add_on_host(trace::Command command);
  /// Gives the marker its cycle when timing gets there.
  void watch(const std::shared_ptr<Marker>& marker);

  /// Without `is_call`, the host goes on the moment that they have finished.
  void wait(Commands commands, bool is_call = true);
  void wait_for_all(bool is_call = true);
  void finish();

 private:
  trace::CommandNumber push(trace::Command command, const Commands& after, exec::Task task);
  void add_host_activity();
  void execute();

  const Options& options_;
  exec::Memory& memory_;
  Progress progress_;
  std::vector<uint64_t> bytes_in_use_;  ///< By GPU, as the commands so far have it.
  std::optional<trace::SegmentStore> store_;
  std::optional<Timer> timer_;

  trace::Batch batch_;
  std::vector<exec::Task> tasks_;
  trace::CommandNumber first_ = 0;  ///< Of that batch.
  bool any_polls_ = false;
  std::map<trace::CommandNumber, std::shared_ptr<Marker>> markers_;
};

}  // namespace warpsim::sim
