#include "timing/layout.hpp"

#include <algorithm>
#include <cmath>

#include "config/occupancy.hpp"

namespace warpsim::timing {
namespace {

Layout::Link link(Cycle round_trip) { return {round_trip / 2, round_trip - round_trip / 2}; }

}  // namespace

Layout::Layout(const config::Profile& gpu, int number)
    : profile(gpu),
      device(number),
      crossbar(link(gpu.l2.latency - gpu.l1.latency)),
      far(link(gpu.l2.far_latency)),
      dram(link(gpu.dram.controller_latency)),
      dispatch(link(gpu.launch.block_latency)),
      cluster(link(std::min(gpu.cluster.barrier_latency, gpu.cluster.latency / 2))),
      nvlink(std::max<Cycle>(cycles_in(gpu.nvlink.latency), 1)),
      final_flush(std::min(gpu.l2.latency + (gpu.l2.partitions - 1) * gpu.l2.far_latency,
                           gpu.launch.latency - kReportCycles)),
      group_starts_(config::group_starts(gpu)),
      first_(kSignalBoard + 1 +
             device * (2 + gpu.sm.count + gpu.l2.slices + controllers() + groups())),
      slices_per_partition_(gpu.l2.slices / gpu.l2.partitions),
      lines_per_chunk_(gpu.dram.interleave / kLineBytes),
      lines_per_granule_(gpu.l2.interleave / kLineBytes),
      slices_(slices_per_partition_),
      controllers_(controllers()) {}

Tick Layout::period(int64_t hertz) const { return transfer_time(1, static_cast<double>(hertz)); }

Cycle Layout::cycles_in(int64_t picoseconds) const {
  return to_cycle(ticks_in(picoseconds) + kTicksPerCycle / 2);
}

Tick Layout::transfer_time(double bytes, double bytes_per_second) const {
  return std::llround(bytes / bytes_per_second * static_cast<double>(profile.clock.core) *
                      kTicksPerCycle);
}

}  // namespace warpsim::timing
