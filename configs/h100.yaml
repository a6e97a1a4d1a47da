# Sources:
#   measured    tests/hardware/microbench.cu and probes/ on an H100 80GB HBM3; see docs/validation.md
#   hopper      tests/hardware/probes/hopper on an H200, which has the same chip
#   specs       device dumps (mt4g) and CCCL's arch_traits.h
#   whitepaper  NVIDIA H100 Tensor Core GPU Architecture
#   guide       CUDA C++ Programming Guide: arithmetic throughput, and compute capability 9.0
#   jia         Jia et al., arXiv:1804.06826 (measured on V100)
#   huerta      Huerta et al., MICRO 2025 (measured on consumer Ampere)
#   khattak     Khattak and Mikaitis, north-numerical-computing/MATLAB-tensor-core
#   ramulator   Ramulator 2.1's HBM3 preset: a generic part, not NVIDIA's settings
version: 1
description: H100 SXM5 80GB
validation: mean cycle error 8% on 35 measured kernels
architecture: 90                   # specs

clock:
  core: 1980MHz                    # specs
  l2: 1705MHz                      # measured with Nsight Compute
  dram: 2619MHz                    # specs

sm:
  count: 132                       # specs
  sub_cores: 4                     # whitepaper
  dispatch_width: 1                # whitepaper
  scheduler: greedy-then-round-robin  # measured: under the others, pipelines fall short of their rates
  scheduler_group: 4               # estimate; only the two-level scheduler uses it
  max_warps: 64                    # specs
  max_blocks: 32                   # specs
  registers: 65536                 # guide
  register_banks: 2                # huerta
  register_reuse: true             # huerta
  tensor_cores: 4                  # whitepaper
  branch_latency: 11               # measured
  untaken_branch_latency: 9        # measured
  guard_latency: 13                # ptxas's stall counts
  bypass_latency: 1                # ptxas's stall counts
  barrier_latency: 14              # measured
  special_register_latency: 22     # estimate

fp32:
  lanes: 128                       # guide
  latency: 4                       # measured
integer:
  lanes: 64                        # guide
  latency: 4                       # measured
  multiply_lanes: 64               # guide
  shares_fp32: false               # whitepaper
fp64:
  lanes: 64                        # guide
  latency: 8                       # measured
half:
  lanes: 128                       # guide: 256 FP16 results
  latency: 8                       # measured
sfu:
  lanes: 16                        # guide
  latency: 17                      # measured
tensor:
  fma_per_core: 342                # measured: mma reaches two thirds of the peak of 512
  latency: 18                      # measured: an m16n8k16 takes 24 cycles, 6 of them in the pipeline
  group: 16                        # khattak
  fraction_bits: 25                # khattak
warpgroup:
  fma_per_core: 512                # whitepaper
  interval: 13                     # hopper
  latency: 48                      # hopper
  queue: 7                         # hopper

bulk:
  latency: 10                      # hopper
  interval: 40                     # hopper
  queue: 8                         # hopper
  row_interval: 1                  # hopper
  bytes_per_cycle: 108             # hopper
cluster:
  groups: [16, 16, 16, 16, 16, 18, 18, 8, 2, 2, 2, 2]  # hopper: cluster_placement.cu
  latency: 172                     # hopper
  bytes_per_cycle: 20              # hopper
  barrier_latency: 72              # hopper

lsu:
  lanes: 32                        # whitepaper
  queue: 5                         # huerta
  interval: 4                      # huerta
texture:
  lanes: 4                         # whitepaper: four texture units
  latency: 80                      # measured

shared:
  size: 228KiB                     # specs
  max_per_block: 227KiB            # guide
  reserved_per_block: 1KiB         # guide
  carve_outs: [0, 8KiB, 16KiB, 32KiB, 64KiB, 100KiB, 132KiB, 164KiB, 196KiB, 228KiB]  # guide
  banks: 32                        # guide
  latency: 23                      # measured

l1:
  size: 256KiB                     # whitepaper
  ways: 16                         # estimate
  latency: 32                      # measured
  bytes_per_cycle: 128             # estimate: the width of the shared-memory banks
  tags_per_cycle: 4                # estimate
  pending_requests: 512            # estimate
  combined_writes: 16              # measured
  caches_global: true              # guide
  replacement: lru                 # estimate

icache:
  l0_size: 32KiB                   # measured; it stands for the first two levels
  size: 128KiB                     # jia
  latency: 20                      # estimate
  interval: 18                     # measured
  preloaded: 64KiB                 # measured
  prefetch: 5                      # measured
constant:
  size: 2KiB                       # specs (mt4g)
  latency: 28                      # measured
  miss_latency: 96                 # measured
  interval: 2                      # measured
  replay_latency: 11               # measured

