#include "config/schema.hpp"

namespace warpsim::config {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;
constexpr int64_t kGiB = 1024 * kMiB;
constexpr int64_t kMHz = 1'000'000;
constexpr int64_t kNs = 1000;
constexpr int64_t kMs = 1'000'000 * kNs;
constexpr int64_t kGBps = 1'000'000'000;
constexpr int64_t kW = 1000;
constexpr int64_t kUj = 1'000'000'000;

}  // namespace

// A key's name is the path of its field.
#define KEY(path) #path, +[](Profile& profile) -> auto& { return profile.path; }

const std::vector<Key>& schema() {
  using enum Unit;
  // clang-format off
  static const std::vector<Key> keys = {
    {KEY(name), "Name shown in results"},
    {KEY(description), "The card, in a few words"},
    {KEY(validation), "What the profile has been compared with; `extends` does not pass it on"},
    {KEY(architecture), "Compute capability times ten; selects the instruction set", count, 50, 90},

    {KEY(clock.core), "Clock of the SMs and the crossbar", hertz, 100 * kMHz, 10000 * kMHz},
    {KEY(clock.l2), "Clock of the L2 slices", hertz, 100 * kMHz, 10000 * kMHz},
    {KEY(clock.dram), "Clock of the DRAM bus, which makes two transfers a cycle", hertz, 100 * kMHz, 20000 * kMHz},

    {KEY(sm.count), "Streaming multiprocessors", count, 1, 1024},
    {KEY(sm.sub_cores), "Processing blocks per SM, each with one warp scheduler", count, 1, 8},
    {KEY(sm.dispatch_width), "Instructions that a scheduler can issue from one warp in a cycle", count, 1, 2},
    {KEY(sm.scheduler), "Warp scheduler: greedy-then-round-robin, greedy-then-youngest, greedy-then-oldest, round-robin or two-level"},
    {KEY(sm.scheduler_group), "Warps in each group of the two-level scheduler", count, 1, 32},
    {KEY(sm.max_warps), "Resident warps per SM", count, 1, 256},
    {KEY(sm.max_blocks), "Resident blocks per SM", count, 1, 512},
    {KEY(sm.registers), "32-bit registers per SM", count, 1024, 1 << 22},
    {KEY(sm.register_banks), "Register banks per sub-core, each with one read port", count, 1, 4},
    {KEY(sm.register_reuse), "Whether a reuse cache spares repeated register reads"},
    {KEY(sm.tensor_cores), "Tensor Cores per SM", count, 0, 64},
    {KEY(sm.branch_latency), "From a taken branch to its warp's next instruction", cycles, 1, 1000},
    {KEY(sm.untaken_branch_latency), "The same for a branch that is not taken", cycles, 1, 1000},
    {KEY(sm.guard_latency), "From a comparison to a branch or an instruction that it guards", cycles, 1, 1000},
    {KEY(sm.bypass_latency), "What a result takes to get from one pipeline to another", cycles, 0, 1000},
    {KEY(sm.barrier_latency), "From the last arrival at a barrier to the next instruction", cycles, 1, 1000},
    {KEY(sm.special_register_latency), "Reading a thread or block index", cycles, 1, 1000},

    {KEY(fp32.lanes), "FP32 results per SM and cycle", count, 1, 1024},
    {KEY(fp32.latency), "From an FP32 instruction to one that uses its result", cycles, 1, 1000},
    {KEY(integer.lanes), "Integer, logic and compare results per SM and cycle", count, 1, 1024},
    {KEY(integer.latency), "From an integer instruction to one that uses its result", cycles, 1, 1000},
    {KEY(integer.multiply_lanes), "Integer multiply-adds per SM and cycle; they occupy the FP32 pipeline", count, 1, 1024},
    {KEY(integer.shares_fp32), "Whether all integer instructions occupy the FP32 pipeline, where adds and logic run at its rate"},
    {KEY(fp64.lanes), "FP64 results per SM and cycle", count, 1, 1024},
    {KEY(fp64.latency), "From an FP64 instruction to one that uses its result", cycles, 1, 1000},
    {KEY(half.lanes), "half2 results per SM and cycle", count, 1, 1024},
    {KEY(half.latency), "From a half2 instruction to one that uses its result", cycles, 1, 1000},
    {KEY(sfu.lanes), "Special-function and conversion results per SM and cycle", count, 1, 1024},
    {KEY(sfu.latency), "From a special function to an instruction that uses its result", cycles, 1, 1000},
    {KEY(tensor.fma_per_core), "FP16 multiply-adds per Tensor Core and cycle, through mma and wmma", count, 1, 8192},
    {KEY(tensor.latency), "From a Tensor Core instruction's last cycle in the pipeline to the use of its result", cycles, 1, 1000},
    {KEY(tensor.group), "FP16 products that a Tensor Core aligns and adds at once", count, 1, 32},
    {KEY(tensor.fraction_bits), "Fraction bits that it keeps while adding them", count, 10, 40},

    {KEY(warpgroup.fma_per_core), "FP16 multiply-adds per Tensor Core and cycle, through wgmma", count, 1, 8192},
    {KEY(warpgroup.interval), "The least time that a wgmma holds its Tensor Core", cycles, 1, 1000},
    {KEY(warpgroup.latency), "From its last cycle there to the end of a wait for it", cycles, 1, 1000},
    {KEY(warpgroup.queue), "Unfinished wgmmas that a sub-core can have", count, 1, 64},

    {KEY(bulk.latency), "From a bulk copy's issue to the copy engine's first request", cycles, 1, 10000},
    {KEY(bulk.interval), "Between the bulk copies of one sub-core", cycles, 1, 1000},
    {KEY(bulk.queue), "Copies that can wait for the engine", count, 1, 1024},
    {KEY(bulk.row_interval), "Between its requests, each for a row's part of a line", cycles, 1, 1000},
    {KEY(bulk.bytes_per_cycle), "What it can take in from the L2", bytes, 1, 1024},

    {KEY(cluster.groups), "The SMs in each group (GPC), repeated as far as needed; a cluster runs within one", count, 1, 1024},
    {KEY(cluster.latency), "What a round trip to another SM adds to a shared-memory access", cycles, 4, 10000},
    {KEY(cluster.bytes_per_cycle), "What an SM can send to others, and receive from them", bytes, 1, 1024},
    {KEY(cluster.barrier_latency), "From the last arrival at a cluster's barrier to the end of the waits", cycles, 2, 10000},

    {KEY(lsu.lanes), "Threads whose addresses the load/store unit accepts per SM and cycle", count, 1, 128},
    {KEY(lsu.queue), "Memory instructions that a sub-core can have waiting", count, 1, 64},
    {KEY(lsu.interval), "Between the addresses of two memory instructions of one sub-core", cycles, 1, 64},
    {KEY(texture.lanes), "Texture fetches and surface accesses per SM and cycle", count, 1, 128},
    {KEY(texture.latency), "What the texture unit adds to an L1 access", cycles, 0, 5000},

    {KEY(shared.size), "Shared memory that an SM's blocks can use together", bytes, 0, 16 * kMiB},
    {KEY(shared.max_per_block), "Shared memory that one block can ask for", bytes, 0, 16 * kMiB},
    {KEY(shared.reserved_per_block), "Shared memory that the driver adds to each block", bytes, 0, 64 * kKiB},
    {KEY(shared.carve_outs), "Amounts that shared memory can take out of l1.size; empty if it has its own array", bytes, 0, 16 * kMiB},
    {KEY(shared.banks), "Shared-memory banks, 4 bytes wide", count, 1, 128},
    {KEY(shared.latency), "From a conflict-free shared load to the use of its result", cycles, 2, 1000},

    {KEY(l1.size), "L1 data cache per SM, before the shared-memory carve-out", bytes, 128, 64 * kMiB},
    {KEY(l1.ways), "L1 associativity", count, 1, 4096},
    {KEY(l1.latency), "From a load that hits in L1 to the use of its result", cycles, 2, 5000},
    {KEY(l1.bytes_per_cycle), "L1 data bandwidth per SM", count, 4, 1024},
    {KEY(l1.tags_per_cycle), "Lines that the L1 can look up in a cycle", count, 1, 32},
    {KEY(l1.pending_requests), "Requests that an SM can have on their way to L2 and back", count, 1, 16384},
    {KEY(l1.combined_writes), "Lines whose stores can be combined while they wait to leave the SM", count, 0, 1024},
    {KEY(l1.caches_global), "Whether L1 keeps global data by default, and not only local and read-only data"},
    {KEY(l1.replacement), "L1 replacement: lru, fifo or random"},

    {KEY(icache.l0_size), "Instruction cache per sub-core", bytes, 128, 16 * kMiB},
    {KEY(icache.size), "Cache per SM behind the instruction and constant caches", bytes, 128, 16 * kMiB},
    {KEY(icache.latency), "Fetching instructions from that cache", cycles, 0, 1000},
    {KEY(icache.interval), "Between two lines that it sends to a sub-core", cycles, 0, 1000},
    {KEY(icache.preloaded), "The start of a kernel's code, which a launch puts into that cache", bytes, 0, 16 * kMiB},
    {KEY(icache.prefetch), "128-byte lines of instructions fetched ahead", count, 0, 64},
    {KEY(constant.size), "Constant cache per SM", bytes, 64, 16 * kMiB},
    {KEY(constant.latency), "From a constant load that hits to the use of its result", cycles, 1, 1000},
    {KEY(constant.miss_latency), "The same for one that hits in the cache behind it", cycles, 1, 1000},
    {KEY(constant.interval), "Between two addresses that the constant cache serves", cycles, 0, 1000},
    {KEY(constant.replay_latency), "What each further address among a warp's lanes adds", cycles, 1, 1000},

    {KEY(tlb.entries), "Entries of an SM's TLB; with none, translation is free", count, 0, 4096},
    {KEY(tlb.entry_size), "The memory that one of them covers", bytes, 4 * kKiB, 4 * kGiB},
    {KEY(tlb.miss_latency), "What a miss in it adds to a request", cycles, 0, 20000},
    {KEY(tlb.miss_interval), "Between two misses of one SM", cycles, 0, 1000},
    {KEY(tlb.shared_reach), "The memory that the chip's large TLB covers", bytes, 32 * kMiB, 256 * kGiB},
    {KEY(tlb.walk_latency), "What a miss in that adds", cycles, 0, 20000},

    {KEY(crossbar.request_bytes_per_cycle), "Bandwidth from one SM towards L2; a request takes at least a cycle", count, 1, 1024},
    {KEY(crossbar.reply_bytes_per_cycle), "Bandwidth from L2 into one SM", count, 1, 1024},
    {KEY(crossbar.credits), "Unanswered packets that one SM can have at one slice; an atomic has one for each update of a word", count, 1, 4096},

    {KEY(l2.size), "L2 cache, over all slices and partitions", bytes, 128, 4 * kGiB},
    {KEY(l2.ways), "L2 associativity", count, 1, 4096},
    {KEY(l2.slices), "L2 slices, over all partitions", count, 1, 1024},
    {KEY(l2.partitions), "Parts of the L2, each near a share of the SMs and DRAM channels", count, 1, 2},
    {KEY(l2.interleave), "Bytes that go to one slice together", bytes, 128, 64 * kKiB},
    {KEY(l2.fetch_size), "The aligned bytes that a miss fetches: 32, 64 or 128", bytes, 32, 128},
    {KEY(l2.merged_reads), "Waiting reads of the same sectors that a slice serves at once", count, 1, 64},
    {KEY(l2.latency), "From a load that hits in the near partition to the use of its result", cycles, 8, 20000},
    {KEY(l2.far_latency), "What a trip to the other partition and back adds", cycles, 2, 20000},
    {KEY(l2.bytes_per_cycle), "Data bandwidth of a slice per L2 cycle", count, 1, 1024},
    {KEY(l2.far_bytes_per_cycle), "Bandwidth from a slice to the other partition per L2 cycle", count, 1, 1024},
    {KEY(l2.pending_requests), "Reads and write-backs that a slice can have at DRAM", count, 1, 16384},
    {KEY(l2.atomic_cycles), "L2 cycles between two floating-point atomic updates of one sector", count, 1, 1000},
    {KEY(l2.replacement), "L2 replacement: lru, fifo or random"},

    {KEY(dram.size), "Device memory", bytes, kMiB, 256 * kGiB},
    {KEY(dram.channels), "DRAM channels", count, 1, 512},
    {KEY(dram.pseudo_channels), "Independent parts of a channel, which share its width", count, 1, 4},
    {KEY(dram.channel_bits), "Width of a channel", count, 8, 1024},
    {KEY(dram.bank_groups), "Bank groups per pseudo-channel", count, 1, 16},
    {KEY(dram.banks_per_group), "Banks per group", count, 1, 16},
    {KEY(dram.row_size), "Row buffer of a bank", bytes, 128, 64 * kKiB},
    {KEY(dram.interleave), "Consecutive bytes that go to one pseudo-channel", bytes, 128, 64 * kKiB},
    {KEY(dram.controller_latency), "What an L2 miss adds before the DRAM's own timing", cycles, 2, 20000},
    {KEY(dram.scheduler), "Choice among a bank's requests: fr-fcfs or fcfs"},
    {KEY(dram.read_queue), "Reads that a pseudo-channel's scheduler can choose from", count, 1, 1024},
    {KEY(dram.write_queue), "Writes that it holds back; it drains them when full", count, 1, 1024},
    {KEY(dram.t_cl), "Read command to data", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_cwl), "Write command to data", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_rcd), "Activate to read or write", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_rp), "Precharge to activate", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_ras), "Activate to precharge", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_wr), "End of write data to precharge", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_rtp), "Read to precharge", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_wtr), "End of write data to read", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_ccd_l), "Burst to burst within a bank group", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_rrd), "Activate to activate in another bank", picoseconds, 0, 1000 * kNs},
    {KEY(dram.t_refi), "Refresh to refresh", picoseconds, 100 * kNs, 1000 * kMs},
    {KEY(dram.t_rfc), "Duration of a refresh, in which all banks are closed", picoseconds, 0, 10000 * kNs},

    {KEY(launch.latency), "Fixed cost of a kernel launch", cycles, 256, 10'000'000},
    {KEY(launch.block_interval), "Between taking back, or replacing, two blocks; the first wave goes out eight times as fast", picoseconds, 0, 10000 * kNs},
    {KEY(launch.block_latency), "From a block's end to the start of the one that replaces it", cycles, 2, 100000},
    {KEY(launch.placement), "Block placement: most-room or round-robin"},
    {KEY(launch.overlap), "The part of launch.latency that passes while the kernel before it in its stream still runs", cycles, 0, 10'000'000},
    {KEY(launch.preemption), "Whether a kernel of higher priority interrupts running blocks, which needs Pascal or later"},

    {KEY(host.launch_time), "What launching a kernel or a graph takes on the host", picoseconds, 0, kMs},
    {KEY(host.copy_time), "What queuing a copy, a fill or a prefetch takes on the host", picoseconds, 0, kMs},
    {KEY(host.event_time), "What recording an event takes in its stream", picoseconds, 0, kMs},
    {KEY(host.wait_time), "From the end of what the host waits for to its next call", picoseconds, 0, kMs},
    {KEY(host.bandwidth), "What one CPU's memory gives to and takes from all its GPUs together", bytes_per_second, kGBps / 100, 10000 * kGBps},
    {KEY(host.staging_bandwidth), "Rate at which the CPU copies pageable memory to or from a pinned buffer", bytes_per_second, kGBps / 100, 10000 * kGBps},
    {KEY(host.page_size), "The host's pages", bytes, 4 * kKiB, 64 * kKiB},

    {KEY(copy.host_latency), "What a copy to or from the host adds to pcie.latency", picoseconds, 0, kMs},
    {KEY(copy.peer_latency), "What a direct copy between two GPUs adds to it", picoseconds, 0, kMs},
    {KEY(copy.staged_latency), "What a copy between two GPUs by way of the host's memory adds to it", picoseconds, 0, kMs},

    {KEY(pcie.bandwidth), "Sustained rate of copies from the host", bytes_per_second, kGBps / 100, 10000 * kGBps},
    {KEY(pcie.write_percent), "The rate of copies to the host, in percent of that", count, 10, 1000},
    {KEY(pcie.latency), "Fixed cost of any copy or fill", picoseconds, 0, kMs},
    {KEY(pcie.link_latency), "One-way latency between a GPU and the host's memory", picoseconds, kNs, kMs},
    {KEY(nvlink.links), "NVLinks of a GPU; with none, peers are reached over PCIe", count, 0, 64},
    {KEY(nvlink.bandwidth), "Raw rate of one link in one direction", bytes_per_second, kGBps / 100, 10000 * kGBps},
    {KEY(nvlink.latency), "One-way latency between two GPUs", picoseconds, kNs, kMs},
    {KEY(nvlink.header_size), "Overhead that a link carries with each 128 bytes of a copy", bytes, 0, 1024},
    {KEY(nvlink.access_header_size), "The same with each request of a kernel, and with its answer", bytes, 0, 1024},

    {KEY(paging.on_demand), "Whether managed memory migrates on page faults; otherwise all of it does at each launch"},
    {KEY(paging.batch_size), "Page faults that the driver serves together", count, 1, 65536},
    {KEY(paging.batch_latency), "Fixed cost of a batch", picoseconds, 0, 10 * kMs},
    {KEY(paging.wake_latency), "What the first batch after a launch adds", picoseconds, 0, 10 * kMs},
    {KEY(paging.fault_time), "What each fault of a batch adds", picoseconds, 0, kMs},
    {KEY(paging.block_time), "What each 2 MiB block with faults adds", picoseconds, 0, 10 * kMs},
    {KEY(paging.peer_time), "What taking pages of a block from another GPU adds", picoseconds, 0, 10 * kMs},
    {KEY(paging.page_time), "The driver's work on each page of the host's that migrates", picoseconds, 0, kMs},
    {KEY(paging.host_fault_latency), "Fixed cost of a page fault of the host", picoseconds, 0, 10 * kMs},
    {KEY(paging.host_page_time), "What each page that it brings adds, beyond paging.page_time", picoseconds, 0, kMs},
    {KEY(paging.prefetch_latency), "Fixed cost of cudaMemPrefetchAsync", picoseconds, 0, 10 * kMs},
    {KEY(paging.prefetcher), "What a fault brings along: tree, whole-block or faults-only"},
    {KEY(paging.threshold), "The tree prefetcher completes a subtree that has more than this percentage", count, 1, 100},

    {KEY(power.idle), "Power of the board with nothing running", milliwatts, 0, 10000 * kW},
    {KEY(power.active), "What is added while any kernel runs", milliwatts, 0, 10000 * kW},
    {KEY(energy.sm_cycle), "Energy of a cycle in which an SM holds a block", femtojoules, 0, kUj},
    {KEY(energy.instruction), "Energy of issuing a warp instruction", femtojoules, 0, kUj},
    {KEY(energy.lane), "What each of its active lanes adds", femtojoules, 0, kUj},
    {KEY(energy.fp32), "What an FP32 operation adds; a multiply-add is two", femtojoules, 0, kUj},
    {KEY(energy.fp64), "The same in 64 bits", femtojoules, 0, kUj},
    {KEY(energy.half), "The same in 16 bits", femtojoules, 0, kUj},
    {KEY(energy.tensor), "The same on a Tensor Core", femtojoules, 0, kUj},
    {KEY(energy.sfu), "Energy of a busy cycle of a special-function unit", femtojoules, 0, kUj},
    {KEY(energy.shared), "Energy of a pass through the shared-memory banks", femtojoules, 0, kUj},
    {KEY(energy.l1), "Energy of a sector in L1", femtojoules, 0, kUj},
    {KEY(energy.l2), "Energy of a sector in L2, with its way there", femtojoules, 0, kUj},
    {KEY(energy.dram), "Energy of a byte of DRAM traffic", femtojoules, 0, kUj},
    {KEY(energy.link), "Energy of a byte that the GPU sends or receives over a link", femtojoules, 0, kUj},
  };
  // clang-format on
  return keys;
}

#undef KEY

}  // namespace warpsim::config
