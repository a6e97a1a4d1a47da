# Sources:
#   mt4g        caps-tum/mt4g: the device's own report, and measurements
#   guide       CUDA C++ Programming Guide: arithmetic throughput, and compute capability 7.5
version: 1
extends: v100
description: GeForce RTX 2080 Ti
validation: none; specifications and published latencies
architecture: 75                   # mt4g

clock:
  core: 1545MHz                    # mt4g
  l2: 1545MHz                      # estimate: the core clock
  dram: 7000MHz                    # mt4g: GDDR6

sm:
  count: 68                        # mt4g
  max_warps: 32                    # mt4g
  max_blocks: 16                   # mt4g

fp64:
  lanes: 2                         # guide
  latency: 48                      # estimate
tensor:
  group: 8                         # estimate
  fraction_bits: 24                # estimate

lsu:
  lanes: 16                        # estimate: half of Volta's

shared:
  size: 64KiB                      # mt4g
  max_per_block: 64KiB             # guide
  carve_outs: [32KiB, 64KiB]       # guide

l1:
  size: 96KiB                      # guide
  latency: 32                      # estimate
  bytes_per_cycle: 64              # estimate: half of Volta's

crossbar:
  reply_bytes_per_cycle: 32        # estimate

l2:
  size: 5632KiB                    # mt4g
  slices: 44                       # estimate: two per pseudo-channel
  latency: 176                     # mt4g

dram:
  size: 11GiB                      # the product's name
  channels: 11                     # mt4g: 352 bits
  pseudo_channels: 2               # a GDDR6 chip has two channels of 16 bits
  channel_bits: 32                 # one chip
  row_size: 2KiB                   # estimate
  t_ccd_l: 2.28ns                  # estimate: two bursts
  t_refi: 1.9us                    # estimate
  t_rfc: 120ns                     # estimate

nvlink:
  links: 0                         # without the optional bridge

power:
  idle: 38W                        # estimate: scaled from v100
  active: 31.9W                    # estimate: scaled from v100
energy:
  sm_cycle: 3.65pJ                 # estimate: scaled from v100
  instruction: 101pJ               # estimate: scaled from v100
  lane: 8.01pJ                     # estimate: scaled from v100
  fp32: 0.553pJ                    # estimate: scaled from v100
  fp64: 11.6pJ                     # estimate: scaled from v100
  half: 1.97pJ                     # estimate: scaled from v100
  tensor: 1.02pJ                   # estimate: scaled from v100
  sfu: 10pJ                        # estimate: scaled from v100
  shared: 533pJ                    # estimate: scaled from v100
  l1: 84.4pJ                       # estimate: scaled from v100
  l2: 925pJ                        # estimate: scaled from v100
  dram: 51.9pJ                     # estimate: gtx1080ti's GDDR
  link: 80pJ                       # estimate: 10 pJ a bit
