# Sources:
#   specs       the device's own report, in clpeak's results, and CCCL's arch_traits.h
#   guide       CUDA C++ Programming Guide: arithmetic throughput, and compute capability 6.1
#   jia         Jia et al., arXiv:1804.06826, on a Tesla P4, which has the same chip
#   mt4g        caps-tum/mt4g, on a Quadro P6000
version: 1
extends: p100
description: GeForce GTX 1080
validation: none; specifications and published latencies
architecture: 61                   # specs

clock:
  core: 1733MHz                    # specs
  l2: 1733MHz                      # estimate: the core clock
  dram: 5005MHz                    # GDDR5X at 10 Gb/s

sm:
  count: 20                        # specs
  sub_cores: 4                     # guide

fp32:
  lanes: 128                       # guide
integer:
  lanes: 64                        # guide: comparisons and shifts
  multiply_lanes: 128              # estimate: of the 16-bit XMAD
fp64:
  lanes: 4                         # guide
  latency: 48                      # estimate
half:
  lanes: 1                         # guide: 2 FP16 results
  latency: 48                      # estimate
sfu:
  lanes: 32                        # guide
texture:
  lanes: 8                         # estimate: eight texture units

shared:
  size: 96KiB                      # specs
  latency: 23                      # jia

l1:
  caches_global: false             # NVIDIA's Pascal tuning guide
  size: 48KiB                      # guide; it is two arrays of 24 KiB, which are joined here

constant:
  latency: 25                      # jia
  miss_latency: 87                 # jia

l2:
  size: 2MiB                       # specs
  slices: 16                       # estimate: two per channel
  fetch_size: 64B                  # estimate: one GDDR5X burst
  latency: 216                     # jia
  bytes_per_cycle: 32              # estimate

dram:
  size: 8GiB                       # the product's name
  channels: 8                      # 256 bits
  pseudo_channels: 1               # GDDR5X has none
  channel_bits: 32                 # one chip
  row_size: 4KiB                   # estimate
  controller_latency: 130          # estimate: mt4g's DRAM latency is about 180 over its L2's
  t_ccd_l: 1.2ns                   # estimate
  t_rrd: 5.5ns                     # estimate
  t_refi: 1.9us                    # estimate
  t_rfc: 120ns                     # estimate

nvlink:
  links: 0                         # specs

power:
  idle: 39.6W                      # estimate: scaled from gtx1080ti
  active: 49.9W                    # estimate: scaled from gtx1080ti
energy:
  sm_cycle: 4.08pJ                 # estimate: scaled from gtx1080ti
  instruction: 145pJ               # estimate: scaled from gtx1080ti
  lane: 12.7pJ                     # estimate: scaled from gtx1080ti
  fp32: 0.513pJ                    # estimate: scaled from gtx1080ti
  fp64: 16pJ                       # estimate: scaled from gtx1080ti
  half: 2.21pJ                     # estimate: scaled from gtx1080ti
  tensor: 1.14pJ                   # estimate: scaled from gtx1080ti
  sfu: 11.2pJ                      # estimate: scaled from gtx1080ti
  shared: 406pJ                    # estimate: scaled from gtx1080ti
  l1: 91.6pJ                       # estimate: scaled from gtx1080ti
  l2: 818pJ                        # estimate: scaled from gtx1080ti
  dram: 51.9pJ                     # estimate: gtx1080ti's GDDR
  link: 80pJ                       # estimate: 10 pJ a bit
