"""The forms for clusters, their shared memory, and barriers in memory."""

from collections.abc import Iterator
from itertools import product

from forms import WORDS, Form
from matrix_forms import vector
from operands import THREADS, width
from snippets import CLUSTER_SYNC, COMPLETE, LEADER, clustered, wait

WORD_UPDATES = [
    *product(["add", "min", "max"], ["u32", "s32"]),
    *product(["and", "or", "xor"], ["b32"]),
    *product(["inc", "dec"], ["u32"]),
    ("add", "u64"),
]
MARK_CELLS = f"mad.lo.u32 word, rank, 1000, thread; st.shared.b32 [cell], word; {CLUSTER_SYNC}"


def peer(blocks: int, scattered: bool = False) -> str:
    """Declares a rank and the thread's cell there. No two threads get the same cell."""
    return f""".reg .b32 other, remote; add.u32 other, rank, {"thread" if scattered else 1};
        rem.u32 other, other, {blocks}; mapa.shared::cluster.u32 remote, cell, other;"""


def marked(kind: str) -> str:
    """Fills each cell with s0, changed a little so that the blocks differ."""
    bits = width(kind)
    return f""".reg .b{bits} mark; cvt.u{bits}.u32 mark, rank; xor.b{bits} mark, mark, s0;
        st.shared.b{bits} [cell], mark;"""


def scripted(name: str, count: int, steps: list[str]) -> Form:
    """Each thread has a barrier. After each step, two bits say which parities have completed."""
    code = f""".reg .b64 state, generic; .reg .pred over; .reg .b32 amount; mov.b64 d0, 0;
        cvt.u64.u32 generic, cell; cvta.shared.u64 generic, generic; mad.lo.u32 amount, thread, 16, 16;
        mbarrier.init.shared::cta.b64 [cell], {count};"""
    for step in steps:
        code += f"mbarrier.{step};"
        for parity in [0, 1]:
            code += f"""mbarrier.test_wait.parity.shared::cta.b64 over, [cell], {parity};
                shl.b64 d0, d0, 1; @over or.b64 d0, d0, 1;"""
    return Form(f"mbarrier {name}", ["b64"], [], f"{code} mbarrier.inval.shared::cta.b64 [cell];")


def local_barriers() -> Iterator[Form]:
    arrive, drop = (f"{verb}.shared::cta.b64 state, [cell]" for verb in ["arrive", "arrive_drop"])
    expect, complete = (
        f"{verb}_tx.relaxed.cta.shared::cta.b64 [cell]" for verb in ["expect", "complete"]
    )
    both = "arrive.expect_tx.release.cta.shared::cta.b64 state, [cell], amount"
    paid = f"{complete}, amount"
    yield scripted("counts", 5, [f"{arrive}, {count}" for count in [2, 2, 1, 5, 4, 1, 3, 2]])
    yield scripted("drops", 5, [drop, f"{arrive}, 4", f"{drop}, 2", *[arrive] * 6])
    steps = [f"{expect}, amount", f"{expect}, 8", arrive, f"{complete}, 8", paid]
    yield scripted("expect_tx", 1, steps * 3)
    yield scripted("arrive.expect_tx", 2, [both, paid, both, paid, both, both, paid, paid] * 2)
    yield scripted("early complete_tx", 1, [paid, both] * 3)
    steps = [both.replace("arrive", "arrive_drop"), arrive, paid, arrive, arrive]
    yield scripted("arrive_drop.expect_tx", 2, steps)
    steps = ["expect_tx.b64 [generic], 32", "arrive.expect_tx.b64 _, [generic], 16"]
    steps += ["arrive.relaxed.cluster.b64 state, [generic], 2", "complete_tx.b64 [generic], 48"]
    yield scripted("generic", 3, steps * 2)

    for how, hint in product(["try_wait", "try_wait.parity"], ["", ", 1000"]):
        code = f"""{LEADER} .reg .b64 state; .reg .pred over; mov.b32 d0, 0;
            @leader mbarrier.init.shared.b64 [cells], {THREADS + 1}; bar.sync 0;"""
        for phase in range(3):
            token = f"{phase % 2 if 'parity' in how else 'state'}{hint}"
            # Without a limit, a card may wait for the phase to end instead of failing.
            early = f"mbarrier.{how}.shared.b64 over, [cells], {token}; @over add.u32 d0, d0, 100;"
            code += f"""mbarrier.arrive.shared.b64 state, [cells];
                {early * bool(hint)}
                bar.sync 0; @leader mbarrier.arrive.shared.b64 _, [cells];
                {wait("cells", token, how)} add.u32 d0, d0, 1;"""
        yield Form(f"mbarrier.{how}{' with a time hint' * bool(hint)}", ["b32"], [], code)


