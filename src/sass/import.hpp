#pragma once

#include <functional>

#include "base/files.hpp"
#include "trace/commands.hpp"

namespace warpsim::sass {

/// Whether the name is that of an Accel-Sim kernelslist.g, or of one launch's .traceg.
bool is_accel_sim_trace(const Path& file);

/// Hears of each launch that has been read, with its warp instructions.
using LaunchListener = std::function<void(const trace::Launch&, uint64_t)>;

/// Writes an Accel-Sim trace's first `launches` as a .wtrace.
void import_trace(const Path& input, const Path& output, uint64_t launches, uint64_t memory_bytes,
                  const LaunchListener& listener);

}  // namespace warpsim::sass
