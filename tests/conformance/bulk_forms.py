"""The bulk copies and reductions of the conformance suite."""

from collections.abc import Iterator
from itertools import product

from cluster_forms import WORD_UPDATES, marked, peer
from forms import Form
from operands import THREADS, width
from snippets import (
    CLUSTER_SYNC,
    COMPLETE,
    GLOBAL_MARK,
    LEADER,
    SHARED_MARK,
    clustered,
    count_up,
    read_back,
    wait,
)

SIZE = 2048
WORDS = ["b32"] * (SIZE // 4 // THREADS)
POLICY = ".reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;"
DRAIN = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
GLOBAL_UPDATES = [
    *WORD_UPDATES,
    *product(["min", "max"], ["u64", "s64", "f16", "bf16"]),
    *product(["and", "or", "xor"], ["b64"]),
    *product(["add"], ["f16", "bf16", "f32", "f64"]),
]


def prepare(size: int, source: int, cluster: bool = False) -> str:
    """Numbers the words of the tile and of `source` bytes of scratch, and makes a barrier."""
    first, numbering = f"mov.u32 first, {SHARED_MARK};", count_up("global", source, GLOBAL_MARK)
    if cluster:
        first += "mad.lo.u32 first, rank, 0x10000, first;"
        numbering = f"{{ .reg .pred p; setp.ne.u32 p, rank, 0; @p bra PAST; {numbering} PAST: }}"
    return f"""{LEADER} .reg .b32 first; {first} {count_up("shared", size, "first")} {numbering}
        @leader mbarrier.init.shared.b64 [cells], 1; fence.proxy.async;
        {CLUSTER_SYNC if cluster else "bar.sync 0;"}"""


def expect(size: object) -> str:
    return f"@leader mbarrier.arrive.expect_tx.shared.b64 _, [cells], {size};"


def receive(mask: int, size: int) -> str:
    """Waits for `size` bytes in the blocks that the mask names."""
    return f"""shr.u32 word, {mask}, rank; and.b32 word, word, 1; mul.lo.u32 word, word, {size};
        {expect("word")} {wait("cells")} {CLUSTER_SYNC}"""


def loads() -> Iterator[Form]:
    start, end = prepare(SIZE, SIZE), f"{wait('cells')} {read_back('shared', len(WORDS))}"
    for space, hint, size in [
        ("cluster", "", 16),
        ("cta", "", 1040),
        ("cluster", ".L2::cache_hint", 1984),
    ]:
        name = f"cp.async.bulk.shared::{space}.global.{COMPLETE}{hint}"
        code = f"""{start} {POLICY} {expect(size)}
            @leader {name} [tile+48], [scratch+16], {size}, [cells]{", policy" * bool(hint)}; {end}"""
        yield Form(name, WORDS, [], code, tile_bytes=SIZE)
    load = f"cp.async.bulk.shared::cluster.global.{COMPLETE}"
    code = f"""{start} {expect(32 * 16 + 32 * 32)} .reg .pred some; .reg .b32 to, size;
        setp.lt.u32 some, thread, 64; mov.u32 to, tile; mad.lo.u32 to, thread, 32, to;
        xor.b32 word, thread, 21; mad.wide.u32 at, word, 32, scratch;
        and.b32 size, thread, 1; mad.lo.u32 size, size, 16, 16; @some {load} [to], [at], size, [cells]; {end}"""
    yield Form("cp.async.bulk from many lanes", WORDS, [], code, tile_bytes=SIZE)
    for hint in ["", ".L2::cache_hint"]:
        name = f"cp.async.bulk.prefetch.L2.global{hint}"
        code = f"{POLICY} {name} [table0], 512{', policy' * bool(hint)}; mov.b32 d0, s0;"
        yield Form(name, ["b32"], ["b32"], code)

    start = prepare(SIZE, SIZE, True)
    for mask in [0b1111, 0b1010, 0b0100]:
        code = f"""{start} .reg .pred sender; setp.eq.and.u32 sender, rank, 1, leader;
            @sender {load}.multicast::cluster [tile+32], [scratch+64], 1200, [cells], {mask};
            {receive(mask, 1200)} {read_back("shared", len(WORDS))}"""
        yield clustered(f"cp.async.bulk multicast {mask:#06b}", WORDS, [], code, 4, tile_bytes=SIZE)
    aim = f"""{start} {peer(4)} .reg .b32 to, signal; {expect(800)}
        mapa.shared::cluster.u32 to, tile, other; mapa.shared::cluster.u32 signal, cells, other;
        mad.wide.u32 at, rank, 64, scratch;"""
    for source, place in [("global", "at"), ("shared::cta", "tile+16")]:
        name = f"cp.async.bulk.shared::cluster.{source}.{COMPLETE}"
        code = f"{aim} @leader {name} [to+1040], [{place}], 800, [signal]; {end}"
        yield clustered(f"{name} to another block", WORDS, [], code, 4, tile_bytes=SIZE)


def stores() -> Iterator[Form]:
    store = "cp.async.bulk.global.shared::cta.bulk_group"
    commit = "cp.async.bulk.commit_group;"
    for name, code in {
        store: f"{store} [scratch+32], [tile+16], 1504; {DRAIN}",
        f"{store}.L2::cache_hint": f"{POLICY} {store}.L2::cache_hint [scratch], [tile], 16, policy; {DRAIN}",
        "cp.async.bulk.wait_group.read": f"""{store} [scratch], [tile], 512; {commit}
            cp.async.bulk.wait_group.read 0; st.shared.b32 [tile+4], 5; fence.proxy.async;
            {store} [scratch+1024], [tile], 512; {DRAIN}""",
        "cp.async.bulk.wait_group 2": f"""{store} [scratch], [tile+512], 256; {commit} {commit}
            {store} [scratch+512], [tile], 256; {commit} cp.async.bulk.wait_group 2;
            ld.volatile.global.b32 word, [scratch+8]; st.global.b32 [scratch+2000], word; {DRAIN}""",
    }.items():
        code = f"""{prepare(SIZE, SIZE)} @!leader bra DONE; {code}
            DONE: bar.sync 0; {read_back("global", len(WORDS))}"""
        yield Form(name, WORDS, [], code, tile_bytes=SIZE)


def reduction(name: str, kind: str, code: str, setup: str = "") -> Form:
    """The leader's code combines each thread's s1, in the tile, with its s0, in scratch."""
    bits = width(kind)
    code = f"""{LEADER} mad.wide.u32 at, thread, {bits // 8}, scratch; st.global.b{bits} [at], s0;
        mov.u32 word, tile; mad.lo.u32 word, thread, {bits // 8}, word; st.shared.b{bits} [word], s1;
        {setup} fence.proxy.async; bar.sync 0; @!leader bra DONE; {code} {DRAIN} DONE: bar.sync 0;
        mad.wide.u32 at, thread, {bits // 8}, scratch; ld.volatile.global.b{bits} d0, [at];"""
    return Form(name, [kind], [kind] * 2, code, tile_bytes=SIZE)


def reductions() -> Iterator[Form]:
    for update, kind in GLOBAL_UPDATES:
        exact = ".noftz" * (update == "add" and kind.endswith("f16"))
        name = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{update}{exact}.{kind}"
        yield reduction(name, kind, f"{name} [scratch], [tile], {THREADS * width(kind) // 8};")
    for update, kind in WORD_UPDATES:
        name = f"cp.reduce.async.bulk.shared::cluster.shared::cta.{COMPLETE}.{update}.{kind}"
        bits = width(kind)
        size = THREADS * bits // 8
        code = f"""{LEADER} mov.u32 cell, tile; mad.lo.u32 cell, thread, {bits // 8}, cell;
            {marked(kind)} st.shared.b{bits} [cell+{SIZE}], s1; {peer(2)}
            .reg .b32 signal; mapa.shared::cluster.u32 signal, cells, other;
            @leader mbarrier.init.shared.b64 [cells], 1; fence.proxy.async; {CLUSTER_SYNC} {expect(size)}
            @leader {name} [remote], [tile+{SIZE}], {size}, [signal];
            {wait("cells")} ld.shared.b{bits} d0, [cell];"""
        yield clustered(name, [kind], [kind] * 2, code, tile_bytes=2 * SIZE)


def bulk_forms() -> Iterator[Form]:
    for family in [loads, stores, reductions]:
        yield from family()
