# Written by build.py with Triton 3.9.0.
ptx: softmax.ptx
buffers:
  x: {type: f32, file: x.npy}
  y: {type: f32, count: 28897}
launches:
  - kernel: softmax
    grid: [37]
    block: 128
    shared: 16
    args: [x, y, 781, 0, 0]
outputs:
  y: {save: y.npy}
