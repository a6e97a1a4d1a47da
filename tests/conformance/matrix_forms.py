"""The matrix instructions of the conformance suite."""

from collections.abc import Iterator
from itertools import product

from forms import Form

# Bits per element, and the kind of operand that fills a register with such elements.
ELEMENTS = {
    "f16": (16, "moderate:f16x2"),
    "bf16": (16, "moderate:bf16x2"),
    "tf32": (32, "moderate:f32"),
    "f32": (32, "moderate:f32"),
    "f64": (32, "moderate:f64"),  # One to a register, like a 32-bit type.
    "s32": (32, "b32"),
    **{name: (int(name[1:]), "b32") for name in ["s8", "u8", "s4", "u4", "b1"]},
}


def vector(prefix: str, first: int, count: int) -> str:
    return "{" + ", ".join(f"{prefix}{i}" for i in range(first, first + count)) + "}"


def registers(elements: int, kind: str) -> int:
    return elements * ELEMENTS[kind][0] // 1024


def mma(
    shape: tuple[int, int, int], inputs: str, sums: str, suffix: str = "", edges: bool = False
) -> Form:
    m, n, k = shape
    a, b, c = registers(m * k, inputs), registers(k * n, inputs), registers(m * n, sums)
    name = f"mma.sync.aligned.m{m}n{n}k{k}.row.col.{sums}.{inputs}.{inputs}.{sums}{suffix}"
    code = f"{name} {vector('d', 0, c)}, {vector('s', 0, a)}, {vector('s', a, b)}, {vector('s', a + b, c)};"
    sources = [ELEMENTS[inputs][1]] * (a + b) + [ELEMENTS[sums][1]] * c
    if edges:
        for i in (0, a, a + b):
            sources[i] = sources[i].removeprefix("moderate:")
    return Form(
        name + (" with edge cases" if edges else ""),
        ["f64" if sums == "f64" else "b32"] * c,
        sources,
        code,
    )


def quartered_mma(layouts: str, sums: str, result: str) -> Form:
    """The H100 emulates this shape, so the operands are such that nothing is rounded."""
    c, d = registers(256, sums), registers(256, result)
    kinds = ["f16"] * 4 + [sums] * c
    masks = {"f16": (0x86008600, 0x38003800), "f32": (0x80C00000, 0x3F000000)}
    code = "".join(
        f"lop3.b32 s{i}, s{i}, {masks[k][0]}, {masks[k][1]}, 0xEA;" for i, k in enumerate(kinds)
    )
    name = f"mma.sync.aligned.m8n8k4.{layouts}.{result}.f16.f16.{sums}"
    code += f"{name} {vector('d', 0, d)}, {vector('s', 0, 2)}, {vector('s', 2, 2)}, {vector('s', 4, c)};"
    return Form(name, ["b32"] * d, [ELEMENTS[kind][1] for kind in kinds], code)


def sparse_mma(k: int, inputs: str, sums: str, selector: int) -> Form:
    a, b, c = registers(8 * k, inputs), registers(8 * k, inputs), registers(128, sums)
    name = f"mma.sp.sync.aligned.m16n8k{k}.row.col.{sums}.{inputs}.{inputs}.{sums}"
    # Each chunk keeps one of its first two units and one of its last two; TF32 keeps a pair.
    choose = "and.b32 e, e, 0x55555555; or.b32 e, e, 0x88888888;"
    if inputs == "tf32":
        choose = "and.b32 e, e, 0x11111111; mad.lo.u32 e, e, 10, 0x44444444;"
    code = f""".reg .b32 e; mov.b32 e, s{a + b + c}; {choose}
        {name} {vector("d", 0, c)}, {vector("s", 0, a)}, {vector("s", a, b)}, {vector("s", a + b, c)}, e, {selector};"""
    sources = [ELEMENTS[inputs][1]] * (a + b) + [ELEMENTS[sums][1]] * c + ["moderate:f16x2"]
    return Form(f"{name} selector {selector}", ["b32"] * c, sources, code)


