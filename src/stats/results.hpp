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
  int stream = 0;
  bool shared_gpu = false;  ///< With another kernel, for some of its time.
};

/// With more launches than this, reports add together those of one kernel and shape.
constexpr size_t kMostSeparateLaunches = 4;

/// Equal for launches that reports add together. One that is `separate` stands alone.
inline std::string group_of(const KernelResult& kernel, bool separate) {
  return kernel.symbol + ' ' + kernel.block.text() + ' ' + std::to_string(kernel.device) + ' ' +
         std::to_string(kernel.shared_bytes) + ' ' + std::to_string(separate ? kernel.launch : 0);
}

struct CopyResult {
  int from_device = 0, to_device = 0;  ///< Negative for the host.
  uint64_t bytes = 0;
  int64_t start_cycle = 0, cycles = 0;
  std::string route;  ///< "NVLink", "PCIe" or "staged"; empty within a GPU.
};

/// One GPU over the whole run.
struct DeviceResult {
  uint64_t peak_memory = 0;
  int64_t kernel_cycles = 0;  ///< In which at least one kernel was running.
  int64_t link_bytes = 0;     ///< Sent and received.
  Counters counters;
};

/// One direction of a link that carried something.
struct LinkResult {
  /// Traffic without a pause.
  struct Burst {
    int64_t start_cycle = 0, end_cycle = 0, bytes = 0;
  };

  std::string from, to, kind;
  int64_t bytes = 0, busy_cycles = 0;  ///< The bytes leave out headers.
  std::vector<Burst> bursts;           ///< Only for a timeline.
};

/// A bar of the timeline.
struct Span {
  int device = 0;  ///< Negative for the host.
  std::string track, name;
  int64_t start_cycle = 0, end_cycle = 0;
  std::map<std::string, int64_t> figures;
  int64_t queued_cycles = 0;  ///< From the host's call to its start.
};

struct Results {
  bool timed = true;
  int64_t cycles = 0;                 ///< Of the whole run, copies included.
  std::vector<KernelResult> kernels;  ///< In launch order.
  std::vector<CopyResult> copies;     ///< Between device memories.
  std::vector<CopyResult> host_copies;
  std::string system;
  std::vector<DeviceResult> devices;
  std::vector<LinkResult> links;
  std::vector<Span> spans;  ///< Only for a timeline.
  std::vector<KernelDetails> details;
  /// What a reader of these results should know about how they came about.
  std::vector<std::string> notes;

  /// Launches of different streams can finish in any order.
  void add(const KernelResult& kernel) {
    kernels.insert(std::ranges::upper_bound(kernels, kernel.launch, {}, &KernelResult::launch),
                   kernel);
  }
};

}  // namespace warpsim::stats
