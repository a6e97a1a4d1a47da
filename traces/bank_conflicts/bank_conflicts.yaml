# The same reads without conflicts (stride 33) and with 32-way conflicts (stride 32).
ptx: bank_conflicts.ptx
buffers:
  out: {type: s32, count: 32768}
launches:
  - {kernel: strided_reads, grid: 128, block: 256, args: [33, 64, out]}
  - {kernel: strided_reads, grid: 128, block: 256, args: [32, 64, out]}
outputs:
  out: {expect: 64}
