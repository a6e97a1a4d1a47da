version: 1
description: DGX H100 with eight H100s on NVSwitch
gpu: h100
gpus: 8
links:
  # Its four NVSwitch chips block nothing, so they act as one.
  - {from: nvswitch, to: [gpu0, gpu1, gpu2, gpu3, gpu4, gpu5, gpu6, gpu7], kind: nvlink, count: all}
  - {from: cpu0, to: [gpu0, gpu1, gpu2, gpu3], kind: pcie}
  - {from: cpu1, to: [gpu4, gpu5, gpu6, gpu7], kind: pcie}
