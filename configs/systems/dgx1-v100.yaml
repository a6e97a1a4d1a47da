version: 1
description: DGX-1 with eight V100s in a hybrid cube mesh
gpu: v100
gpus: 8
links:
  # The P100's mesh, with the ring 0-3-2-1-5-6-7-4 doubled.
  - {from: gpu0, to: [gpu3, gpu4], kind: nvlink, count: 2}
  - {from: gpu2, to: [gpu1, gpu3], kind: nvlink, count: 2}
  - {from: gpu5, to: [gpu1, gpu6], kind: nvlink, count: 2}
  - {from: gpu7, to: [gpu4, gpu6], kind: nvlink, count: 2}
  - {from: gpu0, to: [gpu1, gpu2], kind: nvlink}
  - {from: gpu3, to: [gpu1, gpu7], kind: nvlink}
  - {from: gpu6, to: [gpu2, gpu4], kind: nvlink}
  - {from: gpu5, to: [gpu4, gpu7], kind: nvlink}
  # Pairs of GPUs share a PCIe switch. Peer traffic cannot pass from one CPU to the other.
  - {from: cpu0, to: [pcie0, pcie1], kind: pcie}
  - {from: cpu1, to: [pcie2, pcie3], kind: pcie}
  - {from: pcie0, to: [gpu0, gpu1], kind: pcie}
  - {from: pcie1, to: [gpu2, gpu3], kind: pcie}
  - {from: pcie2, to: [gpu4, gpu5], kind: pcie}
  - {from: pcie3, to: [gpu6, gpu7], kind: pcie}