def remote_barriers() -> Iterator[Form]:
    tail = "shared::cluster.b64"
    for name, count, steps in [
        ("arrive", 2, [f"arrive.release.cluster.{tail} _, [remote]"] * 5),
        ("arrive with a count", 4, [f"arrive.release.cluster.{tail} _, [remote], 2"] * 5),
        ("generic arrive", 2, ["arrive.release.cluster.b64 _, [at]"] * 5),
        (
            "arrive_drop",
            3,
            [
                f"{verb}.release.cluster.{tail} _, [remote]"
                for verb in ["arrive_drop", *["arrive"] * 6]
            ],
        ),
        (
            "transactions",
            1,
            [
                f"expect_tx.relaxed.cluster.{tail} [remote], 16",
                f"arrive.expect_tx.release.cluster.{tail} _, [remote], 32",
                f"complete_tx.relaxed.cluster.{tail} [remote], 48",
            ]
            * 2,
        ),
    ]:
        # Rank 0 sends nothing, so the results show where the others' steps land.
        code = f"""{peer(4, True)} .reg .pred over, sender; setp.ne.u32 sender, rank, 0; mov.b32 d0, 0;
            cvt.u64.u32 at, remote; cvta.shared::cluster.u64 at, at;
            mbarrier.init.shared.b64 [cell], {count}; fence.mbarrier_init.release.cluster;"""
        for step in steps:
            code += f"""{CLUSTER_SYNC} @sender mbarrier.{step}; {CLUSTER_SYNC}
                mbarrier.test_wait.parity.acquire.cluster.shared.b64 over, [cell], 0;
                shl.b32 d0, d0, 1; @over or.b32 d0, d0, 1;"""
        yield clustered(f"remote mbarrier {name}", ["b32"], [], code, 4)
    code = f"""{LEADER} {peer(4)} .reg .b32 signal; mov.u32 signal, tile; mad.lo.u32 d0, rank, 1000, thread;
        mapa.shared::cluster.u32 signal, signal, other;
        @leader mbarrier.init.shared.b64 [tile], {THREADS};"""
    for phase in range(3):
        code += f"""{CLUSTER_SYNC} st.shared::cluster.b32 [remote], d0;
            mbarrier.arrive.release.cluster.{tail} _, [signal];
            {wait("tile", phase % 2, "try_wait.parity.acquire.cluster")} ld.shared.b32 d0, [cell];"""
    yield clustered("mbarrier ring", ["b32"], [], code, 4, tile_bytes=8)


