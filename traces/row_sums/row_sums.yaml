# Warps that push each other's lines out of the L1, for experiments with warp schedulers.
ptx: row_sums.ptx
buffers:
  matrix: {type: f32, count: 2113536, fill: 1}
  sums: {type: f32, count: 16384}
launches:
  - {kernel: row_sums, grid: 16, block: 1024, args: [129, 16, matrix, sums]}
outputs:
  sums: {expect: 272}
