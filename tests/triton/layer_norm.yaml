# Written by build.py with Triton 3.9.0.
ptx: layer_norm.ptx
buffers:
  x: {type: f16, file: x.npy}
  gain: {type: f32, file: gain.npy}
  bias: {type: f32, file: bias.npy}
  y: {type: f32, count: 11600}
launches:
  - kernel: layer_norm
    grid: [29]
    block: 64
    shared: 2048
    args: [x, gain, bias, y, 400, 1e-05, 0, 0]
outputs:
  y: {save: y.npy}
