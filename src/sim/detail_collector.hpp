#pragma once

#include "ptx/kernel.hpp"
#include "stats/results.hpp"
#include "timing/running_kernel.hpp"

namespace warpsim::sim {

/// Adds up the details of the launches that reports show together, so that they take no more room
/// for many launches than for one.
class DetailCollector {
 public:
  explicit DetailCollector(bool records_charts) : records_charts_(records_charts) {}

  /// Gives a launch that is to be timed its entry. Returns whether it should be charted.
  bool enrol(stats::KernelResult& result, const ptx::Kernel& kernel, const lower::Program& program);
  /// Also counts the launch's floating-point operations.
  void add(stats::KernelResult& result, const timing::LaunchRecord& record);
  std::vector<stats::KernelDetails> finish() const;

 private:
  struct Entry {
    const ptx::Kernel* kernel;
    const lower::Program* program;
    std::vector<stats::OpCounters> by_op;
    stats::KernelDetails details;
  };

  bool records_charts_;
  size_t launches_ = 0;
  std::map<std::string, size_t> entry_of_;
  std::vector<Entry> entries_;
};

}  // namespace warpsim::sim
