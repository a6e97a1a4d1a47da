# Sources:
#   specs       device dumps (mt4g, mixbench) and CCCL's arch_traits.h
#   whitepaper  NVIDIA A100 Tensor Core GPU Architecture
#   guide       CUDA C++ Programming Guide: arithmetic throughput, and compute capability 8.0
#   benches     RRZE-HPC/gpu-benches (Dominik Ernst), on an A100 40GB at 1410 MHz
#   nvmlc       YanBC/nvmlc: p2pBandwidthLatencyTest on eight A100s with NVSwitch
#   jia         Jia et al., arXiv:1804.06826 (measured on V100)
#   huerta      Huerta et al., MICRO 2025 (measured on consumer Ampere)
#   khattak     Khattak and Mikaitis, north-numerical-computing/MATLAB-tensor-core
#   ramulator   Ramulator 2.1's HBM2 preset: a generic part, not NVIDIA's settings
#   h100        measured on an H100 (see h100.yaml), and assumed to hold here
version: 1
description: A100 SXM4 40GB
validation: mean cycle error 12% on 64 published kernels
architecture: 80                   # specs

clock:
  core: 1410MHz                    # specs
  l2: 1215MHz                      # estimate: the memory clock
  dram: 1215MHz                    # specs

sm:
  count: 108                       # specs
  sub_cores: 4                     # whitepaper
  dispatch_width: 1                # whitepaper
  scheduler: greedy-then-round-robin  # h100
  scheduler_group: 4               # estimate; only the two-level scheduler uses it
  max_warps: 64                    # specs
  max_blocks: 32                   # specs
  registers: 65536                 # guide
  register_banks: 2                # huerta
  register_reuse: true             # huerta
  tensor_cores: 4                  # whitepaper
  branch_latency: 11               # h100
  untaken_branch_latency: 9        # h100
  guard_latency: 13                # ptxas's stall counts
  bypass_latency: 1                # ptxas's stall counts
  barrier_latency: 14              # h100
  special_register_latency: 22     # estimate

fp32:
  lanes: 64                        # guide
  latency: 4                       # huerta
integer:
  lanes: 64                        # guide
  latency: 4                       # jia
  multiply_lanes: 64               # guide
  shares_fp32: false               # whitepaper
fp64:
  lanes: 32                        # guide
  latency: 8                       # jia
half:
  lanes: 128                       # guide: 256 FP16 results
  latency: 5                       # huerta
sfu:
  lanes: 16                        # guide
  latency: 17                      # h100
tensor:
  fma_per_core: 256                # whitepaper
  latency: 17                      # estimate: an m16n8k16 takes about 25 cycles, 8 of them in the pipeline
  group: 8                         # khattak
  fraction_bits: 24                # khattak

lsu:
  lanes: 32                        # whitepaper
  queue: 5                         # huerta
  interval: 4                      # huerta
texture:
  lanes: 4                         # whitepaper: four texture units
  latency: 60                      # estimate

shared:
  size: 164KiB                     # specs
  max_per_block: 163KiB            # guide
  reserved_per_block: 1KiB         # guide
  carve_outs: [0, 8KiB, 16KiB, 32KiB, 64KiB, 100KiB, 132KiB, 164KiB]  # guide
  banks: 32                        # guide
  latency: 23                      # h100

l1:
  size: 192KiB                     # whitepaper
  ways: 16                         # estimate
  latency: 33                      # benches (A100 80GB)
  bytes_per_cycle: 128             # estimate: the width of the shared-memory banks
  tags_per_cycle: 4                # estimate
  pending_requests: 512            # estimate
  combined_writes: 16              # h100
  caches_global: true              # guide
  replacement: lru                 # estimate

icache:
  l0_size: 16KiB                   # estimate, from jia's 768 instructions
  size: 128KiB                     # jia
  latency: 20                      # estimate
  interval: 18                     # h100
  preloaded: 64KiB                 # h100
  prefetch: 8                      # huerta
constant:
  size: 2KiB                       # specs (mt4g)
  latency: 27                      # jia
  miss_latency: 79                 # huerta
  interval: 2                      # h100
  replay_latency: 11               # h100

tlb:
  entries: 16                      # jia
  entry_size: 16MiB                # h100
  miss_latency: 8                  # h100
  miss_interval: 6                 # h100
  shared_reach: 64GiB              # h100
  walk_latency: 654                # jia

