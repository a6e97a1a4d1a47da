#pragma once

#include "report/html/markup.hpp"
#include "report/source_lines.hpp"
#include "stats/metrics.hpp"

// The figures of one kernel. Each is empty if there is nothing to show.

namespace warpsim::report::html {

/// Bytes a second over all slices.
inline double peak_l2_bandwidth(const config::Profile& profile) {
  return static_cast<double>(profile.l2.slices * profile.l2.bytes_per_cycle * profile.clock.l2);
}

std::string roofline(const stats::KernelResult& kernel, const config::Profile& profile);
std::string memory_diagram(const stats::KernelResult& kernel, const stats::Metrics& metrics,
                           const config::Profile& profile);
std::string activity(const stats::Charts& charts, const config::Profile& profile);
std::string warp_chart(const stats::Charts& charts, const config::Profile& profile);

/// `prefix` makes the ids of its lines unique on the page.
std::string source_view(const std::vector<SourceLine>& lines, const std::vector<SourceLine>& worst,
                        std::string_view prefix);
std::string worst_list(const std::vector<SourceLine>& lines, const std::vector<SourceLine>& worst,
                       std::string_view prefix);

enum class Level : uint8_t { l1, l2 };
/// `simulated` has the same launches at one or more sizes of that cache. `setting` says what else
/// held.
std::string miss_curves(Level level, const stats::MissCurves& curves,
                        const std::vector<stats::KernelResult>& simulated,
                        const config::Profile& profile, const std::string& setting = "");

/// What a warp is doing, in the few kinds that colours can tell apart.
inline const std::vector<Swatch> kStates{{"issues", kInk},
                                         {"ready, waits its turn", kColours[1]},
                                         {"arithmetic", kColours[2]},
                                         {"global memory", "#9fcfec"},
                                         {"shared memory, short latency", kColours[3]},
                                         {"memory queue", kColours[5]},
                                         {"barrier, fence", kColours[6]},
                                         {"branch, fetch", "#b9bec7"}};

constexpr size_t state_of(stats::Counter counter) {
  using enum stats::Counter;
  switch (counter) {
    case stall_not_selected:
    case stall_pipeline_busy:
    case stall_register_banks: return 1;
    case stall_dependence: return 2;
    case stall_memory: return 3;
    case stall_short_latency: return 4;
    case stall_memory_queue: return 5;
    case stall_barrier:
    case stall_fence_or_sleep: return 6;
    case stall_branch:
    case stall_instruction_fetch: return 7;
    default: return 0;
  }
}

}  // namespace warpsim::report::html
