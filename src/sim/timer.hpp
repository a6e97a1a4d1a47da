#pragma once

#include <memory>
#include <regex>

#include "sim/catalog.hpp"
#include "sim/detail_collector.hpp"
#include "sim/options.hpp"
#include "sim/progress.hpp"
#include "timing/system/system.hpp"

namespace warpsim::sim {

/// Which launches the user wants results for.
class Selection {
 public:
  explicit Selection(const Options& options);
  bool has(uint64_t launch, const std::string& name) const;

 private:
  uint64_t first_, last_;
  std::optional<std::regex> pattern_;
};

/// What can be said of a launch without timing it.
stats::KernelResult describe_launch(const trace::Command& command, const ptx::Kernel& kernel,
                                    uint64_t number);

/// Times batches of commands, whether they are being executed or come from a file, so that both
/// give the same numbers.
class Timer {
 public:
  using MarkerListener = std::function<void(trace::CommandNumber, timing::Cycle)>;

  Timer(const Options& options, Catalog& catalog, stats::Results& results,
        KernelListener listener = {}, MarkerListener on_marker = {});

  /// Returns when the host has got through the batch.
  void run(trace::Batch batch, std::shared_ptr<trace::BlockSource> source);
  bool is_idle() const { return system_.is_idle(); }
  /// Runs what is left, and completes the results.
  void finish();

 private:
  timing::LaunchPlan plan(const trace::Command& command, trace::CommandNumber number);
  void add(const timing::CommandTiming& timing);
  void add_launch(stats::KernelResult result, const timing::CommandTiming& timing);

  const Options& options_;
  Catalog& catalog_;
  stats::Results& results_;
  KernelListener listener_;
  MarkerListener on_marker_;
  Selection selection_;
  Progress progress_;
  uint64_t launches_ = 0;
  trace::CommandNumber commands_ = 0;
  DetailCollector details_;
  std::map<trace::CommandNumber, stats::KernelResult> planned_;  ///< The launches to be timed.
  timing::System system_;
};

}  // namespace warpsim::sim
