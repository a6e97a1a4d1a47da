"""The operand values of the conformance suite: edge cases against each other, then random ones."""

import random
import struct
from functools import cache

THREADS = 256
EDGES = 14  # The first EDGES * EDGES threads pair every edge case with every other.

# Exponent and fraction bits.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
BYTE_FLOATS = {"e4m3": (4, 3), "e5m2": (5, 2)}
PAIRS = {"f16x2": "f16", "bf16x2": "bf16", "s16x2": "s16", "u16x2": "u16"}
# The ways to say which elements of a sparse matrix's chunk are kept.
CHUNKS = {
    "ordered": [4, 8, 9, 12, 13, 14],
    "unordered": [1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 13, 14],
    "paired": [4, 14],
}
COUNTS = [0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, 255, 260]


def width(kind: str) -> int:
    """The bits of the register that holds an operand of this kind."""
    if kind == "pred":
        return 1
    if kind.endswith("64"):
        return 64
    return 16 if kind.endswith(("16", "8", "m3x2", "m2x2")) and ":" not in kind else 32


def float_edges(exponent: int, fraction: int) -> list[int]:
    sign = 1 << (exponent + fraction)
    infinity = ((1 << exponent) - 1) << fraction
    one = ((1 << (exponent - 1)) - 1) << fraction
    half_bit = 1 << (fraction - 1)
    normal = 1 << fraction
    positive = [0, 1, normal, one, one + 1, one + normal + half_bit // 2, infinity - 1, infinity]
    negative = [0, normal - 1, one, one + half_bit, infinity]
    return [*positive, *(sign | value for value in negative), infinity | half_bit | 1]


def integer_edges(bits: int) -> list[int]:
    top = 1 << (bits - 1)
    middle = 1 << (bits // 2)
    values = [0, 1, 2, 3, 127, 128, 255, middle, top - 1, top, top + 1, -1, -2, -middle - 1]
    return [value % (1 << bits) for value in values]


def random_float(generator: random.Random, name: str, spread: int) -> int:
    exponent, fraction = (FLOATS | BYTE_FLOATS)[name]
    bias = (1 << (exponent - 1)) - 1
    spread = min(spread, bias)
    scale = bias - spread + generator.getrandbits(16) % (2 * spread + 1)
    return (generator.getrandbits(1) << exponent | scale) << fraction | generator.getrandbits(
        fraction
    )


def matrix_element(generator: random.Random, flavour: str, name: str) -> int:
    """Long sums hide most edge cases behind a NaN, so each flavour has few of them, or one sort."""
    exponent, fraction = (FLOATS | BYTE_FLOATS)[name]
    sign = 1 << (exponent + fraction)
    if flavour == "zero":
        return sign
    if flavour == "tiny":
        magnitude = generator.getrandbits(fraction + 1) if generator.getrandbits(2) else 0
        return generator.getrandbits(1) * sign | magnitude
    if flavour == "rare" and generator.getrandbits(5) == 0:
        edges = [*float_edges(exponent, fraction), sign - 1, sign - 2]
        return edges[generator.getrandbits(4)]
    return random_float(generator, name, 70 if flavour == "wide" else 4)


def matrix_word(generator: random.Random, flavour: str, name: str) -> int:
    if name in CHUNKS:
        chunks = CHUNKS[name]
        return sum(chunks[generator.getrandbits(16) % len(chunks)] << i for i in range(0, 32, 4))
    if name not in FLOATS | BYTE_FLOATS:
        return generator.getrandbits(32)
    bits = 1 + sum((FLOATS | BYTE_FLOATS)[name])
    return sum(matrix_element(generator, flavour, name) << i for i in range(0, 32, bits))


def value(kind: str, position: int, thread: int, generator: random.Random) -> int:
    """`kind` is a PTX type, "count", or "moderate:TYPE" for floats without edge cases.

    Any other "FLAVOUR:TYPE" is a word full of matrix elements.
    """
    if ":" in kind and not kind.startswith("moderate:"):
        flavour, name = kind.split(":")
        return matrix_word(generator, flavour, name)
    name = kind.removeprefix("moderate:")
    if name in PAIRS:
        element = kind.replace(name, PAIRS[name])
        low = value(element, position, thread, generator)
        return low | value(element, position, THREADS - 1 - thread, generator) << 16
    if name != kind:
        return random_float(generator, name, 4)
    row, column = divmod(thread, EDGES)
    edge = [row, column, row + 3 * column, 5 * row + column][position % 4] % EDGES
    if kind in FLOATS:
        if row < EDGES and (position > 0 or column % 2 == 0):
            return float_edges(*FLOATS[kind])[edge]
        return random_float(generator, kind, [3, 34, 2000][thread % 3])
    if kind == "count":
        return COUNTS[edge] if row < EDGES else generator.getrandbits(6)
    if kind == "pred":
        return generator.getrandbits(1)
    if row < EDGES and (position > 0 or column % 2 == 0):
        return integer_edges(width(kind))[edge]
    return generator.getrandbits(width(kind)) >> (generator.getrandbits(4) * (thread % 2))


@cache
def table(kind: str, position: int) -> list[int]:
    generator = random.Random(f"{kind} {position}")
    return [value(kind, position, thread, generator) for thread in range(THREADS)]


def as_float(bits: int, name: str) -> float:
    if name == "bf16":
        return as_float(bits << 16, "f32")
    code, size = {"f16": ("e", 2), "f32": ("f", 4), "f64": ("d", 8)}[name]
    return float(struct.unpack(code, (bits % (1 << 8 * size)).to_bytes(size, "little"))[0])
