#!/usr/bin/env python3
"""Compiles kernels.py for sm_80, and writes each kernel's PTX and launch file beside it.

It needs Triton, but no GPU. Each launch file reads NAME.npy for its inputs and saves its outputs.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import kernels
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

FOLDER = Path(__file__).parent
WARP_SIZE = 32
ALIGNMENT = 16


@dataclass(frozen=True)
class Buffer:
    type: str
    output_count: int = 0  # An input's length comes from its file.


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: list[int]
    arguments: list[Buffer | int | float]
    constants: dict[str, int]
    warps: int = 4
    stages: int = 3


F16, F32, I8 = Buffer("f16"), Buffer("f32"), Buffer("i8")
LAUNCHES = [
    Launch(
        "matmul",
        [3, 2],
        [F16, F16, Buffer("f16", 150 * 112), 150, 112, 208],
        {"TILE": 64, "STEP": 32},
    ),
    Launch(
        "quantised_linear",
        [3, 2],
        [I8, I8, F32, Buffer("bf16", 70 * 45), 70, 45, 112],
        {"TILE": 32},
    ),
    Launch("softmax", [37], [F32, Buffer("f32", 37 * 781), 781], {"BLOCK": 1024}),
    Launch(
        "layer_norm", [29], [F16, F32, F32, Buffer("f32", 29 * 400), 400, 1e-5], {"BLOCK": 512}, 2
    ),
    Launch(
        "attention",
        [4, 3],
        [F16, F16, F16, Buffer("f32", 3 * 100 * 32), 100, 0.25],
        {"TILE": 32, "DEPTH": 32},
        warps=2,
        stages=2,
    ),
    Launch(
        "cross_entropy",
        [53],
        [F32, Buffer("i64"), Buffer("f32", 1), Buffer("f32", 300), 300],
        {"BLOCK": 512},
    ),
]


def triton_type(argument: Buffer | int | float) -> str:
    if isinstance(argument, Buffer):
        return "*" + re.sub("^f", "fp", argument.type)
    return "i32" if isinstance(argument, int) else "fp32"


def compile_kernel(launch: Launch, names: list[str]) -> tuple[str, int]:
    """Returns the PTX, and the bytes of shared memory that it needs."""
    signature = dict(zip(names, map(triton_type, launch.arguments), strict=True))
    # Triton's own launcher gives this hint. Without it, no load is vectorised or pipelined.
    aligned = {
        (index,): [["tt.divisibility", ALIGNMENT]]
        for index, argument in enumerate(launch.arguments)
        if isinstance(argument, Buffer) or argument % ALIGNMENT == 0
    }
    source = ASTSource(
        getattr(kernels, launch.kernel),
        signature | dict.fromkeys(launch.constants, "constexpr"),
        launch.constants,
        aligned,
    )
    compiled = triton.compile(
        source,
        target=GPUTarget("cuda", 80, WARP_SIZE),
        options={"num_warps": launch.warps, "num_stages": launch.stages},
    )
    return compiled.asm["ptx"], compiled.metadata.shared


def without_comments(ptx: str) -> str:
    lines = (line.partition("//")[0].rstrip() for line in ptx.splitlines())
    return "".join(f"{line}\n" for line in lines if line)


def launch_file(launch: Launch, names: list[str], ptx: str, shared_bytes: int) -> str:
    buffers, arguments, outputs = [], [], []
    for name, argument in zip(names, launch.arguments, strict=True):
        if not isinstance(argument, Buffer):
            arguments.append(str(argument))
            continue
        arguments.append(name)
        if argument.output_count:
            buffers.append(f"  {name}: {{type: {argument.type}, count: {argument.output_count}}}")
            outputs.append(f"  {name}: {{save: {name}.npy}}")
        else:
            buffers.append(f"  {name}: {{type: {argument.type}, file: {name}.npy}}")
    # Triton appends pointers to scratch memory, which these kernels do not use.
    parameters = ptx.partition(".entry")[2].partition(")")[0].count(".param")
    arguments += ["0"] * (parameters - len(arguments))
    lines = [
        f"# Written by build.py with Triton {triton.__version__}.",
        f"ptx: {launch.kernel}.ptx",
        "buffers:",
        *buffers,
        "launches:",
        f"  - kernel: {launch.kernel}",
        f"    grid: {launch.grid}",
        f"    block: {launch.warps * WARP_SIZE}",
        f"    shared: {shared_bytes}",
        f"    args: [{', '.join(arguments)}]",
        "outputs:",
        *outputs,
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # It would hold this folder's path.
    for launch in LAUNCHES:
        names = getattr(kernels, launch.kernel).arg_names[: len(launch.arguments)]
        ptx, shared_bytes = compile_kernel(launch, names)
        (FOLDER / f"{launch.kernel}.ptx").write_text(without_comments(ptx))
        (FOLDER / f"{launch.kernel}.yaml").write_text(launch_file(launch, names, ptx, shared_bytes))


if __name__ == "__main__":
    main()
