# A product of 512 x 512 FP16 matrices on Tensor Cores.
ptx: tensor_matmul.ptx
buffers:
  a: {type: f16, count: 262144, fill: 0.1}
  b: {type: f16, count: 262144, fill: 0.1}
  c: {type: f32, count: 262144}
launches:
  - {kernel: tensor_matmul, grid: [8, 16], block: [32, 2], args: [512, a, b, c]}
outputs:
  c: {print: 1, expect: 5.12, tolerance: 1e-3}
