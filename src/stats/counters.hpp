#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpsim::stats {

// Every event that the model counts: name, unit, meaning.
// clang-format off
#define WARPSIM_COUNTERS(X) \
  X(ptx_warp_instructions, "instructions", "PTX instructions, once per warp") \
  X(warp_instructions, "instructions", "Machine instructions issued, once per warp (smsp__inst_executed.sum)") \
  X(thread_instructions, "instructions", "Machine instructions, once per active lane") \
  X(warp_cycles, "cycles", "Cycles that warps were resident, summed over warps") \
  X(sm_active_cycles, "cycles", "Cycles in which an SM held a block, summed over SMs") \
  X(issue_cycles, "cycles", "Warp cycles in which the warp issued; with the stalls, they add up to warp_cycles") \
  X(stall_not_selected, "cycles", "Ready, but the scheduler chose another warp") \
  X(stall_pipeline_busy, "cycles", "The arithmetic pipeline that it needs is occupied") \
  X(stall_memory_queue, "cycles", "The load/store unit's queue is full") \
  X(stall_register_banks, "cycles", "The register banks are still reading earlier operands") \
  X(stall_dependence, "cycles", "Waiting for an arithmetic result") \
  X(stall_short_latency, "cycles", "Waiting for shared memory, a shuffle, a constant or a special function") \
  X(stall_memory, "cycles", "Waiting for global or local memory, or for another warp's write") \
  X(stall_barrier, "cycles", "Waiting at a barrier") \
  X(stall_branch, "cycles", "A taken branch is being resolved") \
  X(stall_instruction_fetch, "cycles", "Its next instruction is not in the cache") \
  X(stall_fence_or_sleep, "cycles", "In a memory fence or a nanosleep") \
  X(busy_fp32, "cycles", "Occupancy of the FP32 pipelines, summed over sub-cores") \
  X(busy_integer, "cycles", "The same for the integer pipelines") \
  X(busy_fp64, "cycles", "The same for the FP64 pipelines") \
  X(busy_half, "cycles", "The same for the half2 pipelines") \
  X(busy_sfu, "cycles", "The same for the special-function units") \
  X(busy_tensor, "cycles", "The same for the Tensor Cores") \
  X(busy_load_store, "cycles", "Occupancy of the load/store units, summed over SMs") \
  X(shared_accesses, "instructions", "Shared-memory instructions with an active lane") \
  X(shared_wavefronts, "passes", "Passes through the banks that they needed") \
  X(shared_conflicts, "passes", "Those passes that were caused by bank conflicts") \
  X(constant_accesses, "addresses", "Distinct addresses of constant loads") \
  X(constant_misses, "addresses", "Those that missed in the constant cache") \
  X(instruction_misses, "lines", "Lines of instructions fetched from L2") \
  X(l1_accesses, "instructions", "Global and local memory instructions with an active lane") \
  X(l1_sectors, "sectors", "32-byte sectors that they touched (l1tex__t_sectors.sum)") \
  X(l1_load_sectors, "sectors", "The sectors of loads among them") \
  X(l1_load_hits, "sectors", "Load sectors that were in L1, or already on their way") \
  X(tlb_misses, "requests", "Requests to L2 whose page was not in their SM's TLB") \
  X(l2_sectors, "sectors", "Data sectors that SMs read from or wrote to L2 (lts__t_sectors_srcunit_tex.sum)") \
  X(l2_write_sectors, "sectors", "The sectors of stores among them") \
  X(l2_atomic_sectors, "sectors", "The sectors of atomics among them") \
  X(l2_misses, "sectors", "Those that had to be read from DRAM") \
  X(l2_far_sectors, "sectors", "Sectors that crossed between L2 partitions") \
  X(busy_l2, "cycles", "Occupancy of the L2 slices, summed over slices") \
  X(footprint_bytes, "bytes", "Distinct global and local data touched, in whole sectors") \
  X(warm_bytes, "bytes", "The part of the footprint whose first read found it in L2") \
  X(dram_read_bytes, "bytes", "Read from DRAM (dram__bytes_read.sum)") \
  X(dram_write_bytes, "bytes", "Written to DRAM; data still dirty in L2 is left out (dram__bytes_write.sum)") \
  X(dram_requests, "requests", "Reads and writes of up to one line") \
  X(dram_activates, "commands", "Rows opened") \
  X(dram_refreshes, "commands", "Refreshes that fell among requests")
// clang-format on

enum class Counter : uint8_t {
#define WARPSIM_ENUMERATOR(name, ...) name,
  WARPSIM_COUNTERS(WARPSIM_ENUMERATOR)
#undef WARPSIM_ENUMERATOR
};

struct CounterInfo {
  Counter counter;
  std::string_view name, unit, meaning;
};

#define WARPSIM_ROW(name, ...) CounterInfo{Counter::name, #name, __VA_ARGS__},
inline constexpr std::array kCounters{WARPSIM_COUNTERS(WARPSIM_ROW)};
#undef WARPSIM_ROW

constexpr bool is_stall(Counter counter) {
  return counter >= Counter::stall_not_selected && counter <= Counter::stall_fence_or_sleep;
}

class Counters {
 public:
  int64_t& operator[](Counter counter) { return values_[static_cast<size_t>(counter)]; }
  int64_t operator[](Counter counter) const { return values_[static_cast<size_t>(counter)]; }

  Counters& operator+=(const Counters& other) {
    for (size_t i = 0; i < values_.size(); ++i) values_[i] += other.values_[i];
    return *this;
  }
  bool operator==(const Counters&) const = default;

 private:
  std::array<int64_t, kCounters.size()> values_{};
};

}  // namespace warpsim::stats
