# Written by build.py with Triton 3.9.0.
ptx: attention.ptx
buffers:
  q: {type: f16, file: q.npy}
  k: {type: f16, file: k.npy}
  v: {type: f16, file: v.npy}
  out: {type: f32, count: 9600}
launches:
  - kernel: attention
    grid: [4, 3]
    block: 64
    shared: 6144
    args: [q, k, v, out, 100, 0.25, 0, 0]
outputs:
  out: {save: out.npy}
