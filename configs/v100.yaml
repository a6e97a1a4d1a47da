# Sources:
#   specs       device dumps (mt4g, NVML) and the whitepaper's tables
#   whitepaper  NVIDIA Tesla V100 GPU Architecture
#   guide       CUDA C++ Programming Guide: arithmetic throughput, and compute capability 7.0
#   benches     RRZE-HPC/gpu-benches (Dominik Ernst), on a V100 PCIe at 1380 MHz
#   jia         Jia et al., arXiv:1804.06826
#   accelsim    Accel-Sim's microbenchmarks on a TITAN V, which has the same chip
#   huerta      Huerta et al., MICRO 2025 (measured on consumer Ampere)
#   khattak     Khattak and Mikaitis, north-numerical-computing/MATLAB-tensor-core
#   ramulator   Ramulator 2.1's HBM2 preset: a generic part, not NVIDIA's settings
#   h100        measured on an H100 (see h100.yaml), and assumed to hold here
version: 1
description: V100 SXM2 16GB
validation: mean cycle error 12% on 27 published kernels
architecture: 70                   # specs

clock:
  core: 1530MHz                    # specs
  l2: 1200MHz                      # estimate: gives jia's 2321 GB/s from L2
  dram: 877MHz                     # specs

sm:
  count: 80                        # specs
  sub_cores: 4                     # whitepaper
  dispatch_width: 1                # whitepaper
  scheduler: greedy-then-round-robin  # h100
  scheduler_group: 4               # estimate; only the two-level scheduler uses it
  max_warps: 64                    # specs
  max_blocks: 32                   # specs
  registers: 65536                 # guide
  register_banks: 2                # jia
  register_reuse: true             # jia
  tensor_cores: 8                  # whitepaper
  branch_latency: 11               # h100
  untaken_branch_latency: 9        # h100
  guard_latency: 13                # ptxas's stall counts
  bypass_latency: 1                # ptxas's stall counts
  barrier_latency: 14              # h100
  special_register_latency: 22     # estimate

fp32:
  lanes: 64                        # guide
  latency: 4                       # jia
integer:
  lanes: 64                        # guide
  latency: 4                       # jia
  multiply_lanes: 64               # guide
  shares_fp32: false               # whitepaper
fp64:
  lanes: 32                        # guide
  latency: 8                       # jia
half:
  lanes: 64                        # guide: 128 FP16 results
  latency: 6                       # jia
sfu:
  lanes: 16                        # guide
  latency: 17                      # accelsim: 21 for a square root and an add
tensor:
  fma_per_core: 64                 # whitepaper
  latency: 7                       # accelsim: dependent 16x16x16 products take 35 cycles
  group: 4                         # khattak
  fraction_bits: 23                # khattak

lsu:
  lanes: 32                        # whitepaper
  queue: 5                         # huerta
  interval: 4                      # huerta
texture:
  lanes: 4                         # whitepaper: four texture units
  latency: 60                      # estimate

shared:
  size: 96KiB                      # specs
  max_per_block: 96KiB             # guide
  reserved_per_block: 0            # guide
  carve_outs: [0, 8KiB, 16KiB, 32KiB, 64KiB, 96KiB]  # guide
  banks: 32                        # guide
  latency: 19                      # jia

l1:
  size: 128KiB                     # whitepaper
  ways: 16                         # estimate
  latency: 28                      # jia, benches
  bytes_per_cycle: 128             # estimate: the width of the shared-memory banks
  tags_per_cycle: 4                # estimate
  pending_requests: 512            # estimate
  combined_writes: 0               # estimate
  caches_global: true              # guide
  replacement: lru                 # estimate

icache:
  l0_size: 12KiB                   # jia
  size: 128KiB                     # jia
  latency: 20                      # estimate
  interval: 18                     # h100
  preloaded: 64KiB                 # h100
  prefetch: 8                      # huerta
constant:
  size: 2KiB                       # specs (mt4g)
  latency: 27                      # jia
  miss_latency: 89                 # jia
  interval: 2                      # h100
  replay_latency: 11               # h100

tlb:
  entries: 16                      # jia
  entry_size: 2MiB                 # jia
  miss_latency: 8                  # h100
  miss_interval: 6                 # h100
  shared_reach: 8GiB               # jia
  walk_latency: 654                # jia

crossbar:
  request_bytes_per_cycle: 32      # estimate
  reply_bytes_per_cycle: 64        # estimate
  credits: 32                      # estimate

