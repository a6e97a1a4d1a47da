# GPU 1 works on GPU 0's 4 MiB where they are, so every load and store crosses the link.
ptx: peer_copy.ptx
gpus: 2
buffers:
  here: {type: f32, size: 4MiB, gpu: 0}
launches:
  - {kernel: scale, gpu: 1, grid: 2048, block: 512, args: [3, here]}
outputs:
  here: {expect: 0}
