"""Hopper's arithmetic, atomics, fences and other forms that one block runs by itself."""

from collections.abc import Iterator
from itertools import product

from forms import FLOAT_TESTS, HALVES, ROUNDINGS, Form, plain
from matrix_forms import mma, vector

SCOPES = ["cta", "cluster", "gpu", "sys"]
FILL = 0x7FF7  # The NaN that tensor copies put outside a tensor.


def arithmetic() -> Iterator[Form]:
    for opcode, kind in product(["add", "min", "max"], ["s16x2", "u16x2"]):
        yield plain(opcode, kind, 2)
    for opcode in ["min", "max"]:
        yield from (plain(f"{opcode}.relu", kind, 2) for kind in ["s16x2", "s32"])
        yield plain(f"{opcode}.NaN.xorsign.abs", "bf16x2", 2)
    for kind, name in product(HALVES, ["fma.rn.oob", "fma.rn.oob.relu"]):
        yield plain(name, kind, 3)
        bits = "b32" if kind.endswith("x2") else "b16"
        narrow = f".reg .{bits} n; cvt.u{bits[1:]}.u32 n, word;"
        uses = ["n, s1, s2", "s0, n, s2", "s0, s1, n"]
        code = narrow + "".join(f"{name}.{kind} d{i}, {use};" for i, use in enumerate(uses))
        for title, choice in {
            "the fill": f"and.b32 word, thread, 1; mad.lo.u32 word, word, 0x8000, {0x3C00 << 16 | FILL};",
            "many NaNs": "mad.lo.u32 word, thread, 0x10001, 0xFF007F00;",
        }.items():
            yield Form(f"{name}.{kind} of {title}", [kind] * 3, [kind] * 3, choice + code)
    for test in FLOAT_TESTS[::3]:
        name = f"setp.{test}.bf16x2"
        yield Form(name, ["pred"] * 2, ["bf16x2"] * 2, f"{name} d0|d1, s0, s1;")
    pairs = [*product(["u16", "s32"], ["bf16"]), *product(["bf16"], ["f16", "f32", "f64"])]
    for result, kind in [*pairs, ("u32", "bf16x2")]:
        yield Form(f"set.ltu.{result}.{kind}", [result], [kind] * 2)


def conversions() -> Iterator[Form]:
    names = ["f64.bf16", "ftz.f32.bf16", "rn.relu.f16x2.e4m3x2", "rn.relu.f16x2.e5m2x2"]
    names += [f"{r[1:]}.{pair}" for r in ROUNDINGS for pair in ["bf16.f16", "f16.bf16"]]
    names += ["rn.satfinite.relu.e4m3x2.f16x2", "rn.satfinite.relu.e5m2x2.f16x2"]
    names += ["rn.relu.satfinite.bf16.f32", "rz.relu.satfinite.f16.f32"]
    for name in names:
        to, source = name.split(".")[-2:]
        yield Form(f"cvt.{name}", [to], [source])
    for mode in ["rna.satfinite", "rn.relu", "rz.relu"]:
        yield Form(f"cvt.{mode}.tf32.f32", ["b32"], ["f32"])


