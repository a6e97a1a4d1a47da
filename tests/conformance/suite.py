"""Turns the forms into one PTX module, with the inputs and the layout of its results."""

import json
import lzma
import math
from array import array
from pathlib import Path

from bulk_forms import bulk_forms
from cluster_forms import cluster_forms
from forms import Form, scalar_forms
from hopper_forms import hopper_forms
from matrix_forms import matrix_forms
from operands import THREADS, table, width
from tensor_forms import tensor_forms
from video_forms import video_forms
from warpgroup_forms import warpgroup_forms

REFERENCE = Path(__file__).with_name("h100.json.xz")
TABLE_BYTES = 4 * 8 * THREADS  # Matrix loads read past the first values, so those repeat.
SCRATCH_BYTES = 32768
HEADER = ".version 8.7\n.target sm_90a\n.address_size 64\n"


def register_type(kind: str) -> str:
    return "pred" if kind == "pred" else f"b{width(kind)}"


class Suite:
    def __init__(self) -> None:
        self.forms = [*scalar_forms(), *video_forms(), *matrix_forms(), *hopper_forms()]
        self.forms += [*warpgroup_forms(), *cluster_forms(), *bulk_forms(), *tensor_forms()]
        self.tables = sorted(
            {(kind, i) for form in self.forms for i, kind in enumerate(form.sources)}
        )
        self.offsets = [0]  # Of each form's results, in 64-bit words.
        for form in self.forms:
            words = math.prod(form.grid) * len(form.results) * THREADS
            self.offsets.append(self.offsets[-1] + words)

    def inputs(self) -> bytes:
        """Each table's values side by side, at their registers' widths."""
        codes = {1: "I", 16: "H", 32: "I", 64: "Q"}
        packed = (array(codes[width(kind)], table(kind, i)).tobytes() for kind, i in self.tables)
        return b"".join(values * (TABLE_BYTES // len(values)) for values in packed)

    def kernel(self, index: int, form: Form) -> str:
        lines = [
            f".visible .entry form{index}(.param .u64 inputs, .param .u64 outputs, .param .u64 spare)",
            ".reqnctapercluster {}, {}, {}".format(*form.cluster) if form.cluster else "",
            f"{form.directives} {{",
            ".shared .align 32 .b8 cells[2048]; .reg .b32 thread, cell, word; .reg .b64 in, out, at;",
            "mov.u32 thread, %tid.x; mov.u32 cell, cells; mad.lo.u32 cell, thread, 8, cell;",
            "ld.param.u64 in, [inputs]; ld.param.u64 out, [outputs]; mad.wide.u32 out, thread, 8, out;",
            f"add.u64 out, out, {8 * self.offsets[index]};",
            ".reg .b64 scratch; ld.param.u64 scratch, [spare];",
        ]
        if form.tile_bytes:
            lines.append(f".shared .align 1024 .b8 tile[{form.tile_bytes}];")
        if form.cluster:
            lines.append(".reg .b32 rank; mov.u32 rank, %cluster_ctarank;")
        stride = 8 * THREADS * len(form.results)
        for axis, blocks in zip("xyz", form.grid, strict=True):
            if blocks > 1:
                lines.append(f"mov.u32 word, %ctaid.{axis}; mad.wide.u32 out, word, {stride}, out;")
            stride *= blocks
        for i, kind in enumerate(form.sources):
            lines.append(f".reg .{register_type(kind)} s{i}; .reg .b64 table{i};")
            lines.append(f"add.u64 table{i}, in, {self.tables.index((kind, i)) * TABLE_BYTES};")
            lines.append(
                f"mad.wide.u32 at, thread, {4 if kind == 'pred' else width(kind) // 8}, table{i};"
            )
            load = f"ld.global.b32 word, [at]; setp.ne.b32 s{i}, word, 0;"
            lines.append(load if kind == "pred" else f"ld.global.{register_type(kind)} s{i}, [at];")
        lines += [f".reg .{register_type(kind)} d{i};" for i, kind in enumerate(form.results)]
        lines.append(f"{{ {form.code} }}")
        for i, kind in enumerate(form.results):
            to = f"[out+{8 * THREADS * i}]"
            store = f"selp.b32 word, 1, 0, d{i}; st.global.b32 {to}, word;"
            lines.append(
                store if kind == "pred" else f"st.global.{register_type(kind)} {to}, d{i};"
            )
        return "\n".join([*lines, "ret; }"])

    def module(self) -> str:
        kernels = (self.kernel(index, form) for index, form in enumerate(self.forms))
        return "\n".join([HEADER, *kernels, ""])

    def results(self, output: bytes) -> dict[str, list[int]]:
        words = array("Q", output)
        return {
            form.name: list(words[self.offsets[i] : self.offsets[i + 1]])
            for i, form in enumerate(self.forms)
        }


def save_reference(results: dict[str, list[int]], path: Path) -> None:
    path.write_bytes(lzma.compress(json.dumps(results, separators=(",", ":")).encode()))


def load_reference() -> dict[str, list[int]]:
    return dict(json.loads(lzma.decompress(REFERENCE.read_bytes())))
