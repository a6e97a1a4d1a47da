version: 1
description: Two GPUs on the PCIe lanes of one CPU
gpu: a100
gpus: 2
links:
  - {from: cpu0, to: [gpu0, gpu1], kind: pcie}
