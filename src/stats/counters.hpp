#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace warpsim::stats {

// Every event that the model counts: name, unit, meaning, and Nsight Compute's nearest metric.
// clang-format off
#define WARPSIM_COUNTERS(X) \
  X(ptx_warp_instructions, "instructions", "PTX instructions, once per warp", "") \
  X(warp_instructions, "instructions", "Machine instructions issued, once per warp", "smsp__inst_executed.sum") \
  X(thread_instructions, "instructions", "Machine instructions, once per active lane", "smsp__thread_inst_executed.sum") \
  X(warp_cycles, "cycles", "Cycles that warps were resident, summed over warps", "sm__warps_active.sum") \
  X(sm_active_cycles, "cycles", "Cycles in which an SM held a block, summed over SMs", "sm__cycles_active.sum") \
  X(issue_cycles, "cycles", "Warp cycles in which the warp issued; with the stalls, they add up to warp_cycles", "smsp__issue_active.sum") \
  X(stall_not_selected, "cycles", "Ready, but the scheduler chose another warp", "smsp__warps_issue_stalled_not_selected.sum") \
  X(stall_pipeline_busy, "cycles", "The arithmetic pipeline that it needs is occupied", "smsp__warps_issue_stalled_math_pipe_throttle.sum") \
  X(stall_memory_queue, "cycles", "The load/store unit's queue is full", "smsp__warps_issue_stalled_lg_throttle.sum + smsp__warps_issue_stalled_mio_throttle.sum") \
  X(stall_register_banks, "cycles", "The register banks are still reading earlier operands", "smsp__warps_issue_stalled_dispatch_stall.sum") \
  X(stall_dependence, "cycles", "Waiting for an arithmetic result, or for wgmmas", "smsp__warps_issue_stalled_wait.sum + smsp__warps_issue_stalled_gmma.sum") \
  X(stall_short_latency, "cycles", "Waiting for shared memory, a shuffle, a constant or a special function", "smsp__warps_issue_stalled_short_scoreboard.sum") \
  X(stall_memory, "cycles", "Waiting for global or local memory, or for another warp's write", "smsp__warps_issue_stalled_long_scoreboard.sum") \
  X(stall_barrier, "cycles", "Waiting at a barrier", "smsp__warps_issue_stalled_barrier.sum") \
  X(stall_branch, "cycles", "A taken branch is being resolved", "smsp__warps_issue_stalled_branch_resolving.sum") \
  X(stall_instruction_fetch, "cycles", "Its next instruction is not in the cache", "smsp__warps_issue_stalled_no_instruction.sum") \
  X(stall_fence_or_sleep, "cycles", "In a memory fence or a nanosleep", "smsp__warps_issue_stalled_membar.sum + smsp__warps_issue_stalled_sleeping.sum") \
  X(busy_fp32, "cycles", "Occupancy of the FP32 pipelines, summed over sub-cores", "smsp__pipe_fma_cycles_active.sum") \
  X(busy_integer, "cycles", "Occupancy of the integer pipelines, summed over sub-cores", "smsp__pipe_alu_cycles_active.sum") \
  X(busy_fp64, "cycles", "Occupancy of the FP64 pipelines, summed over sub-cores", "smsp__pipe_fp64_cycles_active.sum") \
  X(busy_half, "cycles", "Occupancy of the half2 pipelines, summed over sub-cores", "") \
  X(busy_sfu, "cycles", "Occupancy of the special-function units, summed over sub-cores", "") \
  X(busy_tensor, "cycles", "Occupancy of the Tensor Cores, summed over sub-cores", "smsp__pipe_tensor_cycles_active.sum") \
  X(busy_load_store, "cycles", "Occupancy of the load/store units, summed over SMs", "") \
  X(shared_accesses, "instructions", "Shared-memory instructions with an active lane", "smsp__inst_executed_op_shared_ld.sum + smsp__inst_executed_op_shared_st.sum + smsp__inst_executed_op_shared_atom.sum") \
  X(shared_wavefronts, "passes", "Passes through the banks that they needed", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum") \
  X(shared_conflicts, "passes", "Those passes that were caused by bank conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum") \
  X(constant_accesses, "addresses", "Distinct addresses of constant loads", "idc__requests.sum") \
  X(constant_misses, "addresses", "Those that missed in the constant cache", "idc__requests_lookup_miss.sum") \
  X(instruction_misses, "lines", "Lines of instructions fetched from L2", "") \
  X(l1_accesses, "instructions", "Global and local memory instructions with an active lane", "l1tex__t_requests.sum") \
  X(l1_sectors, "sectors", "32-byte sectors that they touched", "l1tex__t_sectors.sum") \
  X(l1_load_sectors, "sectors", "The sectors of loads among them", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum") \
  X(l1_load_hits, "sectors", "Load sectors that were in L1, or already on their way", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum") \
  X(tlb_misses, "requests", "Requests to L2 whose page was not in their SM's TLB", "") \
  X(l2_sectors, "sectors", "Data sectors that SMs read from or wrote to L2", "lts__t_sectors_srcunit_tex.sum") \
  X(l2_write_sectors, "sectors", "The sectors of stores among them", "lts__t_sectors_srcunit_tex_op_write.sum") \
  X(l2_atomic_sectors, "sectors", "The sectors of atomics among them", "lts__t_sectors_srcunit_tex_op_atom.sum + lts__t_sectors_srcunit_tex_op_red.sum") \
  X(l2_misses, "sectors", "Those that had to be read from DRAM", "") \
  X(l2_far_sectors, "sectors", "Sectors that crossed between L2 partitions", "lts__t_sectors_srcunit_ltcfabric.sum") \
  X(busy_l2, "cycles", "Occupancy of the L2 slices, summed over slices", "") \
  X(footprint_bytes, "bytes", "Distinct global and local data touched, in whole sectors", "") \
  X(warm_bytes, "bytes", "The part of the footprint whose first read found it in L2", "") \
  X(dram_read_bytes, "bytes", "Read from DRAM", "dram__bytes_read.sum") \
  X(dram_write_bytes, "bytes", "Written to DRAM; data still dirty in L2 is left out", "dram__bytes_write.sum") \
  X(dram_requests, "requests", "Reads and writes of up to one line", "") \
  X(dram_activates, "commands", "Rows opened", "") \
  X(dram_refreshes, "commands", "Refreshes that fell among requests", "") \
  X(l1_ideal_sectors, "sectors", "What l1_sectors would be if the lanes of each access, textures apart, were side by side", "") \
  X(flop_half, "operations", "16-bit additions and multiplications of active lanes; a multiply-add is two", "") \
  X(flop_fp32, "operations", "The same in 32 bits", "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum + smsp__sass_thread_inst_executed_op_fmul_pred_on.sum + 2 * smsp__sass_thread_inst_executed_op_ffma_pred_on.sum") \
  X(flop_fp64, "operations", "The same in 64 bits", "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum + smsp__sass_thread_inst_executed_op_dmul_pred_on.sum + 2 * smsp__sass_thread_inst_executed_op_dfma_pred_on.sum") \
  X(flop_tensor, "operations", "The same on Tensor Cores, of any type", "") \
  X(peer_bytes, "bytes", "Sectors that loads, stores and atomics moved to or from another GPU", "") \
  X(host_bytes, "bytes", "The same for the host's memory", "") \
  X(page_faults, "faults", "Faults that the driver served; each SM reports a missing page of the host's size once", "") \
  X(fault_batches, "batches", "The batches in which it served them", "") \
  X(migrated_in_bytes, "bytes", "Managed memory brought to the GPU, by faults or by prefetches", "") \
  X(migrated_out_bytes, "bytes", "Managed memory copied from it, evictions included", "") \
  X(evicted_bytes, "bytes", "Managed memory that it gave up to make room", "") \
  X(preemptions, "SMs", "Times that an SM saved the state of its blocks", "") \
  X(bulk_bytes, "bytes", "What the SMs' copy engines moved, in whole sectors; a multicast counts once", "") \
  X(cluster_bytes, "bytes", "Data that crossed from SM to SM", "")
// clang-format on

enum class Counter : uint8_t {
#define WARPSIM_ENUMERATOR(name, ...) name,
  WARPSIM_COUNTERS(WARPSIM_ENUMERATOR)
#undef WARPSIM_ENUMERATOR
};

struct CounterInfo {
  Counter counter;
  std::string_view name, unit, meaning, nsight;
};

#define WARPSIM_ROW(name, ...) CounterInfo{Counter::name, #name, __VA_ARGS__},
inline constexpr std::array kCounters{WARPSIM_COUNTERS(WARPSIM_ROW)};
#undef WARPSIM_ROW

constexpr bool is_stall(Counter counter) {
  return counter >= Counter::stall_not_selected && counter <= Counter::stall_fence_or_sleep;
}

class Counters {
 public:
  int64_t& operator[](Counter counter) { return values_[std::to_underlying(counter)]; }
  int64_t operator[](Counter counter) const { return values_[std::to_underlying(counter)]; }

  Counters& operator+=(const Counters& other) {
    for (size_t i = 0; i < values_.size(); ++i) values_[i] += other.values_[i];
    for (const auto& [name, count] : other.of_policies) of_policies[name] += count;
    return *this;
  }
  bool operator==(const Counters&) const = default;

 private:
  std::array<int64_t, kCounters.size()> values_{};

 public:
  std::map<std::string, int64_t> of_policies;  ///< What policies count, by their own names.
};

}  // namespace warpsim::stats
