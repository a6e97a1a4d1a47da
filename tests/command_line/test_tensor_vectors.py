"""Tensor Core results against those that Khattak and Mikaitis measured on each generation."""

import math
import struct

from harness import SHARED, Case, needs_shared

# One warp per dot product: row 0 of A, column 0 of B and element 0 of C are filled, and the rest is zero.
KERNEL = """.version 8.0
.target sm_80
.address_size 64
.visible .entry dot(.param .u64 a, .param .u64 b, .param .u64 c) {{
.reg .b32 %a<8>, %b<8>, %c<8>, %block; .reg .b64 %pa, %pb, %pc;
mov.u32 %block, %ctaid.x;
ld.param.u64 %pa, [a]; mad.wide.u32 %pa, %block, 1024, %pa;
ld.param.u64 %pb, [b]; mad.wide.u32 %pb, %block, 1024, %pb;
ld.param.u64 %pc, [c]; mad.wide.u32 %pc, %block, 1024, %pc;
{code}
}}"""


def registers(prefix, count):
    return "{" + ", ".join(f"%{prefix}{i}" for i in range(count)) + "}"


def kernel(inputs, sums):
    shape = "m16n16k8" if inputs == "tf32" else "m16n16k16"
    a, b = (registers(name, 8 if inputs == "f16" else 4) for name in "ab")
    c = registers("c", 4 if sums == "f16" else 8)
    types = f"{sums}.{sums}" if inputs == "f16" else f"f32.{inputs}.{inputs}.f32"
    return KERNEL.format(
        code=f"""wmma.load.a.sync.aligned.row.{shape}.{inputs} {a}, [%pa];
        wmma.load.b.sync.aligned.col.{shape}.{inputs} {b}, [%pb];
        wmma.load.c.sync.aligned.row.{shape}.{sums} {c}, [%pc];
        wmma.mma.sync.aligned.row.col.{shape}.{types} {c}, {a}, {b}, {c};
        wmma.store.d.sync.aligned.row.{shape}.{sums} [%pc], {c};"""
    )


def byte_kernel(inputs, sums):
    """The FP32 results came from wgmma without C, and the FP16 ones from mma with it."""
    code = """.reg .b32 %t, %w; .reg .b64 %at; .reg .pred %first; mov.u32 %t, %tid.x;
        mad.wide.u32 %pa, %t, 4, %pa; mad.wide.u32 %pb, %t, 4, %pb; setp.eq.u32 %first, %t, 0;
        ld.global.b32 %a0, [%pa]; ld.global.b32 %a2, [%pa+16]; mov.b32 %a1, 0; mov.b32 %a3, 0;
        ld.global.b32 %b0, [%pb]; ld.global.b32 %b1, [%pb+16]; ld.global.v2.b32 {%c0, %c1}, [%pc];"""
    a, types = registers("a", 4), f"{sums}.{inputs}.{inputs}"
    if sums == "f16":
        c = registers("c", 2)
        code += f"mma.sync.aligned.m16n8k32.row.col.{types}.f16 {c}, {a}, {{%b0, %b1}}, {c};"
    else:
        code += f""".shared .align 128 .b8 tile[1024]; mov.u32 %w, tile; mad.lo.u32 %w, %t, 4, %w;
            st.shared.b32 [%w], %b0; st.shared.b32 [%w+512], %b1; bar.sync 0;
            wgmma.mma_async.sync.aligned.m64n8k32.{types} {registers("c", 4)}, {a}, 0x200000, 0, 1, 1;
            wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""
    return KERNEL.format(code=f"{code} bar.sync 0; @%first st.global.b32 [%pc], %c0;")


def byte_float(value, fraction_bits):
    scale = 1 << fraction_bits
    least = 2 - (1 << (6 - fraction_bits))
    exponent = max(math.frexp(value)[1] - 1, least) if value else least
    magnitude = int(abs(value) * 2**-exponent * scale) + (exponent - least) * scale
    return bytes([magnitude | (0x80 if math.copysign(1, value) < 0 else 0)])


def encoded(word, kind):
    single = word.to_bytes(4, "little")
    return {
        "f16": lambda: struct.pack("e", *struct.unpack("f", single)),
        "bf16": lambda: single[2:],
        "e4m3": lambda: byte_float(*struct.unpack("f", single), 3),
        "e5m2": lambda: byte_float(*struct.unpack("f", single), 2),
    }.get(kind, lambda: single)()


@needs_shared
class TensorVectors(Case):
    def tiles(self, name, rows, kind):
        data = b"".join(
            b"".join(encoded(word, kind) for word in row).ljust(1024, b"\0") for row in rows
        )
        header = (
            f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({len(data)},), }}".ljust(117)
            + "\n"
        )
        self.write(f"{name}.npy", b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + data)

    def test_every_generation_is_bit_exact(self):
        files = sorted((SHARED / "tensor-core-vectors").glob("*/*/d_*.txt"))
        self.assertGreaterEqual(len(files), 14)
        for results in files:
            inputs, sums = (
                results.parent.name.lower().replace("fp", "f"),
                results.stem[-4:].replace("fp", "f"),
            )

            def rows(path, base):
                return [
                    [int(word, base) for word in line.split()]
                    for line in path.read_text().splitlines()
                ]

            for name, base, kind in [("a", 16, inputs), ("b", 16, inputs), ("c", 2, sums)]:
                self.tiles(name, rows(next(results.parent.glob(f"{name}_*")), base), kind)
            expected = [encoded(row[0], sums) for row in rows(results, 2)]
            is_byte = inputs.startswith("e")
            self.write("dot.ptx", (byte_kernel if is_byte else kernel)(inputs, sums))
            self.write(
                "dot.yaml",
                "ptx: dot.ptx\nbuffers: {a: {file: a.npy}, b: {file: b.npy}, c: {file: c.npy}}\n"
                f"launches: [{{kernel: dot, grid: {len(expected)}, block: {128 if is_byte else 32}, args: [a, b, c]}}]\noutputs: {{c: {{save: d.npy}}}}",
            )
            self.warpsim("run", "dot.yaml", "--functional", "--gpu", results.parts[-3])
            saved = self.read("d.npy")[128:]
            with self.subTest(results=results.name, inputs=inputs):
                self.assertEqual(
                    sum(not saved.startswith(value, 1024 * i) for i, value in enumerate(expected)),
                    0,
                )
