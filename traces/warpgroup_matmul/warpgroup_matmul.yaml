# A product of 512 x 512 FP16 matrices with Hopper's wgmma and tensor copies. Use --gpu h100.
ptx: warpgroup_matmul.ptx
buffers:
  a: {type: f16, count: 262144, fill: [1, 3]}
  b: {type: f16, count: 262144, fill: 0.5}
  c: {type: f32, count: 262144}
tensor_maps:
  rows: {buffer: a, size: [512, 512], box: [64, 128], swizzle: 128}
  columns: {buffer: b, size: [512, 512], box: [64, 128], swizzle: 128}
launches:
  - kernel: warpgroup_matmul
    grid: [4, 4]
    block: 288
    shared: 132096
    args: [512, 512, 512, rows, columns, c]
outputs:
  c: {expect: 512}
