# The H100's chip with more L2 and more and faster memory. Nothing here is calibrated on applications.
# Sources:
#   measured    tests/hardware/microbench.cu and probes/ on an H200
version: 1
extends: h100
description: H200 SXM5 141GB
validation: mean cycle error 9% on 105 measured kernels

clock:
  dram: 3201MHz                    # measured

l2:
  size: 60MiB                      # measured: what the driver reports
  slices: 96                       # estimate: slices as large as the H100's
  latency: 283                     # measured

dram:
  size: 141GiB                     # the product's name
  channels: 94                     # measured: the driver reports 6016 bits
  controller_latency: 198          # measured: makes a pointer chase through DRAM take 657 cycles

launch:
  latency: 2930                    # measured; an empty launch is shorter on this machine

pcie:
  bandwidth: 54GB/s                # measured