def wmma(shape: tuple[int, int, int], inputs: str, sums: str, layouts: tuple[str, str]) -> Form:
    """Loads from the operand tables, and stores through shared memory: fragments are opaque."""
    m, n, k = shape
    bits = "b64" if sums == "f64" else "b32"
    a, b = (8, 8) if inputs == "f16" else (registers(m * k, inputs), registers(k * n, inputs))
    c = registers(m * n, sums)
    tail = f"sync.aligned.{{}}.m{m}n{n}k{k}"
    types = f"{sums}.{sums}" if inputs == "f16" else f"{sums}.{inputs}.{inputs}.{sums}"
    code = f""".reg .{bits} a<8>, b<8>, c<8>;
        wmma.load.a.{tail.format(layouts[0])}.{inputs} {vector("a", 0, a)}, [table0];
        wmma.load.b.{tail.format(layouts[1])}.{inputs} {vector("b", 0, b)}, [table1];
        wmma.load.c.{tail.format(layouts[0])}.{sums} {vector("c", 0, c)}, [table2], 32;
        wmma.mma.{tail.format(".".join(layouts))}.{types} {vector("c", 0, c)},
            {vector("a", 0, a)}, {vector("b", 0, b)}, {vector("c", 0, c)};
        st.shared.b64 [cell], 0; bar.sync 0;
        wmma.store.d.{tail.format(layouts[1])}.shared.{sums} [cells], {vector("c", 0, c)};
        bar.sync 0; ld.shared.b64 d0, [cell];"""
    sources = [ELEMENTS[inputs][1]] * 2 + [ELEMENTS[sums][1]]
    return Form(f"wmma m{m}n{n}k{k} {inputs} {sums} {' '.join(layouts)}", ["b64"], sources, code)


def matrix_forms() -> Iterator[Form]:
    for k, (inputs, sums), edges in product(
        [8, 16], [("f16", "f16"), ("f16", "f32"), ("bf16", "f32")], [False, True]
    ):
        yield mma((16, 8, k), inputs, sums, edges=edges)
    yield from (
        mma((16, 8, k), "tf32", "f32", edges=edges) for k in [4, 8] for edges in [False, True]
    )
    yield mma((8, 8, 4), "f64", "f64")
    for orders, (sums, result) in product(
        ["row.row", "row.col", "col.row", "col.col"],
        [("f16", "f16"), ("f16", "f32"), ("f32", "f32")],
    ):
        yield quartered_mma(orders, sums, result)
    for inputs, sums in [
        ("f16", "f16"),
        ("f16", "f32"),
        ("bf16", "f32"),
        ("tf32", "f32"),
        ("s8", "s32"),
        ("u4", "s32"),
    ]:
        bits = ELEMENTS[inputs][0]
        for doubling in [1, 2]:
            selectors = range((4 if bits >= 16 else 2) // doubling)
            yield from (sparse_mma(256 * doubling // bits, inputs, sums, s) for s in selectors)
    for sign, suffix in product("su", ["", ".satfinite"]):
        yield from (
            mma(shape, f"{sign}8", "s32", suffix)
            for shape in [(8, 8, 16), (16, 8, 16), (16, 8, 32)]
        )
        yield from (
            mma(shape, f"{sign}4", "s32", suffix)
            for shape in [(8, 8, 32), (16, 8, 32), (16, 8, 64)]
        )
    for shape, logic in product([(8, 8, 128), (16, 8, 128), (16, 8, 256)], ["and", "xor"]):
        yield mma(shape, "b1", "s32", f".{logic}.popc")

    for layouts in [("row", "row"), ("row", "col"), ("col", "row"), ("col", "col")]:
        for shape in [(16, 16, 16), (32, 8, 16), (8, 32, 16)]:
            for inputs, sums in [
                ("f16", "f16"),
                ("f16", "f32"),
                ("bf16", "f32"),
                ("s8", "s32"),
                ("u8", "s32"),
            ]:
                yield wmma(shape, inputs, sums, layouts)
        yield from (
            wmma((16, 16, 8), "tf32", "f32", layouts),
            wmma((8, 8, 4), "f64", "f64", layouts),
        )
    yield wmma((8, 8, 32), "s4", "s32", ("row", "col"))

    for count, turn in product([1, 2, 4], ["", ".trans"]):
        code = f""".reg .b32 row; st.shared.b64 [cell], s0; bar.sync 0;
            mul.lo.u32 row, thread, 112; and.b32 row, row, 2047; mov.u32 cell, cells; add.u32 row, row, cell;
            ldmatrix.sync.aligned.m8n8.x{count}{turn}.shared.b16 {vector("d", 0, count)}, [row];"""
        yield Form(f"ldmatrix x{count}{turn}", ["b32"] * count, ["moderate:f64"], code)
    yield Form("movmatrix.sync.aligned.m8n8.trans.b16", ["b32"], ["b32"])
