# Sources:
#   specs       the tables of NVIDIA's V100 whitepaper, and Jia et al.'s table 3.1
#   whitepaper  NVIDIA Tesla P100 whitepaper
#   guide       CUDA C++ Programming Guide: arithmetic throughput, and compute capability 6.0
#   jia         Jia et al., arXiv:1804.06826, on a P100 PCIe
#   pearson     Carl Pearson's thesis (Illinois, 2018), on a DGX-1
#   nvbench     NVIDIA/nvbench's recorded copies, on a Quadro GP100
#   babelstream UoB-HPC's BabelStream results, on a P100 PCIe
#   huerta      Huerta et al., MICRO 2025 (measured on consumer Ampere)
#   ramulator   Ramulator 2.1's HBM2 preset: a generic part, not NVIDIA's settings
#   h100        measured on an H100 (see h100.yaml), and assumed to hold here
version: 1
description: P100 SXM2 16GB
validation: mean cycle error 16% on 12 published kernels
architecture: 60                   # specs

clock:
  core: 1480MHz                    # specs
  l2: 1480MHz                      # estimate: the core clock
  dram: 715MHz                     # specs

sm:
  count: 56                        # specs
  sub_cores: 2                     # whitepaper
  dispatch_width: 2                # whitepaper
  scheduler: greedy-then-oldest    # estimate
  scheduler_group: 4               # estimate; only the two-level scheduler uses it
  max_warps: 64                    # specs
  max_blocks: 32                   # specs
  registers: 65536                 # guide
  register_banks: 4                # jia
  register_reuse: true             # jia
  tensor_cores: 0                  # whitepaper
  branch_latency: 11               # h100
  untaken_branch_latency: 9        # h100
  guard_latency: 13                # ptxas's stall counts
  bypass_latency: 0                # ptxas's stall counts
  barrier_latency: 14              # h100
  special_register_latency: 22     # estimate

fp32:
  lanes: 64                        # guide
  latency: 6                       # estimate: as on Maxwell
integer:
  lanes: 32                        # guide: comparisons and shifts
  latency: 6                       # estimate: as on Maxwell
  multiply_lanes: 64               # estimate: of the 16-bit XMAD, three of which make a multiply
  shares_fp32: true                # whitepaper
fp64:
  lanes: 32                        # guide
  latency: 8                       # estimate
half:
  lanes: 64                        # guide: 128 FP16 results
  latency: 6                       # estimate
sfu:
  lanes: 16                        # guide
  latency: 18                      # estimate
tensor:
  fma_per_core: 64                 # estimate; unused without Tensor Cores
  latency: 7                       # estimate; unused without Tensor Cores
  group: 4                         # estimate; unused without Tensor Cores
  fraction_bits: 23                # estimate; unused without Tensor Cores

lsu:
  lanes: 32                        # jia: shared memory gives 104 bytes a cycle
  queue: 5                         # huerta
  interval: 4                      # huerta
texture:
  lanes: 4                         # whitepaper: four texture units
  latency: 0                       # estimate: its L1 is the texture cache

shared:
  size: 64KiB                      # specs
  max_per_block: 48KiB             # guide
  reserved_per_block: 0            # guide
  carve_outs: []                   # whitepaper: shared memory has its own array
  banks: 32                        # guide
  latency: 24                      # jia

l1:
  size: 24KiB                      # guide
  ways: 16                         # estimate
  latency: 82                      # jia
  bytes_per_cycle: 64              # estimate
  tags_per_cycle: 4                # estimate
  pending_requests: 256            # estimate
  combined_writes: 0               # estimate
  caches_global: true              # NVIDIA's Pascal tuning guide
  replacement: lru                 # estimate

icache:
  l0_size: 8KiB                    # estimate
  size: 128KiB                     # estimate
  latency: 20                      # estimate
  interval: 18                     # h100
  preloaded: 64KiB                 # h100
  prefetch: 8                      # huerta
constant:
  size: 2KiB                       # estimate: as on V100
  latency: 24                      # jia
  miss_latency: 96                 # jia
  interval: 2                      # h100
  replay_latency: 11               # h100

