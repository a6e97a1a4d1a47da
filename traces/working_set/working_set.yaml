# Six passes over 8 MiB, for a sweep of l2.size. With two L2 partitions, the half of the data that
# lives in the far one is kept twice, so the knee comes above 12 MiB and not at 8.
ptx: working_set.ptx
buffers:
  data: {type: s32, size: 8MiB, fill: 1}
  sums: {type: s32, count: 32768}
launches:
  - {kernel: reread, grid: 64, block: 512, args: [524288, 6, data, sums]}
outputs:
  sums: {expect: 384}