crossbar:
  request_bytes_per_cycle: 32      # estimate
  reply_bytes_per_cycle: 64        # estimate
  credits: 32                      # estimate

l2:
  size: 40MiB                      # specs
  ways: 16                         # estimate
  slices: 80                       # whitepaper
  partitions: 2                    # whitepaper
  interleave: 512B                 # h100
  fetch_size: 64B                  # h100
  merged_reads: 1                  # estimate
  latency: 212                     # benches
  far_latency: 190                 # benches: about 400 once the near partition is exceeded
  bytes_per_cycle: 56              # benches: what it sustains of the whitepaper's 64
  far_bytes_per_cycle: 17          # estimate: as on H100, a fifth more than DRAM needs
  pending_requests: 192            # estimate
  atomic_cycles: 3                 # h100
  replacement: lru                 # estimate

dram:
  size: 40GiB                      # whitepaper
  channels: 40                     # specs: 5120 bits
  pseudo_channels: 2               # ramulator
  channel_bits: 128                # ramulator
  bank_groups: 4                   # ramulator
  banks_per_group: 4               # ramulator
  row_size: 1KiB                   # ramulator
  interleave: 512B                 # estimate
  controller_latency: 216          # benches: makes a pointer chase through DRAM take 573 cycles
  scheduler: fr-fcfs               # estimate
  read_queue: 64                   # estimate
  write_queue: 32                  # benches: with t_wtr, holds a triad to 88% of peak
  t_cl: 14ns                       # ramulator
  t_cwl: 5ns                       # estimate
  t_rcd: 14ns                      # ramulator
  t_rp: 14ns                       # ramulator
  t_ras: 34ns                      # ramulator
  t_wr: 16ns                       # ramulator
  t_rtp: 5ns                       # estimate
  t_wtr: 14ns                      # benches
  t_ccd_l: 3.2ns                   # ramulator: 4 cycles
  t_rrd: 4ns                       # estimate
  t_refi: 3.9us                    # ramulator
  t_rfc: 120ns                     # benches: lets reads reach 96% of peak

launch:
  latency: 2600                    # FLOPBench's duration of an empty kernel
  block_interval: 0.72ns           # benches: its small kernels with blocks of 128
  block_latency: 300               # estimate
  placement: most-room             # Gilman et al., measured on Pascal to Turing

host:
  launch_time: 2.7us               # benches: its small kernels
  copy_time: 1us                   # as on H100
  event_time: 1.2us                # as on H100
  wait_time: 3.8us                 # as on H100
  bandwidth: 100GB/s               # estimate
  staging_bandwidth: 11GB/s        # as on H100
copy:
  staged_latency: 20us             # nvmlc
pcie:
  bandwidth: 25GB/s                # estimate: PCIe 4.0 x16
  write_percent: 105               # estimate
  latency: 1.45us                  # nvmlc
  link_latency: 500ns              # estimate
nvlink:
  links: 12                        # whitepaper
  bandwidth: 25GB/s                # whitepaper
  latency: 1.25us                  # nvmlc
  header_size: 12B                 # nvmlc: copies reach 274 GB/s
  access_header_size: 59B          # nvmlc: kernels reach 205 GB/s
paging:
  batch_latency: 6us               # as on H100
  wake_latency: 45us               # as on H100
  fault_time: 0.15us               # as on H100
  block_time: 18us                 # as on H100
  peer_time: 8us                   # as on P100
  page_time: 0.095us               # as on H100
  host_fault_latency: 25us         # as on H100
  host_page_time: 0.45us           # as on H100
  prefetch_latency: 85us           # as on H100

power:
  idle: 55W                        # estimate
  active: 9.46W                    # fitted: benches
energy:
  sm_cycle: 3.1pJ                  # estimate: scaled from h100
  instruction: 92.8pJ              # fitted: benches
  lane: 6.9pJ                      # fitted: benches
  fp32: 0.384pJ                    # fitted: benches
  fp64: 11.2pJ                     # estimate: scaled from h100
  half: 1.68pJ                     # estimate: scaled from h100
  tensor: 0.867pJ                  # estimate: scaled from h100
  sfu: 8.51pJ                      # estimate: scaled from h100
  shared: 156pJ                    # estimate: scaled from h100
  l1: 73pJ                         # fitted: benches
  l2: 972pJ                        # fitted: benches
  dram: 80.8pJ                     # fitted: benches
  link: 80pJ                       # estimate: 10 pJ a bit