tlb:
  entries: 16                      # estimate: as on V100
  entry_size: 16MiB                # measured: the entries cover about 256 MiB
  miss_latency: 8                  # measured
  miss_interval: 6                 # measured
  shared_reach: 64GiB              # estimate: no step up to 32 GiB
  walk_latency: 654                # jia

crossbar:
  request_bytes_per_cycle: 32      # estimate
  reply_bytes_per_cycle: 64        # estimate
  credits: 32                      # estimate

l2:
  size: 50MiB                      # specs
  ways: 16                         # estimate
  slices: 80                       # estimate: as on A100
  partitions: 2                    # whitepaper
  interleave: 512B                 # measured
  fetch_size: 64B                  # measured
  merged_reads: 4                  # measured
  latency: 279                     # measured
  far_latency: 200                 # estimate: close to the 190 of A100
  bytes_per_cycle: 64              # estimate: as on A100
  far_bytes_per_cycle: 16          # measured
  pending_requests: 512            # estimate
  atomic_cycles: 3                 # measured
  replacement: lru                 # estimate

dram:
  size: 80GiB                      # whitepaper
  channels: 80                     # specs: 5120 bits
  pseudo_channels: 2               # ramulator
  channel_bits: 64                 # ramulator
  bank_groups: 4                   # ramulator
  banks_per_group: 8               # estimate: a stack of eight has two ranks of 16 banks
  row_size: 1KiB                   # ramulator
  interleave: 512B                 # estimate
  controller_latency: 225          # measured: makes a pointer chase through DRAM take 682 cycles
  scheduler: fr-fcfs               # estimate
  read_queue: 64                   # estimate
  write_queue: 64                  # estimate
  t_cl: 12.5ns                     # ramulator
  t_cwl: 5ns                       # estimate
  t_rcd: 19.4ns                    # ramulator
  t_rp: 16.3ns                     # ramulator
  t_ras: 28.1ns                    # ramulator
  t_wr: 20.6ns                     # ramulator
  t_rtp: 5ns                       # estimate
  t_wtr: 6ns                       # estimate
  t_ccd_l: 3ns                     # ramulator: two bursts
  t_rrd: 4.5ns                     # measured: sets the rate of random reads
  t_refi: 3.9us                    # ramulator
  t_rfc: 180ns                     # estimate: lets reads reach the measured 93% of peak

launch:
  latency: 4000                    # measured
  block_interval: 0.62ns           # measured
  block_latency: 300               # estimate
  placement: most-room             # Gilman et al., measured on Pascal to Turing
  overlap: 750                     # measured: queued empty kernels follow 1.78 us apart

host:
  launch_time: 3.4us               # measured
  copy_time: 1us                   # measured
  event_time: 1.2us                # measured
  wait_time: 3.8us                 # measured
  bandwidth: 76GB/s                # measured: copies both ways
  staging_bandwidth: 11GB/s        # measured
copy:
  staged_latency: 20us             # as on A100
pcie:
  bandwidth: 47GB/s                # measured
  write_percent: 116               # measured
  latency: 2us                     # measured
  link_latency: 500ns              # measured: dependent reads of pinned memory
nvlink:
  links: 18                        # whitepaper
  bandwidth: 25GB/s                # whitepaper
  latency: 1.25us                  # as on A100
  header_size: 12B                 # as on A100
  access_header_size: 59B          # as on A100
paging:
  batch_latency: 6us               # measured
  wake_latency: 45us               # measured
  fault_time: 0.15us               # measured
  block_time: 18us                 # measured
  peer_time: 8us                   # as on P100
  page_time: 0.095us               # measured
  host_fault_latency: 25us         # measured
  host_page_time: 0.45us           # measured
  prefetch_latency: 85us           # measured

power:
  idle: 122W                       # measured
  active: 1.31W                    # measured: fitted to power.cu
energy:
  sm_cycle: 4.09pJ                 # measured: fitted to power.cu
  instruction: 129pJ               # measured: fitted to power.cu
  lane: 10.3pJ                     # measured: fitted to power.cu
  fp32: 0.514pJ                    # measured: fitted to power.cu
  fp64: 14.8pJ                     # measured: fitted to power.cu
  half: 2.21pJ                     # measured: fitted to power.cu
  tensor: 1.14pJ                   # measured: fitted to power.cu
  sfu: 11.2pJ                      # measured: fitted to power.cu
  shared: 206pJ                    # measured: fitted to power.cu
  l1: 95.9pJ                       # measured: fitted to power.cu
  l2: 1220pJ                       # measured: fitted to power.cu
  dram: 93.3pJ                     # measured: fitted to power.cu
  link: 80pJ                       # estimate: 10 pJ a bit