def identities() -> Iterator[Form]:
    vectors = ["clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"]
    code = (
        ".reg .pred explicit; mov.pred explicit, %is_explicit_cluster; selp.b32 d6, 1, 0, explicit;"
    )
    code += "mov.u32 d4, %cluster_ctarank; mov.u32 d5, %cluster_nctarank;"
    for i, name in enumerate(vectors):
        code += f"mov.u32 d{i}, 0;"
        code += "".join(
            f"mov.u32 word, %{name}.{a}; mad.lo.u32 d{i}, d{i}, 256, word;" for a in "zyx"
        )
    for grid, cluster in [
        ((2, 2, 1), None),
        ((2, 1, 1), (1, 1, 1)),
        ((6, 1, 1), (3, 1, 1)),
        ((4, 6, 1), (2, 3, 1)),
        ((2, 2, 4), (2, 2, 2)),
    ]:
        name = f"cluster registers of {cluster} in {grid}"
        yield Form(name, ["u32"] * 7, [], code, grid=grid, cluster=cluster)
    for arrive, leave in [
        ("", ""),
        (".aligned", ".aligned"),
        (".release", ".acquire"),
        (".relaxed", ""),
    ]:
        code = f"{peer(4)} mad.lo.u32 d0, rank, 1000, thread;"
        sync = "fence.acq_rel.cluster;" * (arrive == ".relaxed")
        sync += f"barrier.cluster.arrive{arrive}; add.u32 d0, d0, 1; barrier.cluster.wait{leave};"
        code += f"st.shared.b32 [cell], d0; {sync} ld.shared::cluster.b32 d0, [remote]; {sync}" * 2
        yield clustered(f"barrier.cluster.arrive{arrive} wait{leave}", ["b32"], [], code, 4)


def addresses() -> Iterator[Form]:
    start = f"""{MARK_CELLS} {peer(4, True)} .reg .b64 wide, own, far;
        cvt.u64.u32 wide, cell; cvta.shared.u64 own, wide;"""
    window = "ld.shared::cluster.b32 d0, [{0}]; getctarank.shared::cluster.{1} d1, {0};"
    generic = "ld.b32 d0, [far]; getctarank.u64 d1, far;"
    for name, code in {
        "mapa u32": window.format("remote", "u32"),
        "mapa u64": "mapa.shared::cluster.u64 far, wide, other;" + window.format("far", "u64"),
        "mapa generic": f"mapa.u64 far, own, other; {generic}",
        "mapa of a variable": "mapa.shared::cluster.u32 remote, cells+8, 2;"
        + window.format("remote", "u32"),
        "mapa twice": "mapa.shared::cluster.u32 remote, remote, 3;"
        + window.format("remote", "u32"),
        "own address in the cluster's window": window.format("cell", "u32"),
        "own generic address": f"mov.b64 far, own; {generic}",
        "cvta.shared::cluster": f"cvt.u64.u32 far, remote; cvta.shared::cluster.u64 far, far; {generic}",
        "cvta.to.shared::cluster": "mapa.u64 far, own, other; cvta.to.shared::cluster.u64 far, far;"
        + window.format("far", "u64"),
    }.items():
        yield clustered(name, ["b32"] * 2, [], start + code, 4)
    spaces = ["shared", "shared::cta", "shared::cluster", "global"]
    for name, pointer in [("own", "own"), ("mapped", "far"), ("global", "scratch")]:
        code = "".join(f"isspacep.{space} d{i}, {pointer};" for i, space in enumerate(spaces))
        code = f"{start} mapa.u64 far, own, other; {code}"
        yield clustered(f"isspacep of {name} pointers", ["pred"] * 4, [], code, 4)
    code = (
        f"{start} mapa.u64 far, own, other; setp.eq.u64 d0, far, own; setp.eq.u32 d1, remote, cell;"
    )
    yield clustered("mapa to the block itself changes nothing", ["pred"] * 2, [], code, 4)


