# The A100's chip with more and faster memory.
# Sources:
#   benches     RRZE-HPC/gpu-benches
version: 1
extends: a100
description: A100 SXM4 80GB
validation: published latency and bandwidth curves only

clock:
  dram: 1593MHz                    # estimate: the nominal 2039 GB/s over 5120 bits

l2:
  latency: 206                     # benches
  far_bytes_per_cycle: 20          # estimate: enough for its DRAM

dram:
  size: 80GiB                      # the product's name
  controller_latency: 170          # benches: makes a pointer chase through DRAM take 520 cycles
  t_ccd_l: 2.5ns                   # estimate: two bursts
