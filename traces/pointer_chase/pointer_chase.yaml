# Prints the GPU's L1, L2 and DRAM latencies in cycles, as a program would measure them with clock64().
ptx: pointer_chase.ptx
buffers:
  small: {type: u64, size: 8KiB}
  medium: {type: u64, size: 512KiB}
  large: {type: u64, size: 8MiB}
  other: {type: s32, size: 64MiB}
  l1: {type: f32, count: 1}
  l2: {type: f32, count: 1}
  dram: {type: f32, count: 1}
launches:
  - {kernel: link_lines, grid: 1, block: 64, args: [small, 64]}
  - {kernel: chase, grid: 1, block: 1, args: [small, 64, 2048, l1]}
  - {kernel: link_lines, grid: 16, block: 256, args: [medium, 4096]}
  - {kernel: chase, grid: 1, block: 1, args: [medium, 4096, 2048, l2]}
  - {kernel: link_lines, grid: 256, block: 256, args: [large, 65536]}
  - {kernel: evict, grid: 2048, block: 256, args: [other, other]}
  - {kernel: chase, grid: 1, block: 1, args: [large, 32, 2048, dram]}
outputs:
  l1: {print: 1}
  l2: {print: 1}
  dram: {print: 1}
