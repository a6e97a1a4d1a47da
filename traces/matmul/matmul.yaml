# Tiling through shared memory, on 256 x 256 matrices.
ptx: matmul.ptx
buffers:
  a: {type: f32, count: 65536, fill: [1, 3]}
  b: {type: f32, count: 65536, fill: 0.5}
  c: {type: f32, count: 65536}
launches:
  - {kernel: matmul, grid: [8, 8], block: [32, 8], args: [256, a, b, c]}
outputs:
  c: {expect: 256}
