#!/usr/bin/env python3
"""Repeats the draw of published kernels, and checks that published/manifest.csv holds exactly them.

Eligibility depends on the published figures alone, and its caps bound the time to simulate. A drawn
kernel that cannot be rebuilt is listed in published/skipped.csv, and the next takes its place.
"""

import argparse
import hashlib
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import Row
from record_suite import HARDWARE, ROOT, read_rows

SEED = 20270102
STRATUM_LIMITS = 20_000, 200_000
# How many short, middling and long kernels to draw. Where fewer are eligible, all are taken.
QUOTAS = {
    ("p100", "hkbu"): (20, 20, 20),
    ("v100", "hkbu"): (20, 20, 20),
    ("v100", "accelwattch"): (20, 20, 20),
    ("v100", "rajaperf"): (1, 6, 2),
    ("a100", "flopbench"): (20, 27, 17),
    ("h100", "flopbench"): (4, 11, 5),
}
KERNELS_PER_PROGRAM = {"hkbu": 1, "accelwattch": 2, "rajaperf": 1, "flopbench": 3}

# The card's name and its core clock in MHz. FLOPBench does not record its clocks, but the H100's
# arithmetic-bound kernels fit the base clock, to which Nsight Compute locks a card by default.
FLOPBENCH_CARDS = {"a100": ("A100-SXM4-40GB", 1095), "h100": ("H100 80GB HBM3", 1590)}
HKBU_CARDS = {"p100": ("P100", 1328), "v100": ("V100", 1380)}
# Not recorded either; this is the boost clock.
RAJAPERF_MHZ = 1530

MAXIMUM_CYCLES = 500_000
FLOPBENCH_MAXIMUM_CYCLES = 400_000
MAXIMUM_BYTES = 200_000_000
MAXIMUM_WARPS = 500_000
# HKBU's kernels are all large. The P100 has no other source, so its cap admits twelve.
HKBU_MAXIMUM_INSTRUCTIONS = {"p100": 250_000_000, "v100": 110_000_000}
SECTOR_BYTES = 32


def candidate(program: str, entry: str, cycles: float, **others: object) -> Row:
    """`entry` tells a program's published rows apart: a kernel's symbol or name, or a size."""
    row = {"program": program, "entry": entry, "cycles": round(cycles)} | others
    return {name: str(value) for name, value in row.items()}


def size(extent: str) -> int:
    return math.prod(map(int, extent.split("x")))


def flopbench(reference: Path, gpu: str) -> Iterator[Row]:
    card, mhz = FLOPBENCH_CARDS[gpu]
    for row in read_rows(reference / "apps_flopbench_hecbench.csv"):
        cycles = float(row["value"]) * mhz / 1000
        names_a_file = re.search(r"/|\.[a-z]{2}", row["args"])
        if (
            row["card"] == card
            and not names_a_file
            and cycles <= FLOPBENCH_MAXIMUM_CYCLES
            and float(row["dram_bytes"]) <= MAXIMUM_BYTES
            and size(row["grid"]) * math.ceil(size(row["block"]) / 32) <= MAXIMUM_WARPS
        ):
            yield candidate(
                row["app"],
                row["kernel_symbol"],
                cycles,
                arguments=row["args"],
                grid=row["grid"],
                block=row["block"],
                dram_bytes=row["dram_bytes"],
            )


def hkbu(reference: Path, gpu: str) -> Iterator[Row]:
    card, mhz = HKBU_CARDS[gpu]
    for row in read_rows(reference / "apps_hkbu_dvfs.csv"):
        if (row["card"], row["core_mhz"]) != (card, str(mhz)):
            continue
        if int(row["inst_executed"]) <= HKBU_MAXIMUM_INSTRUCTIONS[gpu]:
            sectors = int(row["dram_read_transactions"]) + int(row["dram_write_transactions"])
            yield candidate(
                row["app"],
                row["kernel"],
                float(row["value"]) * mhz * 1000,
                arguments=row["args"],
                grid=row["grid"],
                block=row["block"],
                warp_instructions=row["inst_executed"],
                dram_bytes=sectors * SECTOR_BYTES,
            )


def accelwattch(reference: Path, _gpu: str) -> Iterator[Row]:
    for row in read_rows(reference / "apps_accelwattch_gv100.csv"):
        if float(row["value"]) <= MAXIMUM_CYCLES:
            sectors = int(row["dram_reads"]) + int(row["dram_writes"])
            yield candidate(
                row["app"],
                row["kernel"],
                float(row["value"]),
                arguments=row["args"],
                dram_bytes=sectors * SECTOR_BYTES,
            )


def rajaperf(reference: Path, _gpu: str) -> Iterator[Row]:
    for row in read_rows(reference / "apps_rajaperf_v100.csv"):
        cycles = float(row["value"]) * RAJAPERF_MHZ
        if (
            (row["block"], row["launches_per_rep"]) == ("256", "1")
            and cycles <= MAXIMUM_CYCLES
            and int(row["bytes_per_rep"]) <= MAXIMUM_BYTES
        ):
            yield candidate(row["kernel"], row["size_arg"], cycles)


SOURCES = {"flopbench": flopbench, "hkbu": hkbu, "accelwattch": accelwattch, "rajaperf": rajaperf}


def key(row: Row) -> tuple[str, ...]:
    return row["gpu"], row["source"], row["program"], row["entry"]


def lot(row: Row) -> bytes:
    return hashlib.sha256(f"{SEED} {row['program']} {row['entry']}".encode()).digest()


def draw(reference: Path, skipped: list[Row]) -> list[Row]:
    """Fills each stratum's quota in the order of the kernels' lots."""
    unusable = {key(row) for row in skipped}
    drawn = []
    for (gpu, source), quotas in QUOTAS.items():
        wanted = list(quotas)
        taken: Counter[str] = Counter()
        for figures in sorted(SOURCES[source](reference, gpu), key=lot):
            row = {"gpu": gpu, "source": source} | figures
            stratum = sum(int(row["cycles"]) > limit for limit in STRATUM_LIMITS)
            has_room = wanted[stratum] and taken[row["program"]] < KERNELS_PER_PROGRAM[source]
            if has_room and key(row) not in unusable:
                wanted[stratum] -= 1
                taken[row["program"]] += 1
                drawn.append(row)
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reference",
        type=Path,
        default=ROOT.parent / "shared/reference",
        help="the folder of the published apps_*.csv",
    )
    options = parser.parse_args()
    if not options.reference.is_dir():
        parser.error(f"no such folder: {options.reference}")

    skipped = read_rows(HARDWARE / "published/skipped.csv")
    drawn = {(*key(row), row["cycles"]) for row in draw(options.reference, skipped)}
    listed = {(*key(row), row["cycles"]) for row in read_rows(HARDWARE / "published/manifest.csv")}
    for title, rows in [("not in the manifest", drawn - listed), ("not drawn", listed - drawn)]:
        for row in sorted(rows):
            print(f"{title}: {' '.join(row)}")
    if drawn != listed:
        sys.exit(1)
    print(f"The manifest holds the {len(drawn)} kernels drawn; {len(skipped)} were skipped.")


if __name__ == "__main__":
    main()
