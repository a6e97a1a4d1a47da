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
  overlap: 400                     # measured

pcie:
  bandwidth: 54GB/s                # measured
  write_percent: 101               # measured

power:
  idle: 124W                       # measured
  active: 1.01W                    # measured: fitted to power.cu
energy:
  sm_cycle: 5.66pJ                 # measured: fitted to power.cu
  instruction: 115pJ               # measured: fitted to power.cu
  lane: 10.8pJ                     # measured: fitted to power.cu
  fp32: 0.511pJ                    # measured: fitted to power.cu
  fp64: 14.7pJ                     # measured: fitted to power.cu
  half: 2.18pJ                     # measured: fitted to power.cu
  tensor: 0.911pJ                  # measured: fitted to power.cu
  sfu: 9.6pJ                       # measured: fitted to power.cu
  shared: 193pJ                    # measured: fitted to power.cu
  l1: 93.8pJ                       # measured: fitted to power.cu
  l2: 1170pJ                       # measured: fitted to power.cu
  dram: 91.8pJ                     # measured: fitted to power.cu
  link: 80pJ                       # estimate: 10 pJ a bit
