"""Tensor Core results against those that Khattak and Mikaitis measured on each generation."""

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


def encoded(word, kind):
    single = word.to_bytes(4, "little")
    return {
        "f16": lambda: struct.pack("e", *struct.unpack("f", single)),
        "bf16": lambda: single[2:],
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
        files = sorted((SHARED / "tensor-core-vectors").glob("*/[bft]*/d_*.txt"))
        self.assertGreaterEqual(len(files), 10)
        for results in files:
            inputs, sums = (
                results.parent.name.replace("fp", "f"),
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
            self.write("dot.ptx", kernel(inputs, sums))
            self.write(
                "dot.yaml",
                "ptx: dot.ptx\nbuffers: {a: {file: a.npy}, b: {file: b.npy}, c: {file: c.npy}}\n"
                f"launches: [{{kernel: dot, grid: {len(expected)}, block: 32, args: [a, b, c]}}]\noutputs: {{c: {{save: d.npy}}}}",
            )
            self.warpsim("run", "dot.yaml", "--functional", "--gpu", results.parts[-3])
            saved = self.read("d.npy")[128:]
            with self.subTest(results=results.name, inputs=inputs):
                self.assertEqual(
                    sum(not saved.startswith(value, 1024 * i) for i, value in enumerate(expected)),
                    0,
                )
