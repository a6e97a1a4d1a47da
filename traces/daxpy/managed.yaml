# DAXPY twice on managed memory, whose pages come when they fault.
ptx: daxpy.ptx
buffers:
  x: {type: f64, size: 12MiB, fill: 2, memory: managed}
  y: {type: f64, size: 12MiB, fill: 1, memory: managed}
launches:
  - {kernel: daxpy, grid: 6144, block: 256, args: [1572864, 3.0, x, y], repeat: 2}
outputs:
  y: {expect: 13}
