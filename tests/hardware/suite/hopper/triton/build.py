#!/usr/bin/env python3
"""Compiles kernels.py for sm_90a, and writes the PTX that ../triton.cu launches.

It needs Triton, but no GPU. The first line of each file says how to launch it.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import kernels
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

FOLDER = Path(__file__).parent
WARP_SIZE = 32
ALIGNMENT = 16
POINTER = "*fp16"
PTX_VERSION = 90  # The newest that a driver for CUDA 13.0 loads.


@dataclass(frozen=True)
class Variant:
    kernel: str
    types: list[str]
    constants: dict[str, int]
    warps: int
    stages: int


def tensor_map(rows: int, columns: int) -> str:
    return f"tensordesc<fp16[{rows},{columns}]>"


def matmul(rows: int, columns: int, step: int, warps: int, stages: int) -> Variant:
    constants = {"ROWS": rows, "COLUMNS": columns, "STEP": step}
    return Variant("matmul", [POINTER] * 3 + ["i32"] * 2, constants, warps, stages)


def mapped_matmul(rows: int, columns: int, step: int, warps: int, stages: int) -> Variant:
    maps = [tensor_map(rows, step), tensor_map(step, columns), tensor_map(rows, columns)]
    constants = {"ROWS": rows, "COLUMNS": columns, "STEP": step}
    return Variant("mapped_matmul", [*maps, "i32"], constants, warps, stages)


def attention(rows: int, step: int, depth: int, warps: int, stages: int, causal: bool) -> Variant:
    constants = {"ROWS": rows, "STEP": step, "DEPTH": depth, "CAUSAL": causal}
    return Variant("attention", [POINTER] * 4 + ["i32", "fp32"], constants, warps, stages)


def mapped_attention(rows: int, step: int, depth: int, warps: int, stages: int) -> Variant:
    maps = [tensor_map(height, depth) for height in (rows, step, step, rows)]
    constants = {"ROWS": rows, "STEP": step, "DEPTH": depth}
    return Variant("mapped_attention", [*maps, "i32", "fp32"], constants, warps, stages)


VARIANTS = {
    "triton_matmul_128x256": matmul(128, 256, 64, warps=8, stages=3),
    "triton_matmul_128x128": matmul(128, 128, 32, warps=4, stages=4),
    "triton_matmul_64x64": matmul(64, 64, 64, warps=4, stages=4),
    "triton_mapped_matmul_128x256": mapped_matmul(128, 256, 64, warps=8, stages=4),
    "triton_mapped_matmul_128x128": mapped_matmul(128, 128, 64, warps=4, stages=3),
    "triton_attention": attention(128, 64, 64, warps=8, stages=3, causal=False),
    "triton_causal_attention": attention(64, 64, 128, warps=4, stages=2, causal=True),
    "triton_mapped_attention": mapped_attention(128, 64, 128, warps=8, stages=3),
}


def compile_variant(variant: Variant) -> tuple[str, int]:
    """Returns the PTX, and the bytes of shared memory that it needs."""
    kernel = getattr(kernels, variant.kernel)
    types = variant.types + ["constexpr"] * len(variant.constants)
    # Triton's own launcher gives this hint. Without it, no load is vectorised or pipelined.
    aligned = {
        (index,): [["tt.divisibility", ALIGNMENT]]
        for index, name in enumerate(types)
        if name in (POINTER, "i32")
    }
    signature = dict(zip(kernel.arg_names, types, strict=True))
    compiled = triton.compile(
        ASTSource(kernel, signature, variant.constants, aligned),
        target=GPUTarget("cuda", 90, WARP_SIZE),
        options={
            "num_warps": variant.warps,
            "num_stages": variant.stages,
            "ptx_version": PTX_VERSION,
        },
    )
    return compiled.asm["ptx"], compiled.metadata.shared


def without_comments(ptx: str) -> str:
    lines = (line.partition("//")[0].rstrip() for line in ptx.splitlines())
    return "".join(f"{line}\n" for line in lines if line)


def main() -> None:
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # It would hold this folder's path.
    for name, variant in VARIANTS.items():
        ptx, shared_bytes = compile_variant(variant)
        heading = f"// {variant.warps * WARP_SIZE} threads, {shared_bytes} shared bytes."
        heading += f" Written by build.py with Triton {triton.__version__}.\n"
        code = without_comments(ptx).replace(variant.kernel, name)
        (FOLDER / f"{name}.ptx").write_text(heading + code)


if __name__ == "__main__":
    main()
