# Written by build.py with Triton 3.9.0.
ptx: quantised_linear.ptx
buffers:
  x: {type: i8, file: x.npy}
  weights: {type: i8, file: weights.npy}
  scales: {type: f32, file: scales.npy}
  y: {type: bf16, count: 3150}
launches:
  - kernel: quantised_linear
    grid: [3, 2]
    block: 128
    shared: 4096
    args: [x, weights, scales, y, 70, 45, 112, 0, 0]
outputs:
  y: {save: y.npy}
