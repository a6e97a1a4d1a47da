# Written by build.py with Triton 3.9.0.
ptx: cross_entropy.ptx
buffers:
  logits: {type: f32, file: logits.npy}
  labels: {type: i64, file: labels.npy}
  loss: {type: f32, count: 1}
  bias_gradient: {type: f32, count: 300}
launches:
  - kernel: cross_entropy
    grid: [53]
    block: 128
    shared: 16
    args: [logits, labels, loss, bias_gradient, 300, 0, 0]
outputs:
  loss: {save: loss.npy}
  bias_gradient: {save: bias_gradient.npy}
