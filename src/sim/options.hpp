#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>

#include "config/topology.hpp"
#include "stats/results.hpp"

namespace warpsim::sim {

constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

/// How to run, whatever the input is.
struct Options {
  config::Profile profile;
  int gpus = 1;
  config::Topology topology;
  int threads = 1;
  /// Executes without timing.
  bool functional = false;
  /// If set, executes without timing and records a trace here.
  std::string trace_file;
  bool flush_caches = false;
  /// Libraries of policies. They are already loaded in the process that made these options.
  std::vector<std::string> plugins;
  /// Further details, which take time to collect.
  bool records_curves = false, records_charts = false, records_timeline = false;

  /// Only launches whose name matches and whose number, from 1, is in range are timed.
  std::string kernel_pattern;
  uint64_t first_launch = 1, last_launch = kNoLimit;
  uint64_t stop_after = kNoLimit;

  /// Neither changes results. The window is in cycles; 0 is the longest that the links allow.
  int64_t window = 0;
  uint64_t trace_memory_bytes = uint64_t{192} << 20;
  bool shows_progress = false;

  bool is_timed() const { return !functional && trace_file.empty(); }
};

/// Hears of each launch as it finishes.
using KernelListener = std::function<void(const stats::KernelResult&)>;

/// Tells the user something on standard error.
void warn(std::string_view message);

}  // namespace warpsim::sim
