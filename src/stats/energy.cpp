#include "stats/energy.hpp"

#include "stats/metrics.hpp"

namespace warpsim::stats {

Energy::Energy(const KernelResult& kernel, const config::Profile& profile)
    : Energy({.kernel_cycles = kernel.cycles,
              .link_bytes =
                  kernel.counters[Counter::peer_bytes] + kernel.counters[Counter::host_bytes],
              .counters = kernel.counters},
             kernel.cycles, profile) {}

Energy::Energy(const DeviceResult& device, int64_t cycles, const config::Profile& profile)
    : seconds(ratio(cycles, profile.clock.core)) {
  using enum Counter;
  const Counters& count = device.counters;
  const config::Profile::Energy& each = profile.energy;
  const std::initializer_list<std::pair<int64_t, int64_t>> events{
      {each.sm_cycle, count[sm_active_cycles]},
      {each.instruction, count[warp_instructions]},
      {each.lane, count[thread_instructions]},
      {each.fp32, count[flop_fp32]},
      {each.fp64, count[flop_fp64]},
      {each.half, count[flop_half]},
      {each.tensor, count[flop_tensor]},
      {each.sfu, count[busy_sfu]},
      {each.shared, count[shared_wavefronts]},
      {each.l1, count[l1_sectors]},
      {each.l2, count[l2_sectors]},
      {each.dram, count[dram_read_bytes] + count[dram_write_bytes]},
      {each.link, device.link_bytes}};
  joules = 1e-3 * (static_cast<double>(profile.power.idle) * seconds +
                   static_cast<double>(profile.power.active) *
                       ratio(device.kernel_cycles, profile.clock.core));
  for (const auto& [femtojoules, times] : events)
    joules += 1e-15 * static_cast<double>(femtojoules) * static_cast<double>(times);
}

}  // namespace warpsim::stats
