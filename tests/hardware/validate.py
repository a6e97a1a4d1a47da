#!/usr/bin/env python3
"""Simulates the validation suite, and compares it with what scripts/record_suite.py measured.

Calibrate on the calibration set alone. The test set is there only to be reported.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import print_launch, print_summaries
from profilers import Row
from record_suite import (
    HARDWARE,
    HOPPER_ARCH,
    HOPPER_SOURCES,
    ROOT,
    SOURCES,
    build,
    read_rows,
    run_checked,
    write_rows,
)

COMPARED = ["cycles", "warp_instructions", "registers", "dram_read_bytes"]
SAVED = ["program", "kernel", "set", *(side + name for name in COMPARED for side in ("", "sim_"))]
CARDS = sorted(path.parent.name for path in HARDWARE.glob("*/suite.csv"))


def gpu_option(card: str) -> str:
    """A card's folder holds its profile, unless that is built in."""
    own = HARDWARE / card / "profile.yaml"
    return f"--gpu={own if own.exists() else card}"


def beside(row: Row, launch: dict[str, Any]) -> Row:
    """A card's row, with the figures of a launch in warpsim's JSON under names with `sim_`."""
    figures = {
        "cycles": launch["cycles"],
        # Nsight Compute reports no fewer than 16.
        "registers": max(launch["registers_per_thread"], min(int(row["registers"]), 16)),
        "occupancy_percent": round(100 * launch["occupancy"]["achieved"], 2),
    } | launch["counters"]
    return row | {f"sim_{name}": str(value) for name, value in figures.items()}


def simulate_program(
    rows: list[Row], warpsim: str, flags: list[str], ptx_only: bool, sources: Path
) -> list[Row]:
    arch = rows[0]["arch"]
    hopper = arch == HOPPER_ARCH
    arch = arch.replace("sm_", "compute_") if ptx_only else arch
    executable = build(rows[0]["program"], arch, HOPPER_SOURCES if hopper else sources)
    names = [row["kernel"] for row in rows]
    kernels = rf"\b({'|'.join(names)})\b"
    # A Hopper program launches only the kernels that it is given.
    arguments = ["--", *names] if hopper else []
    flags = [*flags, "--threads=1", f"--kernel={kernels}"]
    flags += [] if rows[0].get("caches") == "warm" else ["--flush-caches"]
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        run_checked(warpsim, "run", executable, *flags, "--json", results.name, *arguments)
        timed = json.loads(Path(results.name).read_text())["kernels"]
    launches = {entry["launch"]: entry for entry in timed}
    joined = []
    for position, row in enumerate(rows, 1):
        launch = launches.get(position if hopper else int(row["launch"]))
        if launch is None or row["kernel"] not in launch["name"]:
            sys.exit(f"launch {row['launch']} of {row['program']} is no longer {row['kernel']}")
        joined.append(beside(row, launch))
    return joined


def simulate(
    rows: list[Row], warpsim: str, flags: list[str], ptx_only: bool = False, sources: Path = SOURCES
) -> Iterator[Row]:
    """Adds warpsim's figures to a card's rows, under names with `sim_`."""
    programs: dict[str, list[Row]] = {}
    for row in rows:
        programs.setdefault(row["program"], []).append(row)
    with ThreadPoolExecutor(2) as pool:
        for joined in pool.map(
            lambda launches: simulate_program(launches, warpsim, flags, ptx_only, sources),
            programs.values(),
        ):
            yield from joined


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", choices=CARDS, default="h100")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--kernels", choices=["calibration", "test", "all"], default="calibration")
    parser.add_argument("--hopper", action="store_true", help="suite/hopper, which is all test set")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="only these programs or kernels")
    parser.add_argument("--ptx-only", action="store_true", help="make warpsim estimate registers")
    parser.add_argument("--csv", type=Path, help="save the card's and warpsim's figures here")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()

    table = HARDWARE / options.gpu / ("hopper.csv" if options.hopper else "suite.csv")
    if not table.exists():
        parser.error(f"{options.gpu} has no {table.name}")
    measured = read_rows(table)
    only = set(options.only or [])
    if unknown := only - {row[column] for row in measured for column in ("program", "kernel")}:
        parser.error(f"no such program or kernel: {', '.join(sorted(unknown))}")
    every_set = options.hopper or options.kernels == "all"
    sets = ["calibration", "test"] if every_set else [options.kernels]
    chosen = [
        row
        for row in measured
        if row["set"] in sets and (not only or only & {row["program"], row["kernel"]})
    ]
    if not chosen:
        parser.error("no kernel is selected")

    print(f"Cycles on the card and in warpsim, and the errors of {', '.join(COMPARED)}")
    flags = [gpu_option(options.gpu), *(f"--set={setting}" for setting in options.set)]
    rows = []
    for row in simulate(chosen, options.warpsim, flags, options.ptx_only):
        rows.append(row)
        print_launch(f"{row['program']}/{row['kernel']}", row, COMPARED)
    print_summaries("Absolute error", rows, COMPARED)
    if options.csv:
        write_rows(options.csv, rows)


if __name__ == "__main__":
    main()
