#include <algorithm>

#include "base/bits.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "report/report.hpp"
#include "report/sections.hpp"
#include "report/source_lines.hpp"
#include "report/system_summary.hpp"
#include "report/wording.hpp"
#include "stats/energy.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {
namespace {

using enum stats::Counter;
using stats::KernelResult;
using stats::ratio;

std::string row(std::string_view label, const std::string& text) {
  return fmt::format("  {:<12}{}\n", label, text);
}

std::string occupancy_rows(const KernelResult& kernel, const stats::Metrics& metrics) {
  return row("Occupancy",
             fmt::format("{} achieved, {} possible: {} per SM, limited by {}",
                         percent(metrics.achieved_occupancy),
                         percent(metrics.theoretical_occupancy),
                         counted(kernel.blocks_per_sm, "block"), kernel.occupancy_limit)) +
         row("", fmt::format("{} registers per thread{}, {} of shared memory per block",
                             kernel.registers, kernel.registers_estimated ? " (estimated)" : "",
                             readable_bytes(kernel.shared_bytes)));
}

std::string activity_rows(const KernelResult& kernel, const stats::Metrics& metrics) {
  std::vector<std::string> units, stalls;
  for (const stats::Utilisation& unit : metrics.utilisation) {
    if (unit.share >= 0.005 || unit.key == "issue")
      units.push_back(fmt::format("{} {}", unit.label, percent(unit.share)));
  }
  for (const stats::CounterInfo& stall : stats::stalls_by_size(kernel.counters)) {
    const double share = ratio(kernel.counters[stall.counter], kernel.counters[warp_cycles]);
    if (stalls.size() == 4 || share < 0.005) break;
    stalls.push_back(fmt::format("{} {}", stall_label(stall.counter), percent(share)));
  }
  return row("Unit use", join(units)) + row("Stalls", stalls.empty() ? "none" : join(stalls));
}

std::string memory_rows(const Section& section, const stats::Metrics& metrics,
                        const config::Profile& profile) {
  const KernelResult& kernel = section.total;
  const stats::Counters& count = kernel.counters;
  std::string text;
  if (count[shared_accesses] > 0) {
    text += row("Shared", fmt::format("{}, {} through the banks, {} from conflicts",
                                      counted(count[shared_accesses], "access", "es"),
                                      counted(count[shared_wavefronts], "pass", "es"),
                                      grouped(count[shared_conflicts])));
  }
  const std::string warmth =
      count[warm_bytes] == 0
          ? "the caches started cold"
          : fmt::format("L2 started warm, with {} of it",
                        percent(ratio(count[warm_bytes], count[footprint_bytes])));
  text += row("Footprint",
              fmt::format("{}{}; {}", readable_bytes(count[footprint_bytes] / section.launches),
                          section.launches > 1 ? " per launch" : "", warmth));
  text += row("L1", fmt::format("{} of loads hit in {}; {}, {:.1f} per access",
                                percent(metrics.l1_hit_rate), readable_bytes(kernel.l1_bytes),
                                counted(count[l1_sectors], "sector"),
                                ratio(count[l1_sectors], count[l1_accesses])));
  text +=
      row("L2", fmt::format("{} hit in {}; {}", percent(metrics.l2_hit_rate),
                            readable_bytes(kernel.l2_bytes), counted(count[l2_sectors], "sector")));
  return text +
         row("DRAM", fmt::format("{} read, {} written; {:.0f} of {:.0f} GB/s",
                                 readable_bytes(count[dram_read_bytes]),
                                 readable_bytes(count[dram_write_bytes]), metrics.dram_gb_per_s,
                                 profile.peak_dram_bandwidth() / 1e9));
}

std::string system_rows(const KernelResult& kernel) {
  const stats::Counters& count = kernel.counters;
  std::string text;
  if (count[peer_bytes] + count[host_bytes] > 0) {
    text += row("Links",
                fmt::format("{} to and from peers, {} to and from the host",
                            readable_bytes(count[peer_bytes]), readable_bytes(count[host_bytes])));
  }
  if (count[page_faults] > 0) text += row("Paging", paging_text(count));
  if (count[preemptions] > 0)
    text += row("Preemption", counted(count[preemptions], "save") + " of an SM's state");
  return text;
}

std::string policy_row(const stats::Counters& counters) {
  std::vector<std::string> counts;
  for (const auto& [name, count] : counters.of_policies)
    counts.push_back(fmt::format("{} {}", name, grouped(count)));
  return counts.empty() ? "" : row("Policies", join(counts, "; "));
}

std::string line_rows(const stats::KernelDetails& details) {
  const std::vector<SourceLine> lines = source_lines(details);
  std::string text;
  for (const SourceLine& line : worst_lines(lines)) {
    text += row(text.empty() ? "Worst lines" : "",
                fmt::format("{}  {} of warp time; {}", line.place(),
                            percent(ratio(line.counters.warp_cycles(), warp_cycles_of(lines))),
                            line.finding()));
  }
  if (!lines.empty() && std::ranges::all_of(lines, &SourceLine::is_ptx) &&
      !lines[0].is_machine_code())
    text += row("", "Build with -lineinfo for lines of source.");
  return text;
}

std::string timed_rows(const Section& section, const config::Profile& profile) {
  const KernelResult& kernel = section.total;
  const stats::Metrics metrics(kernel, profile, section.launches);
  const stats::Energy energy(kernel, profile);
  const std::string power =
      energy.joules > 0 ? fmt::format("; {:.0f} W, {:.3g} mJ", energy.watts(), energy.joules * 1e3)
                        : "";
  return row("Time", fmt::format("{} cycles, {:.2f} us, of which {} is launch cost{}",
                                 grouped(kernel.cycles), metrics.time_us,
                                 percent(metrics.launch_share), power)) +
         row("Work",
             fmt::format("{} warp instructions ({} in PTX); IPC {:.2f} per SM; {:.1f} lanes active",
                         grouped(kernel.counters[warp_instructions]),
                         grouped(kernel.counters[ptx_warp_instructions]), metrics.ipc,
                         metrics.active_lanes)) +
         occupancy_rows(kernel, metrics) + activity_rows(kernel, metrics) +
         memory_rows(section, metrics, profile) + system_rows(kernel) +
         policy_row(kernel.counters) +
         row("Bottleneck", stats::bottleneck(kernel, metrics, profile));
}

}  // namespace

std::string summary(const stats::Results& results, const config::Profile& profile) {
  std::string text = fmt::format(
      "\nwarpsim on {}: {}, {}\n",
      results.system.empty() ? profile.name : fmt::format("{} in {}", profile.name, results.system),
      counted(std::ssize(results.kernels), "launch", "es"),
      results.timed ? fmt::format("{:.2f} us in all, copies included",
                                  stats::microseconds(results.cycles, profile))
                    : "executed without timing");
  const Sections sections(results);
  for (const Section& section : sections.shown) {
    text += fmt::format("\n{}  ({})\n", section.name(), section.subtitle());
    text += results.timed ? timed_rows(section, profile) + line_rows(section.details(results))
                          : row("Work", counted(section.total.counters[ptx_warp_instructions],
                                                "PTX warp instruction"));
  }
  if (sections.left_out > 0)
    text += fmt::format("\n--json and --csv have the {} shorter kernels.\n", sections.left_out);
  text += system_summary(results, profile);
  if (!results.notes.empty()) text += "\n";
  for (const std::string& note : results.notes) text += fmt::format("Note: {}\n", note);
  return text;
}

}  // namespace warpsim::report
