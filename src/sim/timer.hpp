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
  Timer(const Options& options, Catalog& catalog, stats::Results& results,
        KernelListener listener = {});

  /// Returns the cycle at which each command ended.
  std::vector<timing::Cycle> run(const trace::Batch& batch, trace::BlockSource& source);
  /// Adds the details to the results.
  void finish();

 private:
  timing::LaunchPlan plan(const trace::Command& command, stats::KernelResult& result);

  const config::Profile& profile_;
  Catalog& catalog_;
  stats::Results& results_;
  KernelListener listener_;
  Selection selection_;
  Progress progress_;
  uint64_t launches_ = 0;
  DetailCollector details_;
  std::vector<stats::KernelResult> planned_;  ///< By command of the current batch.
  timing::System system_;
};

}  // namespace warpsim::sim
