"""Triton kernels for Hopper. Every matrix is FP16, dense, in row order and made of whole tiles."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, n, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    """Through pointers, which Triton pipelines with cp.async."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    left = a + rows * k + tl.arange(0, STEP)[None, :]
    right = b + tl.arange(0, STEP)[:, None] * n + columns
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(0, k, STEP):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += STEP
        right += STEP * n
    tl.store(c + rows * n + columns, total.to(tl.float16))


@triton.jit
def mapped_matmul(a, b, c, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    """Through tensor maps."""
    top, left = tl.program_id(0) * ROWS, tl.program_id(1) * COLUMNS
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, k, STEP):
        total = tl.dot(a.load([top, start]), b.load([start, left]), total)
    c.store([top, left], total.to(tl.float16))


@triton.jit
def attend(scores, values, peak, mass, total):
    """One step of a running softmax, in powers of two."""
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    weights = tl.exp2(scores - new_peak[:, None])
    fade = tl.exp2(peak - new_peak)
    total = tl.dot(weights.to(tl.float16), values, total * fade[:, None])
    return new_peak, mass * fade + tl.sum(weights, 1), total


@triton.jit
def attention(
    q,
    k,
    v,
    out,
    length,
    scale,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
    DEPTH: tl.constexpr,
    CAUSAL: tl.constexpr,
):
    head = tl.program_id(1) * length * DEPTH + tl.arange(0, DEPTH)[None, :]
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    queries = tl.load(q + head + rows * DEPTH)
    peak = tl.full((ROWS,), -float("inf"), tl.float32)
    mass = tl.zeros((ROWS,), tl.float32)
    total = tl.zeros((ROWS, DEPTH), tl.float32)
    end = (tl.program_id(0) + 1) * ROWS if CAUSAL else length
    for start in range(0, end, STEP):
        others = start + tl.arange(0, STEP)
        places = head + others[:, None] * DEPTH
        scores = tl.dot(queries, tl.trans(tl.load(k + places))) * scale
        if CAUSAL:
            scores = tl.where(others[None, :] <= rows, scores, -float("inf"))
        peak, mass, total = attend(scores, tl.load(v + places), peak, mass, total)
    tl.store(out + head + rows * DEPTH, (total / mass[:, None]).to(tl.float16))


@triton.jit
def mapped_attention(
    q, k, v, out, length, scale, ROWS: tl.constexpr, STEP: tl.constexpr, DEPTH: tl.constexpr
):
    head = tl.program_id(1) * length
    top = head + tl.program_id(0) * ROWS
    queries = q.load([top, 0])
    peak = tl.full((ROWS,), -float("inf"), tl.float32)
    mass = tl.zeros((ROWS,), tl.float32)
    total = tl.zeros((ROWS, DEPTH), tl.float32)
    for start in range(head, head + length, STEP):
        scores = tl.dot(queries, tl.trans(k.load([start, 0]))) * scale
        peak, mass, total = attend(scores, v.load([start, 0]), peak, mass, total)
    out.store([top, 0], (total / mass[:, None]).to(tl.float16))
