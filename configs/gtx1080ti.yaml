# Sources:
#   specs       a deviceQuery dump
version: 1
extends: gtx1080
description: GeForce GTX 1080 Ti
validation: none; specifications and published latencies

clock:
  core: 1582MHz                    # specs
  l2: 1582MHz                      # estimate: the core clock
  dram: 5505MHz                    # specs

sm:
  count: 28                        # specs

l2:
  size: 2816KiB                    # specs
  slices: 22                       # estimate: two per channel

dram:
  size: 11GiB                      # the product's name
  channels: 11                     # specs: 352 bits
  t_ccd_l: 1.05ns                  # estimate

power:
  idle: 55W                        # estimate
  active: 69.3W                    # fitted: HKBU
energy:
  sm_cycle: 4.38pJ                 # estimate: scaled from h100
  instruction: 156pJ               # fitted: HKBU
  lane: 13.7pJ                     # fitted: HKBU
  fp32: 0.551pJ                    # fitted: HKBU
  fp64: 17.2pJ                     # fitted: HKBU
  half: 2.37pJ                     # estimate: scaled from h100
  tensor: 1.23pJ                   # estimate: scaled from h100
  sfu: 12pJ                        # estimate: scaled from h100
  shared: 437pJ                    # fitted: HKBU
  l1: 98.4pJ                       # fitted: HKBU
  l2: 879pJ                        # fitted: HKBU
  dram: 51.9pJ                     # fitted: HKBU
  link: 80pJ                       # estimate: 10 pJ a bit
