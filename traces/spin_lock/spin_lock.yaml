# 200 blocks hand one lock from SM to SM, so their time adds up.
ptx: spin_lock.ptx
buffers:
  lock: {type: s32, count: 1}
  counter: {type: s32, count: 1}
launches:
  - {kernel: locked_add, grid: 200, block: 32, args: [lock, counter]}
outputs:
  counter: {print: 1, expect: 200}
