# 2000 tasks for 100 persistent blocks. Each block ends up with about 20.
ptx: work_queue.ptx
buffers:
  next: {type: s32, count: 1}
  total: {type: u32, count: 1}
  tasks_done: {type: s32, count: 100}
launches:
  - {kernel: drain_queue, grid: 100, block: 64, args: [2000, next, total, tasks_done]}
outputs:
  total: {expect: 553495296}
  tasks_done: {print: 16}
