# GPU 0 works on 4 MiB and sends it over NVLink to GPU 1, which works on it again.
ptx: peer_copy.ptx
gpus: 2
buffers:
  here: {type: f32, size: 4MiB, fill: 1, gpu: 0}
  there: {type: f32, size: 4MiB, gpu: 1}
launches:
  - {kernel: scale, gpu: 0, grid: 2048, block: 512, args: [2, here]}
  - {copy: here, to: there}
  - {kernel: scale, gpu: 1, grid: 2048, block: 512, args: [3, there]}
outputs:
  there: {expect: 6}
