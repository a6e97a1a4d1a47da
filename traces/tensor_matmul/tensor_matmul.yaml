# The product of matmul/, in FP16 on Tensor Cores. A P100 has none, and refuses it.
ptx: tensor_matmul.ptx
buffers:
  a: {type: f16, count: 65536, fill: [1, 3]}
  b: {type: f16, count: 65536, fill: 0.5}
  c: {type: f32, count: 65536}
launches:
  - {kernel: tensor_matmul, grid: [4, 8], block: [32, 2], args: [256, a, b, c]}
outputs:
  c: {expect: 256}
