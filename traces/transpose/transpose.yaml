# Coalescing: compare the sectors per access of the two launches.
ptx: transpose.ptx
buffers:
  in: {type: f32, count: 262144, sequence: {start: 0}}
  direct: {type: f32, count: 262144}
  tiled: {type: f32, count: 262144}
launches:
  - {kernel: transpose_direct, grid: [16, 16], block: [32, 8], args: [512, in, direct]}
  - {kernel: transpose_tiled, grid: [16, 16], block: [32, 8], args: [512, in, tiled]}
outputs:
  direct: {expect: [0, 512, 1024, 1536]}
  tiled: {expect: [0, 512, 1024, 1536]}
