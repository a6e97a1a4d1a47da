# Sources:
#   pearson     Carl Pearson, "Heterogeneous System and Application Communication Modeling", 2018
version: 1
description: DGX-1 with eight P100s in a hybrid cube mesh
gpu: p100
gpus: 8
set:
  pcie.bandwidth: 11.1GB/s         # pearson
  pcie.write_percent: 112          # pearson
links:
  # Two fully connected groups of four, and a link from each GPU to its twin in the other group.
  - {from: gpu0, to: [gpu1, gpu2, gpu3, gpu4], kind: nvlink}
  - {from: gpu1, to: [gpu2, gpu3, gpu5], kind: nvlink}
  - {from: gpu2, to: [gpu3, gpu6], kind: nvlink}
  - {from: gpu3, to: gpu7, kind: nvlink}
  - {from: gpu4, to: [gpu5, gpu6, gpu7], kind: nvlink}
  - {from: gpu5, to: [gpu6, gpu7], kind: nvlink}
  - {from: gpu6, to: gpu7, kind: nvlink}
  # Pairs of GPUs share a PCIe switch. Peer traffic cannot pass from one CPU to the other.
  - {from: cpu0, to: [pcie0, pcie1], kind: pcie}
  - {from: cpu1, to: [pcie2, pcie3], kind: pcie}
  - {from: pcie0, to: [gpu0, gpu1], kind: pcie}
  - {from: pcie1, to: [gpu2, gpu3], kind: pcie}
  - {from: pcie2, to: [gpu4, gpu5], kind: pcie}
  - {from: pcie3, to: [gpu6, gpu7], kind: pcie}
