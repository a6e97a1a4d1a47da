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

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import print_launch, print_summaries
from profilers import Row
from record_suite import HARDWARE, ROOT, build, read_rows, run_checked, write_rows

COMPARED = ["cycles", "warp_instructions", "registers", "dram_read_bytes"]
CARDS = sorted(path.parent.name for path in HARDWARE.glob("*/suite.csv"))


def gpu_option(card: str) -> str:
    """A card's folder holds its profile, unless that is built in."""
    own = HARDWARE / card / "profile.yaml"
    return f"--gpu={own if own.exists() else card}"


def simulate_program(rows: list[Row], warpsim: str, flags: list[str], ptx_only: bool) -> list[Row]:
    arch = rows[0]["arch"]
    executable = build(rows[0]["program"], arch.replace("sm_", "compute_") if ptx_only else arch)
    kernels = rf"\b({'|'.join(row['kernel'] for row in rows)})\b"
    flags = [*flags, "--threads=1", f"--kernel={kernels}"]
    flags += [] if rows[0].get("caches") == "warm" else ["--flush-caches"]
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        run_checked(warpsim, "run", executable, *flags, "--json", results.name)
        timed = json.loads(Path(results.name).read_text())["kernels"]
    launches = {entry["launch"]: entry for entry in timed}
    joined = []
    for row in rows:
        launch = launches.get(int(row["launch"]))
        if launch is None or row["kernel"] not in launch["name"]:
            sys.exit(f"launch {row['launch']} of {row['program']} is no longer {row['kernel']}")
        figures = {
            "cycles": launch["cycles"],
            # Nsight Compute reports no fewer than 16.
            "registers": max(launch["registers_per_thread"], min(int(row["registers"]), 16)),
            "occupancy_percent": round(100 * launch["occupancy"]["achieved"], 2),
        } | launch["counters"]
        joined.append(row | {f"sim_{name}": str(value) for name, value in figures.items()})
    return joined


def simulate(
    rows: list[Row], warpsim: str, flags: list[str], ptx_only: bool = False
) -> Iterator[Row]:
    """Adds warpsim's figures to a card's rows, under names with `sim_`."""
    programs: dict[str, list[Row]] = {}
    for row in rows:
        programs.setdefault(row["program"], []).append(row)
    with ThreadPoolExecutor(2) as pool:
        for joined in pool.map(
            lambda launches: simulate_program(launches, warpsim, flags, ptx_only), programs.values()
        ):
            yield from joined


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", choices=CARDS, default="h100")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--kernels", choices=["calibration", "test", "all"], default="calibration")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM", help="simulate only these programs")
    parser.add_argument("--ptx-only", action="store_true", help="make warpsim estimate registers")
    parser.add_argument("--csv", type=Path, help="save the card's and warpsim's figures here")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()

    measured = read_rows(HARDWARE / options.gpu / "suite.csv")
    if unknown := set(options.only or []) - {row["program"] for row in measured}:
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    sets = ["calibration", "test"] if options.kernels == "all" else [options.kernels]
    chosen = [
        row
        for row in measured
        if row["set"] in sets and (not options.only or row["program"] in options.only)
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
