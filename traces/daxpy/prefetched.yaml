# DAXPY twice on managed memory that is prefetched.
ptx: daxpy.ptx
buffers:
  x: {type: f64, size: 12MiB, fill: 2, memory: managed}
  y: {type: f64, size: 12MiB, fill: 1, memory: managed}
launches:
  - {prefetch: x, to: 0}
  - {prefetch: y, to: 0}
  - {kernel: daxpy, grid: 6144, block: 256, args: [1572864, 3.0, x, y], repeat: 2}
outputs:
  y: {expect: 13}
