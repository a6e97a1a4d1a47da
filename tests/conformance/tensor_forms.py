"""The tensor copies of the conformance suite, with maps that the kernels build."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bulk_forms import DRAIN, GLOBAL_UPDATES, POLICY, expect, prepare, receive, reduction
from forms import Form
from snippets import COMPLETE, clustered, read_back, wait

# In the order of tensormap.replace's numbers, with their bytes.
TYPES = {"u8": 1, "u16": 2, "u32": 4, "s32": 4, "u64": 8, "s64": 8, "f16": 2, "f32": 4}
TYPES |= {"f32.ftz": 4, "f64": 8, "bf16": 2, "tf32": 4, "tf32.ftz": 4}
SWIZZLES = [0, 32, 64, 128]
TILE = 3072
TENSOR = 8192  # Each block's map follows the tensor in scratch.
WORDS = ["b32"] * (TILE // 1024)
Numbers = tuple[int, ...]


@dataclass(frozen=True)
class Map:
    kind: str
    sizes: Numbers
    box: Numbers
    swizzle: int = 0
    steps: Numbers = (1, 1, 1, 1, 1)
    nan: bool = False

    def strides(self) -> list[int]:
        """Rows are padded to a multiple of 16 bytes."""
        row = -(-self.sizes[0] * TYPES[self.kind] // 16) * 16
        return [row * math.prod(self.sizes[1:i]) for i in range(1, len(self.sizes) + 1)]

    def box_bytes(self) -> int:
        counts = (-(-size // step) for size, step in zip(self.box, self.steps, strict=False))
        return TYPES[self.kind] * math.prod(counts)

    def build(self, tensor: str = "scratch", late: str = "") -> str:
        """The first warp makes the map at `map`; `late` changes it there, in global memory."""
        fields = [f"global_address.@.b64 [draft], {tensor}"]
        fields += [f"rank.@.b32 [draft], {len(self.sizes) - 1}"]
        for name, bits, values in [
            ("box_dim", 32, self.box),
            ("global_dim", 32, self.sizes),
            ("global_stride", 64, self.strides()[:-1]),
            ("element_stride", 32, self.steps[: len(self.sizes)]),
        ]:
            fields += [f"{name}.@.b{bits} [draft], {i}, {v}" for i, v in enumerate(values)]
        for name, value in [
            ("elemtype", list(TYPES).index(self.kind)),
            ("interleave_layout", 0),
            ("swizzle_mode", SWIZZLES.index(self.swizzle)),
            ("fill_mode", int(self.nan)),
        ]:
            fields.append(f"{name}.@.b32 [draft], {value}")
        code = "".join(f"@leader tensormap.replace.tile.{field};" for field in fields)
        code = code.replace(".@.", ".shared::cta.b1024.")
        return f""".shared .align 128 .b8 draft[128]; .reg .b64 map; .reg .pred rest;
            mov.u32 word, %ctaid.x; mad.wide.u32 map, word, 128, scratch; add.u64 map, map, {TENSOR};
            setp.ge.u32 rest, thread, 32; @rest bra BUILT;
            mov.u32 word, draft; mad.lo.u32 word, thread, 4, word; st.shared.b32 [word], 0;
            bar.warp.sync -1; {code} bar.warp.sync -1;
            tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
                [map], [draft], 128;
            {late} fence.proxy.tensormap::generic.acquire.gpu [map], 128; BUILT: bar.sync 0;"""

    def operand(self, corner: Numbers) -> str:
        return f"[map, {{{', '.join(map(str, corner))}}}]"

    def title(self, corner: Numbers) -> str:
        text = f"{self.kind} {self.sizes} box {self.box} at {corner}"
        text += f" swizzle {self.swizzle}" * bool(self.swizzle) + " NaN fill" * self.nan
        return text + f" steps {self.steps}" * (max(self.steps) > 1)


def load_opcode(tensor: Map, space: str = "cluster") -> str:
    return f"cp.async.bulk.tensor.{len(tensor.sizes)}d.shared::{space}.global.tile.{COMPLETE}"


def loading(tensor: Map, setup: str, copy: str, name: str, sources: tuple[str, ...] = ()) -> Form:
    code = f"""{prepare(TILE, TENSOR)} {setup} {expect(tensor.box_bytes())} @leader {copy};
        {wait("cells")} {read_back("shared", len(WORDS))}"""
    return Form(f"tensor load {name}", WORDS, list(sources), code, tile_bytes=TILE)


def load(tensor: Map, corner: Numbers, offset: int = 0, values: str = "") -> Form:
    """The tensor holds its words' numbers, or else a table of `values`."""
    assert tensor.strides()[-1] <= TENSOR
    copy = f"{load_opcode(tensor)} [tile+{offset}], {tensor.operand(corner)}, [cells]"
    name = f"{tensor.title(corner)} to {offset}" + f" of {values} values" * bool(values)
    setup = tensor.build("table0" if values else "scratch")
    return loading(tensor, setup, copy, name, (values,) if values else ())


