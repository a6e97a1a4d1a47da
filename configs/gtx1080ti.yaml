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
