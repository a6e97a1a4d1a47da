# Divergence: see how few lanes are active on average.
ptx: collatz.ptx
buffers:
  steps: {type: s32, count: 16384}
launches:
  - {kernel: collatz, grid: 128, block: 128, args: [steps]}
outputs:
  steps: {print: 9, expect: [0, 1, 7, 2, 5, 8, 16, 3, 19]}
