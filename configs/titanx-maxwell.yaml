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
