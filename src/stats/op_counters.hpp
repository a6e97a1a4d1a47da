#pragma once

#include <algorithm>
#include <utility>

#include "stats/counters.hpp"

namespace warpsim::stats {

/// The counters that are kept for each machine operation, the busiest first.
inline constexpr auto kOpCounters = [] {
  using enum Counter;
  return std::array{warp_instructions,       thread_instructions,  stall_not_selected,
                    stall_pipeline_busy,     stall_register_banks, stall_dependence,
                    stall_short_latency,     stall_memory,         stall_memory_queue,
                    stall_instruction_fetch, stall_branch,         stall_barrier,
                    stall_fence_or_sleep,    shared_accesses,      shared_wavefronts,
                    shared_conflicts,        l1_accesses,          l1_sectors,
                    l1_ideal_sectors};
}();

struct OpCounters {
  /// `counter` must be one of kOpCounters.
  int64_t& operator[](Counter counter) { return values[kPlaces[std::to_underlying(counter)]]; }
  int64_t operator[](Counter counter) const { return values[kPlaces[std::to_underlying(counter)]]; }

  OpCounters& operator+=(const OpCounters& other) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
    load_store_time += other.load_store_time;
    return *this;
  }

  /// Its issues and its stalls.
  int64_t warp_cycles() const {
    int64_t cycles = (*this)[Counter::warp_instructions];
    for (const Counter counter : kOpCounters) cycles += is_stall(counter) ? (*this)[counter] : 0;
    return cycles;
  }

  std::array<int64_t, kOpCounters.size()> values{};
  int64_t load_store_time = 0;  ///< In ticks, for which it held that unit.

 private:
  static constexpr auto kPlaces = [] {
    std::array<uint8_t, kCounters.size()> places{};
    for (size_t i = 0; i < kOpCounters.size(); ++i) places[static_cast<size_t>(kOpCounters[i])] = i;
    return places;
  }();
};

}  // namespace warpsim::stats
