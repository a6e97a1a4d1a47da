#pragma once

#include "timing/running_kernel.hpp"

namespace warpsim::timing {

/// What an SM keeps for each kernel that it has blocks of. What every instruction needs comes
/// first.
struct alignas(64) ResidentKernel {
  const lower::Op* ops = nullptr;
  stats::OpCounters* op_counters = nullptr;
  lower::ScoreboardMask long_scoreboards = 0;
  Line first_code_line = 0, code_end = 0;
  const RunningKernel* running = nullptr;
  uint32_t unanswered_stores = 0;
  uint8_t index = 0;  ///< Among its GPU's kernels.
  bool uses_async = false;

  uint64_t serial = 0;
  uint32_t blocks = 0;
  uint32_t unreported_blocks = 0;  ///< Finished, though their stores may not be.
  uint64_t last_access = 0;        ///< Its place in the load/store unit's order, at the latest.
  Cycle active_since = 0;

  stats::OpCounters& counters_of(const lower::Op& op) const { return op_counters[&op - ops]; }
};

}  // namespace warpsim::timing
