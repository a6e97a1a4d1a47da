"""Every instruction form that the conformance suite runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]
WORDS = INTEGERS[2:]
HALVES = ["f16", "f16x2", "bf16", "bf16x2"]
ROUNDINGS = [".rn", ".rz", ".rm", ".rp"]
FTZ = ["", ".ftz"]
SAT = ["", ".sat"]
FLOAT_TESTS = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "equ",
    "neu",
    "ltu",
    "leu",
    "gtu",
    "geu",
    "num",
    "nan",
]


@dataclass
class Form:
    """Code that reads s0, s1... and writes d0, d1...; `out` points to the thread's own 8 bytes.

    `scratch` points to global memory that holds whatever the last form left there.
    """

    name: str
    results: list[str]
    sources: list[str]
    code: str = ""
    # For approximate forms: the manual's relative and absolute error, where |s0| is at most `domain`.
    relative: float = 0
    absolute: float = 0
    domain: float = float("inf")
    # Every block has results of its own, and `rank` is its place in its cluster.
    grid: tuple[int, int, int] = (1, 1, 1)
    cluster: tuple[int, int, int] | None = None
    tile_bytes: int = 0  # Of shared memory at `tile`, which is aligned for every swizzle.
    directives: str = ""

    def __post_init__(self) -> None:
        operands = ["d0", *(f"s{i}" for i in range(len(self.sources)))]
        self.code = self.code or f"{self.name} {', '.join(operands)};"


def plain(opcode: str, kind: str, sources: int) -> Form:
    return Form(f"{opcode}.{kind}", [kind], [kind] * sources)


def integer_arithmetic() -> Iterator[Form]:
    for kind in INTEGERS:
        for opcode in ["add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"]:
            yield plain(opcode, kind, 2)
        for opcode in ["mad.lo", "mad.hi", "sad"]:
            yield plain(opcode, kind, 3)
        if kind[0] == "s":
            yield from (plain("abs", kind, 1), plain("neg", kind, 1))
        if kind[1:] != "64":
            wide = f"{kind[0]}{2 * int(kind[1:])}"
            yield Form(f"mul.wide.{kind}", [wide], [kind] * 2)
            yield Form(f"mad.wide.{kind}", [wide], [kind, kind, wide])
    yield from (
        plain("add.sat", "s32", 2),
        plain("sub.sat", "s32", 2),
        plain("mad.hi.sat", "s32", 3),
    )
    for kind, half in product(["u32", "s32"], ["lo", "hi"]):
        yield from (plain(f"mul24.{half}", kind, 2), plain(f"mad24.{half}", kind, 3))
    for opcode, a, b in product(["dp4a", "dp2a.lo", "dp2a.hi"], ["u32", "s32"], ["u32", "s32"]):
        yield Form(f"{opcode}.{a}.{b}", ["u32"], ["u32"] * 3)
    for kind in WORDS:
        for opcode in ["add", "sub"]:
            code = f"{opcode}.cc.{kind} d0, s0, s1; {opcode}c.cc.{kind} d1, s2, s3; {opcode}c.{kind} d2, 0, 0;"
            yield Form(f"{opcode} chain {kind}", [kind] * 3, [kind] * 4, code)
        code = f"sub.cc.{kind} d0, s0, s1; addc.cc.{kind} d1, s2, s3; subc.{kind} d2, 0, 0;"
        yield Form(f"mixed chain {kind}", [kind] * 3, [kind] * 4, code)
        code = f"mad.lo.cc.{kind} d0, s0, s1, s2; madc.hi.cc.{kind} d1, s0, s1, s3; addc.{kind} d2, 0, 0;"
        yield Form(f"mad chain {kind}", [kind] * 3, [kind] * 4, code)


def bit_operations() -> Iterator[Form]:
    for kind in ["b16", "b32", "b64", "pred"]:
        yield from (plain(opcode, kind, 2) for opcode in ["and", "or", "xor"])
        yield plain("not", kind, 1)
    for kind in ["b16", "b32", "b64"]:
        yield from (plain("cnot", kind, 1), Form(f"shl.{kind}", [kind], [kind, "count"]))
    yield from (Form(f"shr.{kind}", [kind], [kind, "count"]) for kind in INTEGERS)
    for kind in ["b32", "b64"]:
        yield from (Form(f"{opcode}.{kind}", ["u32"], [kind]) for opcode in ["popc", "clz"])
        yield from (
            plain("brev", kind, 1),
            Form(f"bfi.{kind}", [kind], [kind, kind, "count", "count"]),
        )
    for kind in WORDS:
        yield Form(f"bfe.{kind}", [kind], [kind, "count", "count"])
        yield from (
            Form(f"{opcode}.{kind}", ["u32"], [kind]) for opcode in ["bfind", "bfind.shiftamt"]
        )
    for mode in ["clamp", "wrap"]:
        yield from (Form(f"shf.{way}.{mode}.b32", ["b32"], ["b32", "b32", "count"]) for way in "lr")
        yield Form(f"bmsk.{mode}.b32", ["b32"], ["count"] * 2)
        yield from (
            Form(f"szext.{mode}.{kind}", [kind], [kind, "count"]) for kind in ["u32", "s32"]
        )
    for mode in ["", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"]:
        yield Form(f"prmt.b32{mode}", ["b32"], ["b32"] * 3)
    for truth in [0x1A, 0x96, 0xE8]:
        yield Form(f"lop3 {truth}", ["b32"], ["b32"] * 3, f"lop3.b32 d0, s0, s1, s2, {truth};")
    code = "and.b32 s1, s1, 31; rem.s32 s2, s2, 5; fns.b32 d0, s0, s1, s2;"
    yield Form("fns", ["b32"], ["b32"] * 3, code)
    yield Form("mov pack 16", ["b64"], ["b16"] * 4, "mov.b64 d0, {s0, s1, s2, s3};")
    code = "mov.b32 d0, s0; mov.b32 d1, s1; mov.v2.b32 {d0, d1}, {d1, d0};"
    yield Form("mov swap", ["b32"] * 2, ["b32"] * 2, code)
    yield Form("mov unpack 16", ["b16"] * 2, ["b32"], "mov.b32 {d0, d1}, s0;")


def float_arithmetic() -> Iterator[Form]:
    for opcode, count in [("add", 2), ("sub", 2), ("mul", 2), ("fma", 3)]:
        for rounding in ROUNDINGS:
            yield plain(opcode + rounding, "f64", count)
            yield from (
                plain(opcode + rounding + ftz + sat, "f32", count) for ftz, sat in product(FTZ, SAT)
            )
        for kind in HALVES:
            extras = product(FTZ, SAT) if kind[0] == "f" else [("", "")]
            yield from (plain(f"{opcode}.rn{ftz}{sat}", kind, count) for ftz, sat in extras)
    # Products within a few steps of the smallest normal value.
    near = "and.b32 s0, s0, 3; add.u32 s0, s0, 0x00800000; and.b32 s1, s1, 7; sub.u32 s1, 0x3F800000, s1;"
    for rounding in ROUNDINGS:
        for opcode, last in [("mul", ""), ("fma", ", 0f00000000")]:
            name = f"{opcode}{rounding}.ftz.f32"
            yield Form(
                f"{name} near underflow", ["f32"], ["b32"] * 2, f"{near} {name} d0, s0, s1{last};"
            )
    yield from (plain("fma.rn.relu", kind, 3) for kind in HALVES)
    for (opcode, count), rounding in product([("div", 2), ("rcp", 1), ("sqrt", 1)], ROUNDINGS):
        yield from (plain(opcode + rounding + ftz, "f32", count) for ftz in FTZ)
        yield plain(opcode + rounding, "f64", count)
    for kind in ["f32", "f64", *HALVES]:
        for ftz in FTZ if kind[0] == "f" and kind != "f64" else [""]:
            yield from (plain(opcode + ftz, kind, 1) for opcode in ["abs", "neg"])
            variants = [""] if kind == "f64" else ["", ".NaN", ".xorsign.abs"]
            yield from (
                plain(opcode + ftz + extra, kind, 2)
                for opcode in ["min", "max"]
                for extra in variants
            )
    for kind in ["f32", "f64"]:
        yield plain("copysign", kind, 2)
        for test in ["finite", "infinite", "number", "notanumber", "normal", "subnormal"]:
            yield Form(f"testp.{test}.{kind}", ["pred"], [kind])


def contractions() -> Iterator[Form]:
    """ptxas fuses some of these, and the results show which."""
    for kind in ["f32", "f64", "f16x2"]:
        product_ = f".reg .{'b32' if kind == 'f16x2' else kind} p, q; mul.{kind} p, s0, s1;"
        cases = {
            "add": f"add.{kind} d0, p, s2;",
            "sub": f"sub.{kind} d0, p, s2;",
            "sub from": f"sub.{kind} d0, s2, p;",
            "rounded add": f"add.rn.{kind} d0, p, s2;",
            "two products": f"mul.{kind} q, s2, s3; add.{kind} d0, p, q;",
            "difference of products": f"mul.{kind} q, s2, s3; sub.{kind} d0, p, q;",
            "two sums": f"add.{kind} d0, p, s2; add.{kind} d1, p, s3;",
            "product kept": f"add.{kind} d0, p, s2; mul.rn.{kind} d1, p, s3;",
            "negated": f"neg.{kind} q, p; add.{kind} d0, q, s2;",
        }
        for name, code in cases.items():
            results = [kind] * (2 if "d1" in code else 1)
            yield Form(
                f"contract {name} {kind}", results, [f"moderate:{kind}"] * 4, product_ + code
            )


def approximations() -> Iterator[Form]:
    ulp = 2.0**-23
    for ftz in FTZ:
        for opcode in ["rcp", "sqrt", "rsqrt", "ex2"]:
            yield Form(
                f"{opcode}.approx{ftz}.f32", ["f32"], ["f32"], relative=3 * ulp, absolute=2.0**-147
            )
        for opcode in ["sin", "cos"]:
            yield Form(
                f"{opcode}.approx{ftz}.f32", ["f32"], ["f32"], absolute=2.0**-14.7, domain=314
            )
        yield Form(f"lg2.approx{ftz}.f32", ["f32"], ["f32"], relative=2 * ulp, absolute=2 * ulp)
        for mode in ["approx", "full"]:
            yield Form(
                f"div.{mode}{ftz}.f32", ["f32"], ["f32"] * 2, relative=2 * ulp, absolute=2.0**-147
            )
    yield Form("tanh.approx.f32", ["f32"], ["f32"], relative=2.0**-11)
    yield Form("rsqrt.approx.f64", ["f64"], ["f64"], relative=2.0**-50)
    for opcode in ["rcp", "rsqrt"]:
        yield Form(f"{opcode}.approx.ftz.f64", ["f64"], ["f64"], relative=2.0**-19)
    yield Form("ex2.approx.f16", ["f16"], ["f16"], relative=2.0**-9.9, absolute=2.0**-24)
    yield Form("tanh.approx.f16", ["f16"], ["f16"], absolute=2.0**-10.987)
    yield Form("ex2.approx.ftz.bf16", ["bf16"], ["bf16"], relative=2.0**-7)
    yield Form("tanh.approx.bf16", ["bf16"], ["bf16"], absolute=2.0**-8)


def comparisons() -> Iterator[Form]:
    for kind in INTEGERS:
        tests = FLOAT_TESTS[:6] + (["lo", "ls", "hi", "hs"] if kind[0] == "u" else [])
        yield from (Form(f"setp.{test}.{kind}", ["pred"], [kind] * 2) for test in tests)
        yield Form(f"selp.{kind}", [kind], [kind, kind, "pred"])
    for test, kind in product(FLOAT_TESTS, ["f32", "ftz.f32", "f64", "f16", "bf16"]):
        yield Form(f"setp.{test}.{kind}", ["pred"], [kind.removeprefix("ftz.")] * 2)
    for logic, kind in product(["and", "or", "xor"], ["s32", "f32", "f16x2"]):
        name = f"setp.lt.{logic}.{kind}"
        yield Form(name, ["pred"] * 2, [kind, kind, "pred"], f"{name} d0|d1, s0, s1, !s2;")
    pairs = [*product(["u32", "f32"], ["s32", "u64", "f32", "f64"]), ("f16", "f16"), ("u16", "f16")]
    for result, kind in [*pairs, ("f16x2", "f16x2"), ("u32", "f16x2"), ("bf16x2", "bf16x2")]:
        yield Form(f"set.le.{result}.{kind}", [result], [kind] * 2)
    for kind in ["s32", "f32"]:
        yield Form(f"slct.u32.{kind}", ["u32"], ["u32", "u32", kind])


def conversions() -> Iterator[Form]:
    integers = ["u8", "s8", *INTEGERS]
    for to, source in product(integers, integers):
        yield Form(f"cvt.{to}.{source}", [to], [source])
        bits, source_bits = int(to[1:]), int(source[1:])
        if not (bits >= source_bits if to[0] == source[0] else to[0] == "s" and bits > source_bits):
            yield Form(f"cvt.sat.{to}.{source}", [to], [source])
    for rounding, real in product(ROUNDINGS, ["f16", "bf16", "f32", "f64"]):
        for whole in INTEGERS if real == "bf16" else integers:
            yield Form(f"cvt{rounding}.{real}.{whole}", [real], [whole])
            yield Form(f"cvt{rounding}i.{whole}.{real}", [whole], [real])
        yield Form(f"cvt{rounding}i.{real}.{real}", [real], [real])
    for rounding in ROUNDINGS:
        for to, source in [
            ("f32", "f64"),
            ("f16", "f64"),
            ("f16", "f32"),
            ("bf16", "f32"),
            ("bf16", "f64"),
        ]:
            yield Form(f"cvt{rounding}.{to}.{source}", [to], [source])
        yield Form(f"cvt{rounding}.ftz.f32.f64", ["f32"], ["f64"])
        yield Form(f"cvt{rounding}i.ftz.s32.f32", ["s32"], ["f32"])
    for name in [
        "f64.f32",
        "ftz.f64.f32",
        "f32.f16",
        "f64.f16",
        "f32.bf16",
        "sat.f32.f32",
        "ftz.f32.f32",
        "sat.f64.f64",
        "rn.sat.f16.f32",
    ]:
        to, source = name.split(".")[-2:]
        yield Form(f"cvt.{name}", [to], [source])
    for rounding, extra, kind in product([".rn", ".rz"], ["", ".relu", ".satfinite"], HALVES):
        if extra or kind.endswith("x2"):
            yield Form(
                f"cvt{rounding}{extra}.{kind}.f32",
                [kind],
                ["f32"] * (2 if kind.endswith("x2") else 1),
            )
    yield from (Form(f"cvt.{mode}.tf32.f32", ["b32"], ["f32"]) for mode in ["rna", "rn", "rz"])
    for kind in ["e4m3x2", "e5m2x2"]:
        yield from (
            Form(f"cvt.rn.satfinite{relu}.{kind}.f32", [kind], ["f32"] * 2)
            for relu in ["", ".relu"]
        )
        yield Form(f"cvt.rn.satfinite.{kind}.f16x2", [kind], ["f16x2"])
        yield Form(f"cvt.rn.f16x2.{kind}", ["f16x2"], [kind])
    yield from (Form(f"cvt.pack.sat.{kind}.s32", ["b32"], ["s32"] * 2) for kind in ["u16", "s16"])
    yield from (
        Form(f"cvt.pack.sat.{kind}.s32.b32", ["b32"], ["s32"] * 3)
        for kind in ["u8", "s8", "u4", "s2"]
    )


def atomics() -> Iterator[Form]:
    updates = [
        *product(["add"], ["u32", "s32", "u64", "f32", "f64"]),
        *product(["min", "max"], WORDS),
    ]
    updates += [
        *product(["and", "or", "xor", "exch", "cas"], ["b32", "b64"]),
        *product(["inc", "dec"], ["u32"]),
    ]
    updates += [("cas", "b16"), *product(["add.noftz"], HALVES)]
    for (update, kind), (space, cell) in product(updates, [("global", "out"), ("shared", "cell")]):
        bits = f"b{kind[-2:]}" if kind[-2] != "x" else "b32"
        name = f"atom.{space}.{update}.{kind}"
        code = f"st.{space}.{bits} [{cell}], s0; {name} d0, [{cell}], {'s1, s2' if update == 'cas' else 's1'};"
        yield Form(name, [kind] * 2, [kind] * 3, f"{code} ld.volatile.{space}.{bits} d1, [{cell}];")
    for kind in ["u8", "s8", "u16", "s16", "u32", "s32"]:
        code = f"st.volatile.shared.b64 [cell], s0; ld.volatile.shared.{kind} d0, [cell+4];"
        yield Form(f"ld.{kind} into 64 bits", ["b64"], ["b64"], code)


def collectives() -> Iterator[Form]:
    for mode, limits in product(["up", "down", "bfly", "idx"], [0, 31, 0x101F, 0x1807]):
        code = f"shfl.sync.{mode}.b32 d0|d1, s0, s1, {limits}, -1;"
        yield Form(f"shfl {mode} {limits}", ["b32", "pred"], ["b32", "count"], code)
    sparse = ".reg .pred p; setp.lt.u32 p, s0, 3;"
    for mode in ["all.pred", "any.pred", "uni.pred", "ballot.b32"]:
        yield Form(
            f"vote {mode}", [mode.split(".")[1]], ["u32"], f"{sparse} vote.sync.{mode} d0, !p, -1;"
        )
    for kind in ["b32", "b64"]:
        yield Form(f"match any {kind}", ["b32"], [kind], f"match.any.sync.{kind} d0, s0, -1;")
        yield Form(
            f"match all {kind}", ["b32", "pred"], [kind], f"match.all.sync.{kind} d0|d1, s0, -1;"
        )
    for mode in [
        "add.s32",
        "min.s32",
        "min.u32",
        "max.s32",
        "max.u32",
        "and.b32",
        "or.b32",
        "xor.b32",
    ]:
        yield Form(f"redux {mode}", ["b32"], ["b32"], f"redux.sync.{mode} d0, s0, -1;")
    for mode in ["popc.u32", "and.pred", "or.pred"]:
        yield Form(
            f"bar.red {mode}", [mode.split(".")[1]], ["u32"], f"{sparse} bar.red.{mode} d0, 0, p;"
        )
    for name in ["laneid", *(f"lanemask_{test}" for test in ["eq", "le", "lt", "ge", "gt"])]:
        yield Form(name, ["u32"], [], f"mov.u32 d0, %{name};")


def hints() -> Iterator[Form]:
    for code in [
        "applypriority.global.L2::evict_normal [in], 128;",
        "prefetchu.L1 [in];",
        "pmevent 1;",
        "createpolicy.range.L2::evict_last.b64 at, [in], 128, 256;",
    ]:
        yield Form(code.split()[0], ["b32"], ["b32"], f"{code} mov.b32 d0, s0;")
    code = """.reg .b64 mark, first, second; stacksave.u64 mark;
        alloca.u64 first, 24, 16; alloca.u64 second, 8; st.local.b32 [first+20], s0; st.local.b32 [second], s1;
        ld.local.b32 d0, [first+20]; ld.local.b32 d1, [second]; stackrestore.u64 mark;"""
    yield Form("alloca", ["b32"] * 2, ["b32"] * 2, code)


def scalar_forms() -> Iterator[Form]:
    for family in [
        integer_arithmetic,
        bit_operations,
        float_arithmetic,
        contractions,
        approximations,
        comparisons,
        conversions,
        atomics,
        collectives,
        hints,
    ]:
        yield from family()
