# Written by build.py with Triton 3.9.0.
ptx: matmul.ptx
buffers:
  a: {type: f16, file: a.npy}
  b: {type: f16, file: b.npy}
  c: {type: f16, count: 16800}
launches:
  - kernel: matmul
    grid: [3, 2]
    block: 128
    shared: 16384
    args: [a, b, c, 150, 112, 208, 0, 0]
outputs:
  c: {save: c.npy}
