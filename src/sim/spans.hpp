#pragma once

#include "timing/system/system.hpp"

namespace warpsim::sim {

/// Adds a finished command's bars to the timeline. `kernel` is set for a launch that was timed.
void add_spans(const timing::CommandTiming& timing, std::vector<stats::Span>& spans,
               const stats::KernelResult* kernel = nullptr);

}  // namespace warpsim::sim
