# A stream over 4 MiB. Add --flush-caches to make it come from DRAM.
ptx: daxpy.ptx
buffers:
  x: {type: f64, count: 262144, fill: 2}
  y: {type: f64, count: 262144, fill: 1}
launches:
  - {kernel: daxpy, grid: 1024, block: 256, args: [262144, 3.0, x, y]}
outputs:
  y: {expect: 7}