def store(tensor: Map, corner: Numbers, offset: int = 0, update: str = "") -> Form:
    assert tensor.strides()[-1] <= TILE
    opcode = f"cp{'.reduce' * bool(update)}.async.bulk.tensor.{len(corner)}d.global.shared::cta"
    code = f"""{prepare(TILE, TILE)} {tensor.build()} @!leader bra DONE;
        {opcode}{update}.tile.bulk_group {tensor.operand(corner)}, [tile+{offset}]; {DRAIN}
        DONE: bar.sync 0; {read_back("global", len(WORDS))}"""
    name = f"tensor store{update} {tensor.title(corner)} from {offset}"
    return Form(name, WORDS, [], code, tile_bytes=TILE)


# Each with a corner inside, one from which the box overhangs, and one before the tensor.
SHAPES: list[tuple[Map, list[Numbers]]] = [
    (Map("u32", (150,), (64,)), [(8,), (120,), (-12,)]),
    (Map("u32", (30, 20), (12, 7)), [(4, 3), (24, 16), (-4, -2)]),
    (Map("u16", (21, 7, 6), (16, 3, 4)), [(0, 1, 2), (8, 5, 4), (-8, -1, -2)]),
    (Map("u8", (37, 4, 3, 5), (32, 2, 2, 3)), [(0, 1, 1, 2), (16, 3, 2, 3), (-16, -1, 0, -1)]),
    (
        Map("u64", (5, 3, 3, 2, 3), (4, 2, 2, 2, 2)),
        [(0, 1, 1, 0, 1), (2, 2, 2, 1, 2), (-2, 0, -1, -1, -1)],
    ),
]
PLANE = Map("u32", (36, 20), (8, 12))