def remote_accesses() -> Iterator[Form]:
    for kind, scattered in product(["u8", "b16", "b32", "b64", "v2.b32"], [False, True]):
        value = {"b64": "both", "v2.b32": "{word, rank}"}.get(kind, "word")
        loaded = {"b64": "d0", "v2.b32": "{word, other}"}.get(kind, "word")
        code = f"""{peer(4, scattered)} .reg .b64 both; st.shared.b64 [cell], 0; {CLUSTER_SYNC}
            mad.lo.u32 word, rank, 0x10101, thread; mov.b64 both, {{word, rank}};
            st.shared::cluster.{kind} [remote], {value}; {CLUSTER_SYNC} ld.shared.b64 d1, [cell];
            mov.u32 other, 0; ld.shared::cluster.{kind} {loaded}, [remote];
            {"mov.b64 d0, {word, other};" * (kind != "b64")}"""
        yield clustered(
            f"remote st and ld.{kind}{' by lane' * scattered}", ["b64"] * 2, [], code, 4
        )
    updates = [*WORD_UPDATES, *product(["min", "max"], WORDS[2:]), ("xor", "b64")]
    # The driver's compiler turns a remote addition of f16x2 or bf16x2 into one of integers.
    updates += [*product(["add"], ["f32", "f64"]), *product(["add.noftz"], ["f16", "bf16"])]
    swaps = list(product(["exch", "cas"], ["b32", "b64"]))
    for opcode, (update, kind) in [
        *product(["atom"], updates + swaps),
        *product(["red"], updates[::3]),
    ]:
        name, atom = f"{opcode}.relaxed.cluster.shared::cluster.{update}.{kind}", opcode == "atom"
        code = f"""{peer(2, atom)} {marked(kind)} {CLUSTER_SYNC}
            {name} {"d1, " * atom}[remote], {"s1, s2" if update == "cas" else "s1"};
            {CLUSTER_SYNC} ld.shared.b{width(kind)} d0, [cell];"""
        yield clustered(name, [kind] * (1 + atom), [kind] * 3, code)
    code = f"""{MARK_CELLS} cvta.shared.u64 at, cells; and.b32 word, thread, 3; mapa.u64 at, at, word;
        atom.add.u32 word, [at], thread; {CLUSTER_SYNC} ld.shared.b32 d0, [cell];"""
    yield clustered("contended generic atom in a cluster", ["b32"], [], code, 4)


def signalled(size: int, code: str, scattered: bool = False) -> str:
    """Runs code that sends `size` bytes from each thread, and waits for those sent here."""
    return f"""{LEADER} {peer(2, scattered)} .reg .b32 signal; mov.u32 signal, tile;
        mapa.shared::cluster.u32 signal, signal, other; @leader mbarrier.init.shared.b64 [tile], 1;
        @leader mbarrier.arrive.expect_tx.shared.b64 _, [tile], {size * THREADS};
        {CLUSTER_SYNC} {code} {wait("tile", 0, "try_wait.parity.acquire.cluster")}"""


def asynchronous() -> Iterator[Form]:
    for kind, length in [("b32", 1), ("b64", 1), ("f32", 2), ("u32", 4), ("b64", 2)]:
        bits, shape = width(kind), f".v{length}" * (length > 1)
        name = f"st.async.weak.shared::cluster.{COMPLETE}{shape}.{kind}"
        values, results = (vector(v, 0, length) if shape else f"{v}0" for v in "vd")
        code = f".reg .b{bits} v<4>; mad.lo.u32 word, rank, 1000, thread;"
        for i in range(length):
            code += f"add.u32 word, word, 10000; cvt.u{bits}.u32 v{i}, word;"
        code += f"mad.lo.u32 remote, thread, 16, signal; {name} [remote+16], {values}, [signal];"
        code = f"""{signalled(length * bits // 8, code, length == 2)} mov.u32 word, tile;
            mad.lo.u32 word, thread, 16, word; ld.shared{shape}.b{bits} {results}, [word+16];"""
        yield clustered(name, [f"b{bits}"] * length, [], code, tile_bytes=16 * THREADS + 16)
    for update, kind in WORD_UPDATES:
        name = f"red.async.relaxed.cluster.shared::cluster.{COMPLETE}.{update}.{kind}"
        code = marked(kind) + signalled(width(kind) // 8, f"{name} [remote], s1, [signal];")
        code += f"ld.shared.b{width(kind)} d0, [cell];"
        yield clustered(name, [kind], [kind] * 2, code, tile_bytes=8)


def cluster_forms() -> Iterator[Form]:
    for family in [
        local_barriers,
        remote_barriers,
        identities,
        addresses,
        remote_accesses,
        asynchronous,
    ]:
        yield from family()