tlb:
  entries: 16                      # jia
  entry_size: 2MiB                 # jia
  miss_latency: 8                  # h100
  miss_interval: 6                 # h100
  shared_reach: 2GiB               # jia
  walk_latency: 654                # jia (on V100)

crossbar:
  request_bytes_per_cycle: 32      # estimate
  reply_bytes_per_cycle: 32        # jia: 31 bytes a cycle per SM
  credits: 32                      # estimate

l2:
  size: 4MiB                       # specs
  ways: 16                         # estimate
  slices: 32                       # estimate: one per channel
  partitions: 1                    # whitepaper
  interleave: 512B                 # h100
  fetch_size: 32B                  # estimate
  merged_reads: 1                  # estimate
  latency: 234                     # jia
  far_latency: 200                 # estimate; unused with one partition
  bytes_per_cycle: 40              # jia: 1624 GB/s at 1328 MHz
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
  controller_latency: 210          # nvbench: a copy by 4,096 threads
  scheduler: fr-fcfs               # estimate
  read_queue: 32                   # estimate
  write_queue: 16                  # estimate
  t_cl: 14ns                       # ramulator
  t_cwl: 5ns                       # estimate
  t_rcd: 14ns                      # ramulator
  t_rp: 14ns                       # ramulator
  t_ras: 34ns                      # ramulator
  t_wr: 16ns                       # ramulator
  t_rtp: 5ns                       # estimate
  t_wtr: 14ns                      # as on V100
  t_ccd_l: 7ns                     # babelstream
  t_rrd: 4ns                       # estimate
  t_refi: 3.9us                    # ramulator
  t_rfc: 350ns                     # babelstream: with t_ccd_l, holds streams to 75% of peak

launch:
  latency: 3000                    # estimate
  block_interval: 1.41ns           # as on V100
  block_latency: 300               # estimate
  placement: most-room             # Gilman et al., measured on Pascal to Turing

host:
  launch_time: 4us                 # estimate
  copy_time: 0.5us                 # pearson
  event_time: 0.3us                # estimate
  wait_time: 1.9us                 # pearson
  bandwidth: 36GB/s                # Tartan's copies both ways without peer access
  staging_bandwidth: 14GB/s        # pearson
copy:
  host_latency: 5.1us              # pearson
  peer_latency: 6.2us              # pearson, and Tartan (Li et al.)
  staged_latency: 14us             # between pearson's and Tartan's
pcie:
  bandwidth: 12.14GB/s             # jia
  write_percent: 106               # jia
  latency: 2.3us                   # Tartan's copies within a GPU
  link_latency: 500ns              # estimate
nvlink:
  links: 4                         # whitepaper
  bandwidth: 20GB/s                # whitepaper
  latency: 700ns                   # estimate
  header_size: 11B                 # pearson: 18.4 GB/s over one link
  access_header_size: 16B          # estimate: one flit
paging:
  batch_latency: 10us              # pearson
  wake_latency: 18us               # pearson
  fault_time: 0.2us                # pearson
  block_time: 15us                 # pearson
  peer_time: 8us                   # pearson
  page_time: 0.25us                # pearson
  host_fault_latency: 17us         # pearson
  host_page_time: 0.08us           # pearson
  prefetch_latency: 47us           # pearson

power:
  idle: 32W                        # estimate
  active: 39.5W                    # fitted: HKBU
energy:
  sm_cycle: 2.87pJ                 # estimate: scaled from h100
  instruction: 102pJ               # fitted: HKBU
  lane: 11pJ                       # fitted: HKBU
  fp32: 0.361pJ                    # fitted: HKBU
  fp64: 11.7pJ                     # fitted: HKBU
  half: 1.55pJ                     # estimate: scaled from h100
  tensor: 0.802pJ                  # estimate: scaled from h100
  sfu: 7.88pJ                      # estimate: scaled from h100
  shared: 182pJ                    # fitted: HKBU
  l1: 66.7pJ                       # fitted: HKBU
  l2: 775pJ                        # fitted: HKBU
  dram: 29.7pJ                     # fitted: HKBU
  link: 80pJ                       # estimate: 10 pJ a bit
