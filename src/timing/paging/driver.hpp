#pragma once

#include "timing/paging/migrator.hpp"

namespace warpsim::timing {

/// The unified-memory driver: it serves the page faults of the GPUs and the host, and prefetches.
/// It works in the engine's actions.
class PagingDriver {
 public:
  /// `spans` may be null.
  PagingDriver(const Layout& layout, Engine& engine, Fabric& fabric, PageTable& table,
               std::vector<stats::Span>* spans);

  Residency residency;

  /// Brings a range to `range.to_device`. The fixed cost is `latency`.
  void prefetch(const trace::Transfer& range, int64_t latency, Callback done);
  /// A GPU that cannot page on demand gets all managed memory.
  void prepare_launch(int device, Callback done);
  /// The host touches a range from its first page to its last.
  void touch(const trace::Transfer& range, bool writes, const Callback& done);
  /// Moves a range to a GPU in no time, for what is not timed, or overwrites it anyway.
  void settle(int device, uint64_t address, uint64_t bytes, bool writes);

  /// Adds what the prefetcher has counted.
  void collect(stats::Counters& total) { prefetcher_->collect(total.of_policies); }

 private:
  void await_faults(int device);
  void serve_batch(int device);
  Migrator::Plan plan_batch(int device, stats::Span& span);
  void touch_next(const std::shared_ptr<std::vector<Move>>& left, const Callback& done);
  void bring(std::vector<Move> moves, int64_t latency, Callback done);
  Move widened(Move faulted);
  Migrator& thread(int place, bool serves_faults);
  void record(stats::Span span);

  const Layout& layout_;
  Engine& engine_;
  Fabric& fabric_;
  const PageTable& table_;
  std::vector<stats::Span>* spans_;
  std::unique_ptr<PagePrefetcher> prefetcher_;
  std::map<std::pair<int, bool>, Migrator> threads_;
  Places awake_ = 0;  ///< The GPUs that have faulted since their latest launch.
};

}  // namespace warpsim::timing