def geometry() -> Iterator[Form]:
    for tensor, corners in SHAPES:
        yield from (load(tensor, corner) for corner in corners)
        yield from (store(tensor, corner) for corner in corners[:2])
        yield from [store(tensor, corners[1], update=".add")] * (tensor.kind in ("u32", "u64"))
    yield from (load(PLANE, (400, 300)), store(PLANE, (400, 300)))
    yield load(replace(PLANE, box=(48, 3)), (-4, 18))
    for swizzle in SWIZZLES[1:]:
        full = replace(PLANE, box=(swizzle // 4, 12), swizzle=swizzle)
        narrow = replace(full, box=(swizzle // 8, 12))
        for tensor, offset in [(full, 0), (full, 384), (narrow, 0)]:
            yield from (load(tensor, (4, 2), offset), store(tensor, (4, 2), offset))
        yield load(full, (32, -3))
    yield load(replace(PLANE, box=(12, 12), swizzle=128), (4, 2))
    yield load(replace(PLANE, box=(4, 12), swizzle=128), (4, 2), 128)
    yield load(Map("u16", (40, 7, 6), (32, 3, 5), 64), (8, 1, 0))
    yield load(Map("u32", (150,), (32,), 128), (8,), 256)
    for tensor, corner in [
        (replace(PLANE, steps=(1, 2)), (4, 1)),
        (replace(PLANE, steps=(1, 5)), (4, 12)),
        (replace(PLANE, steps=(1, 3), swizzle=32), (4, 0)),
        (Map("u32", (8, 9, 10), (8, 5, 8), steps=(1, 2, 3)), (0, 1, 2)),
    ]:
        yield from (load(tensor, corner), store(tensor, corner))
    yield load(replace(PLANE, steps=(1, 3)), (4, -4))
    yield store(replace(PLANE, steps=(2, 1)), (4, 1))


def elements() -> Iterator[Form]:
    for kind, size in TYPES.items():
        tensor = Map(kind, (64 // size - 1, 6), (64 // size, 4), nan="f" in kind)
        yield load(tensor, (16 // size, 3))
    for kind in ["f32", "f32.ftz", "tf32", "tf32.ftz"]:
        tensor = Map(kind, (16, 16), (16, 16))
        yield from (load(tensor, (0, 0), values=values) for values in ["f32", "b32"])
        copy = "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [map, {0, 0}], [tile];"
        yield reduction(f"tensor store of {kind} values", "f32", copy, tensor.build())
    ties = Map("tf32", (16, 16), (16, 16))
    setup = f"""mad.wide.u32 at, thread, 4, scratch; mad.lo.u32 word, thread, 0x800, 0x3FFC0000;
        st.global.b32 [at], word; fence.proxy.async; {ties.build()}"""
    yield loading(
        ties, setup, f"{load_opcode(ties)} [tile], [map, {{0, 0}}], [cells]", "of tf32 ties"
    )
    for update, kind in [*GLOBAL_UPDATES, ("add", "f32.ftz"), ("add", "tf32"), ("add", "tf32.ftz")]:
        tensor = Map(kind.replace("b32", "u32").replace("b64", "u64"), (16, 16), (16, 16))
        opcode = f"cp.reduce.async.bulk.tensor.2d.global.shared::cta.{update}.tile.bulk_group"
        values = "f32" if "f32" in kind else kind
        copy = f"{opcode} [map, {{0, 0}}], [tile];"
        yield reduction(f"tensor reduction {update} {kind}", values, copy, tensor.build())


def variants() -> Iterator[Form]:
    operands = f"[tile], {PLANE.operand((4, 2))}, [cells]"
    copy = f"{load_opcode(PLANE)} {operands}"
    yield loading(PLANE, PLANE.build(), f"{load_opcode(PLANE, 'cta')} {operands}", "to shared::cta")
    setup = f"""{PLANE.build()} {POLICY} @leader prefetch.tensormap [map];
        @leader cp.async.bulk.prefetch.tensor.2d.L2.global.tile {PLANE.operand((4, 2))};"""
    hinted = f"{load_opcode(PLANE)}.L2::cache_hint {operands}, policy"
    yield loading(PLANE, setup, hinted, "with prefetches and a hint")
    late = """add.u64 at, scratch, 160; mov.u32 word, 9;
        @leader tensormap.replace.tile.global_address.global.b1024.b64 [map], at;
        @leader tensormap.replace.tile.global_dim.b1024.b32 [map], 1, word;
        fence.proxy.tensormap::generic.release.gpu;"""
    yield loading(PLANE, PLANE.build(late=late), copy, "with a map changed in global memory")
    tensor = replace(PLANE, swizzle=32)
    for mask in [0b1111, 0b0101]:
        code = f"""{prepare(TILE, TENSOR, True)} {tensor.build()}
            .reg .pred sender; setp.eq.and.u32 sender, rank, 1, leader;
            @sender {load_opcode(tensor)}.multicast::cluster {operands}, {mask};
            {receive(mask, tensor.box_bytes())} {read_back("shared", 1)}"""
        yield clustered(f"tensor multicast {mask:#06b}", ["b32"], [], code, 4, tile_bytes=TILE)


def tensor_forms() -> Iterator[Form]:
    for family in [geometry, elements, variants]:
        yield from family()