def byte_mma(k: int, sums: str, left: str, right: str, flavour: str = "plain") -> Form:
    sparse = k == 64
    a, b, c = min(k // 8, 4), k // 16, 2 if sums == "f16" else 4
    name = f"mma{'.sp' * sparse}.sync.aligned.m16n8k{k}.row.col.{sums}.{left}.{right}.{sums}"
    operands = [vector("d", 0, c), vector("s", 0, a), vector("s", a, b), vector("s", a + b, c)]
    operands += [f"s{a + b + c}, 0"] * sparse
    sources = [f"{flavour}:{kind}" for kind in [left] * a + [right] * b + [sums] * c]
    code = f"{name} {', '.join(operands)};"
    return Form(f"{name} {flavour}", ["b32"] * c, sources + ["plain:ordered"] * sparse, code)


def matrices() -> Iterator[Form]:
    yield from (mma((16, 8, k), "f64", "f64") for k in [4, 8, 16])
    yield mma((16, 8, 4), "f64", "f64", edges=True)
    for left, right in product(["e4m3", "e5m2"], repeat=2):
        yield byte_mma(32, "f32", left, right)
    for k, sums in [(16, "f32"), (16, "f16"), (32, "f16"), (64, "f32")]:
        yield from (byte_mma(k, sums, "e4m3", "e5m2"), byte_mma(k, sums, "e5m2", "e4m3"))
    yield from (byte_mma(32, "f32", "e4m3", "e5m2", flavour) for flavour in ["rare", "tiny"])
    for count, turn in product([1, 2, 4], ["", ".trans"]):
        # Each warp scatters its rows over 512 bytes of its own.
        code = f""".reg .b32 row, base; mov.u32 base, tile; mad.lo.u32 row, thread, 16, base;
            st.shared.v4.b32 [row], {{0, 0, 0, 0}}; bar.sync 0;
            mul.lo.u32 word, thread, 7; lop3.b32 word, word, thread, 31, 0xE4; mad.lo.u32 base, word, 16, base;
            .reg .b32 v<4>; {"".join(f"mad.lo.u32 v{i}, thread, 0x10001, {0x2000200 * i + 0x1000000};" for i in range(4))}
            stmatrix.sync.aligned.m8n8.x{count}{turn}.shared.b16 [base], {vector("v", 0, count)};
            bar.sync 0; ld.shared.v4.b32 {vector("d", 0, 4)}, [row];"""
        yield Form(f"stmatrix x{count}{turn}", ["b32"] * 4, [], code, tile_bytes=4096)


def vector_atomic(opcode: str, update: str, kind: str, length: int) -> Form:
    single = kind in ("f16", "bf16")
    words = length // 2 if single else length
    name = f"{opcode}.global.{update}{'.noftz' * (kind != 'f32')}.v{length}.{kind}"
    code = f".reg .b{16 if single else 32} x<8>, y<8>; mad.wide.u32 at, thread, 16, scratch;"
    after = ""
    for i in range(words):
        x, y = (vector(v, 2 * i, 2) if single else f"{v}{i}" for v in "xy")
        code += f"st.global.b32 [at+{4 * i}], s{2 * i}; mov.b32 {x}, s{2 * i + 1};"
        after += f"ld.volatile.global.b32 d{i}, [at+{4 * i}];"
        after += f"mov.b32 d{words + i}, {y};" * (opcode == "atom")
    old = f"{vector('y', 0, length)}, " * (opcode == "atom")
    code += f"{name} {old}[at], {vector('x', 0, length)}; {after}"
    results = ["b32"] * words * (2 if opcode == "atom" else 1)
    return Form(name, results, [kind + "x2" * single] * 2 * words, code)


def atomics() -> Iterator[Form]:
    for opcode in ["atom", "red"]:
        yield from (vector_atomic(opcode, "add", "f32", length) for length in [2, 4])
    for kind, update in product(HALVES, ["add", "min", "max"]):
        lengths = [2, 4] if kind.endswith("x2") else [2, 4, 8]
        yield from (vector_atomic("atom", update, kind, length) for length in lengths)
        yield vector_atomic("red", update, kind, lengths[-1])
    places = {
        ".global": "mad.wide.u32 at, thread, 16, scratch;",
        ".shared": "mov.u64 at, tile; mad.wide.u32 at, thread, 16, at;",
        "": "cvta.shared.u64 at, tile; mad.wide.u32 at, thread, 16, at;",
    }
    # The comparand differs in its low half, its high half, both or neither.
    values = """.reg .b128 first, second, guess, old; .reg .b64 low, high; .reg .b32 bit;
        mov.b128 first, {s0, s1}; mov.b128 second, {s2, s3};
        and.b32 bit, thread, 1; mad.wide.u32 low, bit, 1, s0;
        and.b32 bit, thread, 2; mad.wide.u32 high, bit, 0x80000000, s1; mov.b128 guess, {low, high};"""
    for space, place in places.items():
        for name, operands in [
            (f"atom{space}.cas.b128", "old, [at], guess, second"),
            (f"atom{space}.exch.b128", "old, [at], second"),
            (f"ld.relaxed.gpu{space}.b128", "old, [at]"),
        ]:
            code = f"""{values} {place} st{space}.b128 [at], first; {name} {operands};
                mov.b128 {{d0, d1}}, old; ld{space}.b128 old, [at]; mov.b128 {{d2, d3}}, old;"""
            yield Form(name, ["b64"] * 4, ["b64"] * 4, code, tile_bytes=4096)
    for space, place in [("global", "out"), ("shared", "cell")]:
        code = f"""st.release.cluster.{space}.b32 [{place}], s0;
            atom.acq_rel.cluster.{space}.add.u32 d0, [{place}], s1;
            red.relaxed.cluster.{space}.xor.b32 [{place}], s0; ld.acquire.cluster.{space}.b32 d1, [{place}];"""
        yield Form(f"cluster scope in {space} memory", ["b32"] * 2, ["b32"] * 2, code)


def control() -> Iterator[Form]:
    for mask in [0xFFFFFFFF, 0xFFFF0000, 0x00A40F10, 0x80000000]:
        code = f""".reg .pred member; mov.u32 d0, 99; setp.eq.u32 d1, thread, 999; mov.pred d2, d1;
            mov.u32 word, %lanemask_eq; and.b32 word, word, {mask}; setp.ne.u32 member, word, 0;
            @!member bra PAST; elect.sync d0|d1, {mask}; elect.sync _|d2, {mask}; PAST:"""
        yield Form(f"elect.sync {mask:#x}", ["u32", "pred", "pred"], [], code)
    code = """.reg .pred upper; setp.ge.u32 upper, thread, 128; @upper bra MORE;
        setmaxnreg.dec.sync.aligned.u32 40; add.u32 d0, s0, 1; bra PAST;
        MORE: setmaxnreg.inc.sync.aligned.u32 216; add.u32 d0, s0, 2; PAST:"""
    yield Form("setmaxnreg", ["b32"], ["b32"], code, directives=".maxntid 256 .minnctapersm 2")
    proxies = ["alias", "async", "async.global", "async.shared::cta", "async.shared::cluster"]
    for code in [
        "griddepcontrol.launch_dependents",
        "griddepcontrol.wait",
        *(f"fence.proxy.{proxy}" for proxy in proxies),
        *(f"fence.proxy.tensormap::generic.release.{scope}" for scope in SCOPES),
        *(f"fence.proxy.tensormap::generic.acquire.{scope} [scratch], 128" for scope in SCOPES),
        "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster",
        "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster",
        "fence.acquire.sync_restrict::shared::cluster.cluster",
        "fence.release.sync_restrict::shared::cta.cluster",
        "fence.mbarrier_init.release.cluster",
        *(f"fence{order}.cluster" for order in ["", ".sc", ".acq_rel", ".acquire", ".release"]),
    ]:
        yield Form(code, ["b32"], ["b32"], f"{code}; mov.b32 d0, s0;")


def hopper_forms() -> Iterator[Form]:
    for family in [arithmetic, conversions, matrices, atomics, control]:
        yield from family()
