"""The wgmma instructions of the conformance suite."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from forms import Form
from matrix_forms import vector
from operands import THREADS

HALF = 16384  # A lies in the first half of the tile, and B in the second.
BITS = {"f16": 16, "bf16": 16, "tf32": 32, "e4m3": 8, "e5m2": 8, "s8": 8, "u8": 8, "b1": 1}
FLOAT_TYPES = [
    *["f32.f16.f16", "f16.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32"],
    *map(".".join, product(["f32", "f16"], ["e4m3", "e5m2"], ["e4m3", "e5m2"])),
]
BYTE_TYPES = [f"s32.{a}.{b}" for a, b in product(["s8", "u8"], repeat=2)]
MAIN_TYPES = [*FLOAT_TYPES[:4], "f32.e4m3.e5m2", "f16.e5m2.e4m3"]
SWIZZLES = {0: 0, 128: 1, 64: 2, 32: 3}


@dataclass(frozen=True)
class Layout:
    swizzle: int = 0
    transposed: bool = False
    start: int = 0
    base: int = 0

    def offsets(self) -> tuple[int, int]:
        """Leading and stride, with gaps so that neither can stand in for the other."""
        atom = 8 * self.swizzle
        if not atom:
            return (144, 640) if self.transposed else (128, 512)
        return (5 * atom, atom) if self.transposed else (atom, 2 * atom)

    def descriptor(self, name: str, origin: int) -> str:
        leading, stride = self.offsets()
        fields = leading << 12 | stride << 28 | self.base << 49 | SWIZZLES[self.swizzle] << 62
        return f""".reg .b64 {name}; mov.u32 word, tile; add.u32 word, word, {origin + self.start};
            bfe.u32 word, word, 4, 14; cvt.u64.u32 {name}, word; or.b64 {name}, {name}, {fields:#x};"""

    def __str__(self) -> str:
        major = "MN" if self.transposed else "K"
        return f"{major}-major swizzle {self.swizzle} start {self.start} base {self.base}"


PLAIN = Layout()


def scatter(table: str, origin: int) -> str:
    """Fills half of the tile in a scrambled order, so that no two offsets hold the same matrix."""
    return f"""{{ .reg .b32 index, place; .reg .pred more; mov.u32 index, thread;
        NEXT: mul.lo.u32 word, index, 0x9E3779B1; mul.lo.u32 word, word, word; shr.u32 word, word, 24;
        mad.wide.u32 at, word, 4, {table}; ld.global.b32 word, [at];
        mov.u32 place, tile; mad.lo.u32 place, index, 4, place; st.shared.b32 [place+{origin}], word;
        add.u32 index, index, {THREADS}; setp.lt.u32 more, index, {HALF // 4}; @more bra NEXT; }}"""


def report(sums: int) -> tuple[int, str]:
    """Keeps the reference small: wide results are folded, and half of the warps report zeros."""
    count = sums if sums <= 4 else 3
    code = "".join(f"mov.b32 d{i}, c{i};" for i in range(count))
    if sums > 4:
        code = f"mov.b32 d0, c0; mov.b32 d1, c{sums - 1}; mov.b32 d2, 0;"
        code += "".join(f"mad.lo.u32 d2, d2, 1000003, c{i};" for i in range(sums))
    code += "shr.u32 word, thread, 5; shr.u32 word, 0xA5, word; and.b32 word, word, 1;"
    return count, code + "".join(f"mul.lo.u32 d{i}, d{i}, word;" for i in range(count))


def wgmma(
    types: str,
    n: int = 8,
    a: Layout | None = None,
    b: Layout = PLAIN,
    *,
    suffix: str = "",
    keep: str = "1",
    signs: str = "1, 1",
    flavours: str = "plain plain plain",
    selector: int | None = None,
    chunks: str = "ordered",
    chain: str = "",
) -> Form:
    """A is in registers unless it has a layout. `chain` is what stands before a second product."""
    sums, left, right = types.replace("tf32", "f32").split(".")
    bits, sparse = BITS[types.split(".")[1]], selector is not None
    count = n // (4 if sums == "f16" else 2)
    shape = f"m64n{n}k{(512 if sparse else 256) // bits}"
    opcode = f"wgmma.mma_async{'.sp' * sparse}.sync.aligned.{shape}.{types}{suffix}"
    operands = [vector("c", 0, count), "first" if a else vector("s", 0, 4), "second"]
    operands += [f"s9, {selector}"] * sparse + [keep] + [signs] * (sums != "s32")
    if bits == 16:
        operands += [str(int(layout.transposed)) for layout in (a, b) if layout]
    multiply = f"{opcode} {', '.join(operands)};"
    if chain:
        multiply += f"{chain} {multiply.replace('second', 'third')}"
    results, reporting = report(count)
    code = f"""{scatter("table0", 0) if a else ""} {scatter("table4", HALF)}
        fence.proxy.async; bar.sync 0;
        {a.descriptor("first", 0) if a else ""} {b.descriptor("second", HALF)}
        {replace(b, start=b.start + 32).descriptor("third", HALF) if chain else ""}
        .reg .pred upper; setp.ge.u32 upper, thread, 128; .reg .b32 c<{count}>;
        {"".join(f"mov.b32 c{i}, s{5 + i % 4};" for i in range(count))}
        wgmma.fence.sync.aligned; {multiply}
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; {reporting}"""
    kinds = [f"{f}:{kind}" for f, kind in zip(flavours.split(), (left, right, sums), strict=True)]
    sources = [kinds[0]] * 4 + [kinds[1]] + ["s32" if sums == "s32" else kinds[2]] * 4
    sources += [f"plain:{'paired' if bits == 32 else chunks}"] * sparse
    notes = {
        f"A {a}": a,
        f"B {b}": b != PLAIN,
        f"scale-d {keep}": keep != "1",
        f"signs {signs}": signs != "1, 1",
        flavours: flavours != "plain plain plain",
        f"selector {selector} {chunks}": sparse,
        "chained" + " in two groups" * ("commit" in chain): chain,
    }
    name = "; ".join([opcode, *(note for note, shown in notes.items() if shown)])
    return Form(name, ["b32"] * results, sources, code, tile_bytes=2 * HALF)


def arithmetic() -> Iterator[Form]:
    yield from (wgmma(types) for types in FLOAT_TYPES)
    for types, suffix in product(BYTE_TYPES, ["", ".satfinite"]):
        yield wgmma(types, suffix=suffix)
    yield from (wgmma("s32.b1.b1", n, a, suffix=".and.popc") for n, a in [(8, None), (24, PLAIN)])
    yield from (wgmma(types, a=PLAIN) for types in [*MAIN_TYPES, "s32.s8.u8"])
    yield from (wgmma("f32.f16.f16", n) for n in [16, 40, 64, 256])
    yield from (wgmma(types, 24) for types in [*MAIN_TYPES[1:], "s32.u8.s8"])
    yield from (wgmma("f16.f16.f16", 16), wgmma("s32.s8.s8", 64))
    for types in ["f32.f16.f16", "f16.f16.f16", "f32.e4m3.e4m3", "s32.s8.s8"]:
        yield from (wgmma(types, keep=keep) for keep in ["0", "upper"])
    yield from (wgmma("f32.f16.f16", signs=signs) for signs in ["-1, 1", "1, -1", "-1, -1"])
    yield from (wgmma(types, a=PLAIN, signs="-1, 1") for types in MAIN_TYPES[1:])
    wide = Layout(128)
    for types in ["f32.bf16.bf16", "f16.f16.f16", "f32.e4m3.e4m3"]:
        yield wgmma(types, 8, wide, wide, chain=" ")
    commit = "wgmma.commit_group.sync.aligned;"
    yield wgmma("f32.f16.f16", 8, None, wide, chain=f"{commit} wgmma.wait_group.sync.aligned 1;")


def edge_cases() -> Iterator[Form]:
    for types in [*MAIN_TYPES, "f32.e5m2.e4m3"]:
        for flavours in ["rare rare rare", "tiny plain tiny", "wide wide wide"]:
            yield wgmma(types, flavours=flavours)
        for keep in ["0", "1"]:
            yield wgmma(types, flavours="zero zero zero", signs="-1, 1", keep=keep)
        yield wgmma(types, flavours="zero plain wide")
    for types in MAIN_TYPES[:2]:
        yield wgmma(types, flavours="tiny tiny tiny")
        yield wgmma(types, flavours="plain plain rare", keep="0")


def layouts() -> Iterator[Form]:
    half = "f32.f16.f16"
    for swizzle, transposed in product(SWIZZLES, [False, True]):
        layout = Layout(swizzle, transposed)
        yield wgmma(half, 128 if transposed else 24, None, layout)
        if layout != PLAIN:
            yield wgmma(half, 8, layout)
            yield wgmma(half, 80 if transposed else 16, layout, layout, selector=0)
    yield wgmma("f32.bf16.bf16", 40, Layout(64, True), Layout(32, True))
    yield wgmma("f16.f16.f16", 8, Layout(128, True), Layout(128, True))
    for types, swizzle in [("f32.tf32.tf32", 128), ("f32.e4m3.e4m3", 64), ("s32.s8.s8", 32)]:
        yield wgmma(types, 16, Layout(swizzle), Layout(swizzle))
    for layout in [
        *(Layout(128, start=start) for start in [32, 64, 96, 128]),
        *[Layout(0, start=16), Layout(64, start=32), Layout(128, True, start=2048)],
        *[Layout(128, start=384, base=3), Layout(128, True, start=384, base=3)],
        *[Layout(64, start=128, base=1), Layout(32, start=128, base=1), Layout(128, base=5)],
    ]:
        yield wgmma(half, 8, layout, layout)
    yield wgmma(half, 16, None, Layout(128, True, start=64))


def sparsity() -> Iterator[Form]:
    for types in [*FLOAT_TYPES, *BYTE_TYPES]:
        selectors = range(1 if BITS[types.split(".")[1]] == 8 else 2)
        yield from (wgmma(types, selector=selector) for selector in selectors)
    yield from (wgmma(types, 16, PLAIN, selector=0) for types in [*MAIN_TYPES, "s32.u8.s8"])
    yield wgmma("s32.s8.s8", suffix=".satfinite", selector=0)
    yield wgmma("f32.f16.f16", selector=1, keep="0", signs="1, -1")
    for types in ["f32.f16.f16", "s32.s8.s8"]:
        yield wgmma(types, selector=0, chunks="unordered")
    yield wgmma("f32.f16.f16", selector=0, flavours="rare rare rare")


def warpgroup_forms() -> Iterator[Form]:
    for family in [arithmetic, edge_cases, layouts, sparsity]:
        yield from family()
