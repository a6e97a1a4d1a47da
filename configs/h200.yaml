# The H100's chip with more and faster memory. Nothing here is calibrated on applications.
# Sources:
#   measured    on an H200
version: 1
extends: h100
description: H200 SXM5 141GB

clock:
  dram: 3201MHz                    # measured with Nsight Compute

dram:
  size: 141GiB                     # the product's name
  channels: 94                     # estimate: the nominal 4.8 TB/s at this clock

launch:
  latency: 2930                    # measured; an empty launch is shorter on this machine
