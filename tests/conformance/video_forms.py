"""The video instructions of the conformance suite."""

from collections.abc import Iterator
from itertools import product

from forms import Form

SIGNS = ["u32.u32.u32", "s32.s32.s32", "s32.u32.s32", "u32.s32.u32"]
TESTS = ["eq", "ne", "lt", "le", "gt", "ge"]


def video(instruction: str, operands: str, second: str = "u32") -> Form:
    code = f"{instruction} {operands}"
    return Form(code, ["u32"], ["u32", second, "u32"], f"{code};")


def scalar() -> Iterator[Form]:
    tails = [
        ("", "d0, s0, s1"),
        (".sat", "d0, s0.h1, s1.b2"),
        (".add", "d0, s0.b3, s1.h0, s2"),
        (".min", "d0, s0.h0, s1.h1, s2"),
    ]
    for (suffix, operands), signs in product(tails, SIGNS):
        if suffix == ".min" and signs[0] == "u":
            continue  # Refused: the H100 and the manual disagree.
        for opcode in ["vadd", "vsub", "vabsdiff", "vmin", "vmax"]:
            yield video(f"{opcode}.{signs}{suffix}", operands)
    for opcode, mode, kind in product(["vshl", "vshr"], ["clamp", "wrap"], ["u32", "s32"]):
        yield video(f"{opcode}.{kind}.{kind}.u32.{mode}", "d0, s0, s1", "count")
        yield video(f"{opcode}.{kind}.{kind}.u32.{mode}.add", "d0, s0.h1, s1, s2", "count")
    for test, signs in product(TESTS, ["u32.u32", "s32.u32"]):
        yield video(f"vset.{signs}.{test}.add", "d0, s0.h1, s1.b0, s2")
    for signs in SIGNS[:3]:
        for suffix in ["", ".po", *([".sat", ".shr7", ".sat.shr15"] if "s" in signs else [])]:
            yield video(f"vmad.{signs}{suffix}", "d0, s0.h0, s1.h1, s2")
        for a, c in [("-", " "), (" ", "-")]:
            yield video(f"vmad.{signs}", f"d0, {a}s0.b1, s1.h1, {c}s2")


def packed() -> Iterator[Form]:
    for count, selected in [
        ("2", "d0.h1, s0.h03, s1.h21, s2"),
        ("4", "d0.b310, s0.b7140, s1.b2265, s2"),
    ]:
        tails = [
            *product(["", ".sat", ".add"], ["d0, s0, s1, s2"]),
            ("", selected),
            (".add", selected),
        ]
        for (suffix, operands), signs in product(tails, SIGNS):
            for opcode in ["vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax"]:
                yield video(f"{opcode}{count}.{signs}{suffix}", operands)
        for test, signs, suffix in product(TESTS, ["u32.u32", "s32.s32"], ["", ".add"]):
            yield video(f"vset{count}.{signs}.{test}{suffix}", "d0, s0, s1, s2")


def video_forms() -> Iterator[Form]:
    yield from scalar()
    yield from packed()
