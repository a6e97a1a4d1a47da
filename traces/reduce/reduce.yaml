# The smallest example: shuffles and an atomic.
ptx: reduce.ptx
buffers:
  in: {type: s32, count: 16384, sequence: {start: 1}}
  total: {type: s32, count: 1}
launches:
  - {kernel: reduce, grid: 8, block: 256, args: [16384, in, total]}
outputs:
  total: {print: 1, expect: 134225920}
