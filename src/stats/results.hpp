#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/dim3.hpp"
#include "stats/counters.hpp"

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
};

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
  /// What a reader of these results should know about how they came about.
  std::vector<std::string> notes;

  /// Launches on different GPUs can finish in any order.
  void add(const KernelResult& kernel) {
    kernels.insert(std::ranges::upper_bound(kernels, kernel.launch, {}, &KernelResult::launch),
                   kernel);
  }
};

}  // namespace warpsim::stats
