#include "stats/metrics.hpp"

#include <algorithm>

#include "base/bits.hpp"

namespace warpsim::stats {
namespace {

double dram_share(const Counters& count, int64_t cycles, const config::Profile& profile) {
  return ratio(count[Counter::dram_read_bytes] + count[Counter::dram_write_bytes], cycles) *
         static_cast<double>(profile.clock.core) / profile.peak_dram_bandwidth();
}

}  // namespace

Metrics::Metrics(const KernelResult& kernel, const config::Profile& profile, int64_t launches) {
  using enum Counter;
  const Counters& count = kernel.counters;
  const int64_t fixed = std::min(kernel.cycles, launches * profile.launch.latency);
  const int64_t working = kernel.cycles - fixed;
  const auto warps_per_block = static_cast<int64_t>(ceil_div(kernel.block.volume(), kWarpSize));

  time_us = microseconds(kernel.cycles, profile);
  launch_share = ratio(fixed, kernel.cycles);
  ipc = ratio(count[warp_instructions], count[sm_active_cycles]);
  active_lanes = ratio(count[thread_instructions], count[warp_instructions]);
  theoretical_occupancy = ratio(kernel.blocks_per_sm * warps_per_block, profile.sm.max_warps);
  achieved_occupancy = ratio(count[warp_cycles], count[sm_active_cycles] * profile.sm.max_warps);
  l1_hit_rate = ratio(count[l1_load_hits], count[l1_load_sectors]);
  l2_hit_rate = ratio(count[l2_sectors] - count[l2_misses], count[l2_sectors]);
  const int64_t dram_bytes = count[dram_read_bytes] + count[dram_write_bytes];
  dram_gb_per_s = ratio(dram_bytes, kernel.cycles) * static_cast<double>(profile.clock.core) / 1e9;

  const int64_t sm_cycles = working * profile.sm.count;
  const auto of_sub_cores = [&](Counter counter) {
    return ratio(count[counter], sm_cycles * profile.sm.sub_cores);
  };
  utilisation = {{"issue", "issue", of_sub_cores(issue_cycles)},
                 {"fp32", "FP32", of_sub_cores(busy_fp32)},
                 {"integer", "INT", of_sub_cores(busy_integer)},
                 {"fp64", "FP64", of_sub_cores(busy_fp64)},
                 {"half", "half2", of_sub_cores(busy_half)},
                 {"sfu", "SFU", of_sub_cores(busy_sfu)},
                 {"tensor", "Tensor Core", of_sub_cores(busy_tensor)},
                 {"load_store", "load/store", ratio(count[busy_load_store], sm_cycles)},
                 {"l2", "L2", ratio(count[busy_l2], working * profile.l2.slices)},
                 {"dram", "DRAM", dram_share(count, working, profile)}};
}

DeviceMetrics::DeviceMetrics(const DeviceResult& device, int64_t cycles,
                             const config::Profile& profile) {
  using enum Counter;
  const Counters& count = device.counters;
  gpu_util = ratio(device.kernel_cycles, cycles);
  sms = ratio(count[sm_active_cycles], cycles * profile.sm.count);
  issue = ratio(count[issue_cycles], cycles * profile.sm.count * profile.sm.sub_cores);
  dram = dram_share(count, cycles, profile);
}

std::vector<CounterInfo> stalls_by_size(const Counters& counters) {
  std::vector<CounterInfo> stalls;
  std::ranges::copy_if(kCounters, std::back_inserter(stalls), is_stall, &CounterInfo::counter);
  std::ranges::stable_sort(stalls, std::greater(),
                           [&](const CounterInfo& stall) { return counters[stall.counter]; });
  return stalls;
}

}  // namespace warpsim::stats
