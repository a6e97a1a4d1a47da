version: 1
description: DGX A100 with eight A100s on NVSwitch
gpu: a100
gpus: 8
links:
  # Its six NVSwitch chips block nothing, so they act as one.
  - {from: nvswitch, to: [gpu0, gpu1, gpu2, gpu3, gpu4, gpu5, gpu6, gpu7], kind: nvlink, count: all}
  # Pairs of GPUs share a PCIe switch.
  - {from: cpu0, to: [pcie0, pcie1], kind: pcie}
  - {from: cpu1, to: [pcie2, pcie3], kind: pcie}
  - {from: pcie0, to: [gpu0, gpu1], kind: pcie}
  - {from: pcie1, to: [gpu2, gpu3], kind: pcie}
  - {from: pcie2, to: [gpu4, gpu5], kind: pcie}
  - {from: pcie3, to: [gpu6, gpu7], kind: pcie}
