#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/dim3.hpp"
#include "stats/details.hpp"

namespace warpsim::stats {

/// One launch. Without timing, only the PTX instruction count is filled in after `shared_bytes`.
struct KernelResult {
  uint64_t launch = 0;  ///< Counted from 1, over all launches of the run.
  std::string name, symbol;
  int device = 0;
  Dim3 grid, block;
  uint64_t shared_bytes = 0;

  int registers = 0;
  bool registers_estimated = false;
  int64_t blocks_per_sm = 0;
  std::string occupancy_limit;
  int64_t l1_bytes = 0, l2_bytes = 0;
  int64_t start_cycle = 0, cycles = 0;
  Counters counters;
  size_t details = 0;  ///< Its entry in Results::details, if there is one.
};

/// With more launches than this, reports add together those of one kernel and shape.
constexpr size_t kMostSeparateLaunches = 4;

/// Equal for launches that reports add together. One that is `separate` stands alone.
inline std::string group_of(const KernelResult& kernel, bool separate) {
  return kernel.symbol + ' ' + kernel.block.text() + ' ' + std::to_string(kernel.device) + ' ' +
         std::to_string(kernel.shared_bytes) + ' ' + std::to_string(separate ? kernel.launch : 0);
}

/// A copy between device memories.
struct CopyResult {
  int from_device = 0, to_device = 0;
  uint64_t bytes = 0;
  int64_t start_cycle = 0, cycles = 0;
};

struct Results {
  bool timed = true;
  int64_t cycles = 0;                 ///< Of the whole run, copies included.
  std::vector<KernelResult> kernels;  ///< In launch order.
  std::vector<CopyResult> copies;
  std::vector<KernelDetails> details;
  /// What a reader of these results should know about how they came about.
  std::vector<std::string> notes;

  /// Launches on different GPUs can finish in any order.
  void add(const KernelResult& kernel) {
    kernels.insert(std::ranges::upper_bound(kernels, kernel.launch, {}, &KernelResult::launch),
                   kernel);
  }
};

}  // namespace warpsim::stats
