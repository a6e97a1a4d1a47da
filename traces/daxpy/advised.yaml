# For a GPU that cannot hold both arrays: y is prefetched, and x is read where it is.
ptx: daxpy.ptx
buffers:
  x: {type: f64, size: 12MiB, fill: 2, memory: managed, advise: {preferred: host, accessed_by: 0}}
  y: {type: f64, size: 12MiB, fill: 1, memory: managed}
launches:
  - {prefetch: y, to: 0}
  - {kernel: daxpy, grid: 6144, block: 256, args: [1572864, 3.0, x, y], repeat: 2}
outputs:
  y: {expect: 13}
