#pragma once

#include <deque>
#include <memory>

#include "config/occupancy.hpp"
#include "lower/machine.hpp"
#include "timing/message.hpp"
#include "timing/observe/op_tables.hpp"
#include "timing/observe/warp_chart.hpp"
#include "timing/pool.hpp"
#include "trace/addresses.hpp"
#include "trace/commands.hpp"

namespace warpsim::timing {

/// What timing needs to know about a launch besides its trace.
struct LaunchPlan {
  const lower::Program* program = nullptr;
  config::Occupancy occupancy;
  bool is_timed = true;  ///< Otherwise it only warms the L2.
  bool is_charted = false;
  bool polls = false;  ///< Its blocks may wait for each other.
};

/// What a launch did.
struct LaunchRecord {
  stats::Counters counters;
  std::span<const stats::OpCounters> by_op;  ///< Valid until its GPU's next launch.
  stats::MissCurves curves;
  stats::Charts charts;
  bool shared_gpu = false;
};

/// The SMs that hold a cluster's blocks, by rank.
using ClusterSms = std::array<uint16_t, trace::kMostClusterBlocks>;

/// A launch in progress. Its dispatcher changes it; the SMs only read it.
struct RunningKernel {
  LaunchPlan plan;
  uint64_t serial = 0;  ///< Differs for every launch of a run.
  uint64_t blocks = 0;
  uint32_t warps_per_block = 0;
  uint32_t cluster_size = 1;
  int priority = 0;
  Line first_code_line = 0;
  /// Added to the trace's signal keys, which begin again in each batch.
  uint64_t key_base = 0;
  trace::BlockSource* source = nullptr;
  size_t command = 0;  ///< In its batch.
  trace::CommandNumber number = 0;
  bool lockstep = false;
  OpTables* op_tables = nullptr;
  WarpChart* chart = nullptr;  ///< For the SM that gets the first block; may be null.
  /// The blocks on the SMs, by the token of their start_block message.
  Pool<std::shared_ptr<const trace::BlockTrace>> traces;
  std::vector<ClusterSms> cluster_sms;  ///< By the same token, if it has clusters.
};

/// The most that a card runs at once.
constexpr size_t kMostKernels = 128;
/// A GPU's launches. Each takes the first place that is free.
using RunningKernels = std::deque<RunningKernel>;

}  // namespace warpsim::timing
