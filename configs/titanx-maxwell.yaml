# Its SM is taken to be the GTX 1080's, without half-precision arithmetic.
# Sources:
#   specs       a deviceQuery dump, in Accel-Sim's microbenchmark results
version: 1
extends: gtx1080
description: GeForce GTX Titan X (Maxwell)
validation: none; specifications only
architecture: 52                   # specs

clock:
  core: 1076MHz                    # specs
  l2: 1076MHz                      # estimate: the core clock
  dram: 3505MHz                    # specs: GDDR5

sm:
  count: 24                        # specs

l2:
  size: 3MiB                       # specs
  slices: 24                       # estimate: two per channel
  fetch_size: 32B                  # estimate: one GDDR5 burst

dram:
  size: 12GiB                      # the product's name
  channels: 12                     # specs: 384 bits
  row_size: 2KiB                   # estimate
  t_ccd_l: 1.7ns                   # estimate

paging:
  on_demand: false                 # CUDA C++ Programming Guide

power:
  idle: 55W                        # estimate: scaled from gtx1080ti
  active: 69.3W                    # estimate: scaled from gtx1080ti
energy:
  sm_cycle: 7.6pJ                  # estimate: scaled from gtx1080ti
  instruction: 270pJ               # estimate: scaled from gtx1080ti
  lane: 23.8pJ                     # estimate: scaled from gtx1080ti
  fp32: 0.956pJ                    # estimate: scaled from gtx1080ti
  fp64: 29.8pJ                     # estimate: scaled from gtx1080ti
  half: 4.11pJ                     # estimate: scaled from gtx1080ti
  tensor: 2.13pJ                   # estimate: scaled from gtx1080ti
  sfu: 20.9pJ                      # estimate: scaled from gtx1080ti
  shared: 758pJ                    # estimate: scaled from gtx1080ti
  l1: 171pJ                        # estimate: scaled from gtx1080ti
  l2: 1530pJ                       # estimate: scaled from gtx1080ti
  dram: 51.9pJ                     # estimate: gtx1080ti's GDDR
  link: 80pJ                       # estimate: 10 pJ a bit
