#include <fmt/core.h>

#include <algorithm>

#include "stats/metrics.hpp"

namespace warpsim::stats {
namespace {

/// A resource that is this busy is taken to be the limit.
constexpr double kSaturated = 0.6;

std::string saturated(const Utilisation& busiest, const Counters& count) {
  const double percent = 100 * busiest.share;
  if (busiest.key == "dram") return fmt::format("DRAM bandwidth, at {:.0f}% of its peak.", percent);
  if (busiest.key == "l2") return fmt::format("L2 bandwidth, at {:.0f}% of its peak.", percent);
  if (busiest.key == "issue")
    return fmt::format("Instruction issue: the schedulers are {:.0f}% busy.", percent);
  if (busiest.key != "load_store")
    return fmt::format("The {} pipeline, which is {:.0f}% busy.", busiest.label, percent);

  std::string cause;
  const double sectors = ratio(count[Counter::l1_sectors], count[Counter::l1_accesses]);
  if (ratio(count[Counter::shared_conflicts], count[Counter::busy_load_store]) > 0.3) {
    cause = ", largely with shared-memory bank conflicts";
  } else if (sectors > 8 && count[Counter::l1_sectors] > 4 * count[Counter::shared_wavefronts]) {
    cause = fmt::format(", with {:.0f} sectors per global access", sectors);
  }
  return fmt::format("The load/store unit, which is {:.0f}% busy{}.", percent, cause);
}

/// Empty unless paging or the links are likely to be what the kernel waits for.
std::string outside_the_chip(const KernelResult& kernel, const Metrics& metrics,
                             const config::Profile& profile) {
  using enum Counter;
  const Counters& count = kernel.counters;
  const auto rate = [&](int64_t bytes) {
    return static_cast<double>(bytes) / metrics.time_us / 1e3;
  };
  const double paging_us =
      static_cast<double>(count[fault_batches] * profile.paging.batch_latency) / 1e6 +
      ratio(count[migrated_in_bytes] + count[migrated_out_bytes], profile.pcie.bandwidth) * 1e6;
  if (count[fault_batches] > 0 && paging_us > 0.25 * metrics.time_us) {
    return fmt::format("Page faults: managed memory comes in at {:.1f} GB/s{}.",
                       rate(count[migrated_in_bytes]),
                       count[evicted_bytes] > 0 ? ", and does not all fit" : "");
  }
  const int64_t remote = count[peer_bytes] + count[host_bytes];
  if (remote <= count[l2_sectors]) return "";  // A link is some 32 times slower than the L2.
  return fmt::format("The links: it reaches {} memory at {:.1f} GB/s.",
                     count[host_bytes] > count[peer_bytes] ? "the host's" : "its peers'",
                     rate(remote));
}

std::string_view waiting_for(Counter stall) {
  switch (stall) {
    case Counter::stall_memory: return "memory";
    case Counter::stall_memory_queue: return "room in the memory pipeline";
    case Counter::stall_short_latency: return "shared memory and other short latencies";
    case Counter::stall_barrier: return "each other at barriers";
    case Counter::stall_branch: return "branches";
    case Counter::stall_instruction_fetch: return "instructions to be fetched";
    case Counter::stall_fence_or_sleep: return "fences and sleeps";
    case Counter::stall_dependence: return "their own arithmetic results";
    default: return "their turn to issue";
  }
}

}  // namespace

std::string bottleneck(const KernelResult& kernel, const Metrics& metrics,
                       const config::Profile& profile) {
  if (metrics.launch_share > 0.5) {
    return fmt::format("Launch cost: the kernel is so short that it is {:.0f}% of the time.",
                       100 * metrics.launch_share);
  }
  const Utilisation& busiest =
      *std::ranges::max_element(metrics.utilisation, {}, &Utilisation::share);
  if (busiest.share >= kSaturated) return saturated(busiest, kernel.counters);

  if (std::string cause = outside_the_chip(kernel, metrics, profile); !cause.empty()) return cause;

  const Counter stall = stalls_by_size(kernel.counters).front().counter;
  const std::string waits =
      fmt::format("warps wait for {} {:.0f}% of the time", waiting_for(stall),
                  100 * ratio(kernel.counters[stall], kernel.counters[Counter::warp_cycles]));
  if (kernel.grid.volume() < static_cast<uint64_t>(profile.sm.count)) {
    return fmt::format("Too few blocks: {} of {} SMs have work, and {}.", kernel.grid.volume(),
                       profile.sm.count, waits);
  }
  // Shares are of all SMs all the time, so an uneven last wave hides a unit that is saturated.
  const double working =
      ratio(kernel.counters[Counter::sm_active_cycles], kernel.cycles * profile.sm.count) /
      (1 - metrics.launch_share);
  if (busiest.key != "dram" && busiest.key != "l2" && busiest.share >= kSaturated * working) {
    return fmt::format(
        "{} SMs have work only {:.0f}% of the time.",
        saturated({busiest.key, busiest.label, busiest.share / working}, kernel.counters),
        100 * working);
  }
  return fmt::format("Latency: no unit is saturated, and {}.", waits);
}

}  // namespace warpsim::stats
