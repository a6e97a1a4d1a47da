"""Triton kernels for the tests. Every matrix is dense and in row order, and every edge is masked."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, m, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """FP16, summed in FP32. With several stages, Triton pipelines the loads through cp.async."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        inner = start + tl.arange(0, STEP)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + columns, (down < k) & (columns < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total.to(tl.float16), (rows < m) & (columns < n))


@triton.jit
def quantised_linear(x, weights, scales, y, m, n, k, TILE: tl.constexpr):
    """An INT8 product with transposed weights, then a scale for each column and a ReLU, to BF16."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.int32)
    for start in range(0, k, TILE):
        inner = start + tl.arange(0, TILE)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(x + rows * k + across, (rows < m) & (across < k), other=0)
        right = tl.load(weights + columns * k + down, (down < k) & (columns < n), other=0)
        total = tl.dot(left, right, total, out_dtype=tl.int32)
    scaled = tl.maximum(total * tl.load(scales + columns, columns < n), 0.0)
    tl.store(y + rows * n + columns, scaled.to(tl.bfloat16), (rows < m) & (columns < n))


@triton.jit
def softmax(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    values = tl.load(x + places, columns < width, other=-float("inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(y + places, powers / tl.sum(powers, 0), columns < width)


@triton.jit
def layer_norm(x, gain, bias, y, width, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    places = tl.program_id(0) * width + columns
    values = tl.load(x + places, inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values, 0) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, 0) / width + epsilon)
    result = normal * tl.load(gain + columns, inside) + tl.load(bias + columns, inside)
    tl.store(y + places, result, inside)


@triton.jit
def attention(q, k, v, out, length, scale, TILE: tl.constexpr, DEPTH: tl.constexpr):
    """Causal, with a running softmax, so that the scores never reach memory."""
    head = tl.program_id(1) * length * DEPTH + tl.arange(0, DEPTH)[None, :]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    queries = tl.load(q + head + rows * DEPTH, rows < length, other=0.0)
    peak = tl.full((TILE,), -float("inf"), tl.float32)
    mass = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, DEPTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        others = start + tl.arange(0, TILE)
        places, inside = head + others[:, None] * DEPTH, others[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + places, inside, other=0.0))) * scale
        scores = tl.where(others[None, :] <= rows, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        fade = tl.exp(peak - new_peak)
        values = tl.load(v + places, inside, other=0.0)
        total = tl.dot(weights.to(tl.float16), values, total * fade[:, None])
        mass = mass * fade + tl.sum(weights, 1)
        peak = new_peak
    tl.store(out + head + rows * DEPTH, total / mass[:, None], rows < length)


@triton.jit
def cross_entropy(logits, labels, loss, bias_gradient, classes, BLOCK: tl.constexpr):
    """Every row adds to the same sums, atomically. A negative label marks a row to leave out."""
    label = tl.load(labels + tl.program_id(0))
    if label >= 0:
        columns = tl.arange(0, BLOCK)
        row = logits + tl.program_id(0) * classes
        values = tl.load(row + columns, columns < classes, other=-float("inf"))
        peak = tl.max(values, 0)
        log_sum = peak + tl.log(tl.sum(tl.exp(values - peak), 0))
        tl.atomic_add(loss, log_sum - tl.load(row + label))
        gradient = tl.exp(values - log_sum) - (columns == label)
        tl.atomic_add(bias_gradient + columns, gradient, columns < classes, sem="relaxed")
