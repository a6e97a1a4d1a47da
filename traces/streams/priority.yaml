# A short, urgent kernel arrives while a long one fills the GPU. Try --set launch.preemption=true.
ptx: streams.ptx
buffers:
  long: {type: f32, count: 131072}
  urgent: {type: f32, count: 256}
launches:
  - {kernel: count_up, grid: 512, block: 256, args: [10000, long], stream: 1}
  - {kernel: count_up, grid: 1, block: 256, args: [10, urgent], stream: 2, priority: -1}
outputs:
  long: {expect: 10000}
  urgent: {expect: 10}
