# Two streams each upload a buffer, work on it and download it, so copies overlap kernels.
ptx: streams.ptx
buffers:
  host_a: {type: f32, size: 256KiB, fill: 1, memory: pinned}
  host_b: {type: f32, size: 256KiB, fill: 2, memory: pinned}
  a: {type: f32, size: 256KiB}
  b: {type: f32, size: 256KiB}
launches:
  - {copy: host_a, to: a, stream: 1}
  - {kernel: count_up, grid: 256, block: 256, args: [1000, a], stream: 1}
  - {copy: a, to: host_a, stream: 1}
  - {copy: host_b, to: b, stream: 2}
  - {kernel: count_up, grid: 256, block: 256, args: [1000, b], stream: 2}
  - {copy: b, to: host_b, stream: 2}
outputs:
  host_a: {expect: 1001}
  host_b: {expect: 1002}
