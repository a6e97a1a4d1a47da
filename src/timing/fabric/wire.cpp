#include "timing/fabric/wire.hpp"

#include <cmath>

namespace warpsim::timing {
namespace {

/// What a copy engine asks for in one PCIe read.
constexpr uint32_t kPcieReadBytes = 256;

/// A burst ends at a longer pause. So that the rate shows as it changes, it also ends when it has
/// lasted this long, and a thousandth of the run so far.
constexpr Cycle kLongestPause = 1000, kShortestBurst = 10'000;

bool has_data(const Load& load, bool is_answer) { return is_answer ? load.reads : load.writes; }

}  // namespace

Wire::Wire(const config::Network::Channel& channel, const Layout& layout, bool records_bursts)
    : channel_(channel),
      latency_(std::max<Cycle>(layout.cycles_in(channel.latency), 1)),
      ticks_per_second_(static_cast<double>(layout.profile.clock.core) * kTicksPerCycle),
      records_bursts_(records_bursts) {}

Tick Wire::duration(const Load& load, bool is_answer) const {
  int64_t bytes = 0;
  if (has_data(load, is_answer)) {
    bytes = load.bytes + (load.is_copy ? ceil_div(load.bytes, kLineBytes) * channel_.copy_header
                                       : channel_.access_header);
  } else if (channel_.is_nvlink) {
    // A copy's acknowledgements travel in the headers of other packets.
    bytes = load.is_copy ? 0 : channel_.access_header;
  } else if (!is_answer) {
    // PCIe does not acknowledge writes.
    bytes = ceil_div(load.bytes, kPcieReadBytes) * channel_.copy_header;
  }
  return std::llround(static_cast<double>(bytes) * ticks_per_second_ /
                      (is_answer ? channel_.read_rate : channel_.write_rate));
}

Wire::Passage Wire::carry(const Load& load, bool is_answer, Passage ready) {
  const Tick time = duration(load, is_answer);
  const Tick start = port_.reserve(ready.head, time);
  busy_ += time;
  if (has_data(load, is_answer)) {
    ready = {start, std::max(ready.tail, start + time)};
    bytes_ += load.bytes;
    if (records_bursts_) record(to_cycle(start), to_cycle(start + time) + 1, load.bytes);
  }
  return {ready.head + to_ticks(latency_), ready.tail + to_ticks(latency_)};
}

void Wire::record(Cycle start, Cycle end, int64_t bytes) {
  if (bursts_.empty() || start > bursts_.back().end_cycle + kLongestPause ||
      start > bursts_.back().start_cycle + std::max(kShortestBurst, start / 1000)) {
    if (!bursts_.empty()) bursts_.back().end_cycle = std::min(bursts_.back().end_cycle, start);
    bursts_.push_back({start});
  }
  bursts_.back().end_cycle = end;
  bursts_.back().bytes += bytes;
}

stats::LinkResult Wire::result() const {
  return {.kind = channel_.is_nvlink ? "NVLink" : "PCIe",
          .bytes = bytes_,
          .busy_cycles = to_cycle(busy_),
          .bursts = bursts_};
}

}  // namespace warpsim::timing