l2:
  size: 6MiB                       # specs
  ways: 16                         # estimate
  slices: 64                       # estimate: two per channel
  partitions: 1                    # benches: latency has no second step
  interleave: 512B                 # h100
  fetch_size: 32B                  # estimate
  merged_reads: 1                  # estimate
  latency: 212                     # benches
  far_latency: 200                 # estimate; unused with one partition
  bytes_per_cycle: 32              # estimate
  far_bytes_per_cycle: 32          # estimate; unused with one partition
  pending_requests: 128            # estimate
  atomic_cycles: 3                 # h100
  replacement: lru                 # estimate

dram:
  size: 16GiB                      # whitepaper
  channels: 32                     # specs: 4096 bits
  pseudo_channels: 2               # ramulator
  channel_bits: 128                # ramulator
  bank_groups: 4                   # ramulator
  banks_per_group: 4               # ramulator
  row_size: 1KiB                   # ramulator
  interleave: 512B                 # estimate
  controller_latency: 168          # benches: makes a pointer chase through DRAM take 433 cycles
  scheduler: fr-fcfs               # estimate
  read_queue: 64                   # estimate
  write_queue: 24                  # benches: with t_wtr, holds a triad to 90% of peak
  t_cl: 14ns                       # ramulator
  t_cwl: 5ns                       # estimate
  t_rcd: 14ns                      # ramulator
  t_rp: 14ns                       # ramulator
  t_ras: 34ns                      # ramulator
  t_wr: 16ns                       # ramulator
  t_rtp: 5ns                       # estimate
  t_wtr: 17ns                      # benches
  t_ccd_l: 4ns                     # ramulator: 4 cycles
  t_rrd: 4ns                       # estimate
  t_refi: 3.9us                    # ramulator
  t_rfc: 120ns                     # benches: lets reads reach 96% of peak

launch:
  latency: 3000                    # estimate
  block_interval: 1.41ns           # 2.15 cycles, from HKBU's launch of 4 million tiny blocks
  block_latency: 300               # estimate
  placement: most-room             # Gilman et al., measured on Pascal to Turing

host:
  launch_time: 4us                 # estimate
  copy_time: 0.5us                 # as on P100
  event_time: 0.3us                # estimate
  wait_time: 1.9us                 # as on P100
  bandwidth: 36GB/s                # as on P100
  staging_bandwidth: 14GB/s        # as on P100
copy:
  host_latency: 5.1us              # as on P100
  peer_latency: 6.2us              # as on P100
  staged_latency: 14us             # as on P100
pcie:
  bandwidth: 12.15GB/s             # jia
  write_percent: 106               # jia
  latency: 2.3us                   # as on P100
  link_latency: 500ns              # estimate
nvlink:
  links: 6                         # whitepaper
  bandwidth: 25GB/s                # whitepaper
  latency: 700ns                   # estimate
  header_size: 8B                  # Pearson: 70.5 GB/s over three links
  access_header_size: 16B          # estimate: one flit
paging:
  batch_latency: 10us              # as on P100
  wake_latency: 18us               # as on P100
  fault_time: 0.2us                # as on P100
  block_time: 15us                 # as on P100
  peer_time: 8us                   # as on P100
  page_time: 0.25us                # as on P100
  host_fault_latency: 17us         # as on P100
  host_page_time: 0.08us           # as on P100
  prefetch_latency: 47us           # as on P100

power:
  idle: 38W                        # estimate
  active: 31.9W                    # fitted: HKBU, benches
energy:
  sm_cycle: 3.47pJ                 # estimate: scaled from h100
  instruction: 96.2pJ              # fitted: HKBU, benches
  lane: 7.62pJ                     # fitted: HKBU, benches
  fp32: 0.526pJ                    # fitted: HKBU, benches
  fp64: 11pJ                       # fitted: HKBU, benches
  half: 1.88pJ                     # estimate: scaled from h100
  tensor: 0.972pJ                  # estimate: scaled from h100
  sfu: 9.55pJ                      # estimate: scaled from h100
  shared: 507pJ                    # fitted: HKBU, benches
  l1: 80.3pJ                       # fitted: HKBU, benches
  l2: 880pJ                        # fitted: HKBU, benches
  dram: 40.6pJ                     # fitted: HKBU, benches
  link: 80pJ                       # estimate: 10 pJ a bit
