#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpsim::config {

/// Everything that describes one GPU. schema.cpp gives each field its key, unit, range and meaning.
/// Sizes are in bytes, frequencies in hertz, times in picoseconds and latencies in core cycles.
struct Profile {
  std::string name;
  std::string description;
  std::string validation;
  int64_t architecture = 0;

  struct Clocks {
    int64_t core = 0, l2 = 0, dram = 0;
  } clock;

  struct Sm {
    int64_t count = 0, sub_cores = 0, dispatch_width = 0;
    std::string scheduler;
    int64_t scheduler_group = 0;
    int64_t max_warps = 0, max_blocks = 0, registers = 0, register_banks = 0;
    bool register_reuse = false;
    int64_t tensor_cores = 0;
    int64_t branch_latency = 0, barrier_latency = 0, special_register_latency = 0;
    int64_t untaken_branch_latency = 0, guard_latency = 0, bypass_latency = 0;
  } sm;

  struct Pipeline {
    int64_t lanes = 0, latency = 0;
  };
  Pipeline fp32, fp64, half, sfu;

  struct IntegerPipeline : Pipeline {
    int64_t multiply_lanes = 0;
    bool shares_fp32 = false;
  } integer;

  struct Tensor {
    int64_t fma_per_core = 0, latency = 0, group = 0, fraction_bits = 0;
  } tensor;

  struct Warpgroup {
    int64_t fma_per_core = 0, interval = 0, latency = 0, queue = 0;
  } warpgroup;

  struct BulkCopy {
    int64_t latency = 0, interval = 0, queue = 0, row_interval = 0, bytes_per_cycle = 0;
  } bulk;

  struct Cluster {
    std::vector<int64_t> groups;
    int64_t latency = 0, bytes_per_cycle = 0, barrier_latency = 0;
  } cluster;

  struct LoadStore {
    int64_t lanes = 0, queue = 0, interval = 0;
  } lsu;

  Pipeline texture;

  struct Shared {
    int64_t size = 0, reserved_per_block = 0, max_per_block = 0, banks = 0, latency = 0;
    std::vector<int64_t> carve_outs;
  } shared;

  struct L1 {
    int64_t size = 0, ways = 0, latency = 0, bytes_per_cycle = 0, tags_per_cycle = 0;
    int64_t pending_requests = 0, combined_writes = 0;
    bool caches_global = false;
    std::string replacement;
  } l1;

  struct InstructionCache {
    int64_t l0_size = 0, size = 0, latency = 0, prefetch = 0, interval = 0, preloaded = 0;
  } icache;

  struct ConstantCache {
    int64_t size = 0, latency = 0, miss_latency = 0, interval = 0, replay_latency = 0;
  } constant;

  struct Tlb {
    int64_t entries = 0, entry_size = 0, miss_latency = 0, miss_interval = 0;
    int64_t shared_reach = 0, walk_latency = 0;
  } tlb;

  struct Crossbar {
    int64_t request_bytes_per_cycle = 0, reply_bytes_per_cycle = 0, credits = 0;
  } crossbar;

  struct L2 {
    int64_t size = 0, ways = 0, slices = 0, partitions = 0, latency = 0, far_latency = 0;
    int64_t bytes_per_cycle = 0, far_bytes_per_cycle = 0, pending_requests = 0;
    int64_t atomic_cycles = 0, interleave = 0, fetch_size = 0, merged_reads = 0;
    std::string replacement;
  } l2;

  struct Dram {
    int64_t size = 0, channels = 0, pseudo_channels = 0, channel_bits = 0;
    int64_t bank_groups = 0, banks_per_group = 0, row_size = 0, interleave = 0;
    int64_t controller_latency = 0, read_queue = 0, write_queue = 0;
    std::string scheduler;
    int64_t t_cl = 0, t_cwl = 0, t_rcd = 0, t_rp = 0, t_ras = 0, t_wr = 0, t_rtp = 0, t_wtr = 0;
    int64_t t_ccd_l = 0, t_rrd = 0, t_refi = 0, t_rfc = 0;
  } dram;

  struct Launch {
    int64_t latency = 0, block_interval = 0, block_latency = 0, overlap = 0;
    std::string placement;
    bool preemption = false;
  } launch;

  struct Host {
    int64_t launch_time = 0, copy_time = 0, event_time = 0, wait_time = 0;
    int64_t bandwidth = 0, staging_bandwidth = 0, page_size = 0;
  } host;

  struct Copy {
    int64_t host_latency = 0, peer_latency = 0, staged_latency = 0;
  } copy;

  struct Pcie {
    int64_t bandwidth = 0, latency = 0, write_percent = 0, link_latency = 0;
  } pcie;

  struct NvLink {
    int64_t links = 0, bandwidth = 0, latency = 0, header_size = 0, access_header_size = 0;
  } nvlink;

  struct Paging {
    bool on_demand = false;
    int64_t batch_size = 0, batch_latency = 0, fault_time = 0, page_time = 0;
    int64_t wake_latency = 0, block_time = 0, peer_time = 0, host_page_time = 0;
    int64_t host_fault_latency = 0, prefetch_latency = 0, threshold = 0;
    std::string prefetcher;
  } paging;

  /// In milliwatts.
  struct Power {
    int64_t idle = 0, active = 0;
  } power;

  /// In femtojoules.
  struct Energy {
    int64_t sm_cycle = 0, instruction = 0, lane = 0, fp32 = 0, fp64 = 0, half = 0, tensor = 0;
    int64_t sfu = 0, shared = 0, l1 = 0, l2 = 0, dram = 0, link = 0;
  } energy;

  /// Before Pascal, a kernel can be stopped only between blocks.
  bool interrupts_blocks() const { return launch.preemption && architecture >= 60; }

  /// Bytes a second over all channels, at two transfers per DRAM clock.
  double peak_dram_bandwidth() const {
    return static_cast<double>(dram.channels * dram.channel_bits) / 8 * 2 *
           static_cast<double>(clock.dram);
  }
};

}  // namespace warpsim::config
