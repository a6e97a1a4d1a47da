#pragma once

#include "exec/state.hpp"

namespace warpsim::exec {

/// Why a warp stopped running.
enum class Pause : uint8_t {
  yielded,  ///< Other warps may go first.
  idle,     ///< It polled in vain, and that iteration has been taken out of its trace.
  barrier,
  clock,
  exited,
};

/// How far lanes may run ahead of lanes of their own warp that are spinning. Raised only while
/// nothing else can move, so that warps otherwise stay converged.
enum class Liberty : uint8_t { usual, past_spinning_lanes, past_warp_collectives };

/// Runs one warp's lanes through the control-flow graph until the warp has to wait.
Pause run_warp(Warp& warp, Liberty liberty);

/// Moves what the warp has traced so far into its block's trace.
void cut_segment(Warp& warp);

/// Each completes the instruction at which the warp paused.
void leave_barrier(Warp& warp);
void finish_clock_read(Warp& warp, uint64_t cycle);

}  // namespace warpsim::exec
