# A product of 512 x 512 matrices straight from global memory.
ptx: naive.ptx
buffers:
  a: {type: f32, count: 262144, fill: 0.1}
  b: {type: f32, count: 262144, fill: 0.1}
  c: {type: f32, count: 262144}
launches:
  - {kernel: naive_matmul, grid: [16, 64], block: [32, 8], args: [512, a, b, c]}
outputs:
  c: {print: 1, expect: 5.12, tolerance: 1e-3}
