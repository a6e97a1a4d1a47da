#!/usr/bin/env python3
"""Simulates the validation suite, and compares it with what scripts/record_suite.py measured.

Calibrate on the calibration set alone. The test set is there only to be reported.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from record_suite import HARDWARE, ROOT, Row, build, read_rows, run_checked, write_rows

SHORT_CYCLES = 20_000
# Below this, instructions and constants are much of what a card reads.
MINIMUM_DRAM_BYTES = 1_000_000
COMPARED = {
    "cycles": "cycles",
    "warp_instructions": "instr",
    "registers": "regs",
    "dram_read_bytes": "DRAM rd",
}


def simulate(rows: list[Row], warpsim: str, flags: list[str]) -> list[Row]:
    """Times the given launches of one program, and adds the figures under names with `sim_`."""
    executable = build(rows[0]["program"], rows[0]["arch"])
    kernels = rf"\b({'|'.join(row['kernel'] for row in rows)})\b"
    with tempfile.TemporaryDirectory() as directory:
        results = Path(directory) / "results.json"
        options = [*flags, "--flush-caches", "--threads", "1", "--kernel", kernels]
        run_checked(warpsim, "run", executable, *options, "--json", results)
        launches = {entry["launch"]: entry for entry in json.loads(results.read_text())["kernels"]}
    joined = []
    for row in rows:
        launch = launches.get(int(row["launch"]))
        if launch is None or row["kernel"] not in launch["name"]:
            sys.exit(f"launch {row['launch']} of {row['program']} is no longer {row['kernel']}")
        figures = {
            "cycles": launch["cycles"],
            "registers": launch["registers_per_thread"],
            "registers_estimated": int(launch["registers_estimated"]),
            "occupancy_percent": round(100 * launch["occupancy"]["achieved"], 2),
        } | launch["counters"]
        joined.append(row | {f"sim_{name}": str(value) for name, value in figures.items()})
    return joined


def error(row: Row, figure: str) -> float | None:
    measured = float(row[figure])
    if figure == "dram_read_bytes" and measured < MINIMUM_DRAM_BYTES:
        return None
    return float(row[f"sim_{figure}"]) / measured - 1


def print_kernel(row: Row) -> None:
    errors = (error(row, figure) for figure in COMPARED)
    columns = "".join(f"{'-':>9}" if e is None else f"{e:>+9.1%}" for e in errors)
    name = f"{row['program']}/{row['kernel']}"
    print(f"{name:<38}{int(row['cycles']):>11,}{int(row['sim_cycles']):>11,}{columns}", flush=True)


def print_summary(title: str, rows: list[Row]) -> None:
    if not rows:
        return
    print(f"\n{title:<38}{'kernels':>9}{'mean':>9}{'90th':>9}{'worst':>9}")
    for figure in COMPARED:
        errors = sorted(abs(e) for row in rows if (e := error(row, figure)) is not None)
        if errors:
            summary = statistics.mean(errors), errors[math.ceil(0.9 * len(errors)) - 1], errors[-1]
            print(f"  {figure:<36}{len(errors):>9}" + "".join(f"{e:>9.1%}" for e in summary))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cards = sorted(path.parent.name for path in HARDWARE.glob("*/suite.csv"))
    parser.add_argument("--gpu", choices=cards, default="h100")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--kernels", choices=["calibration", "test", "all"], default="calibration")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM", help="simulate only these programs")
    parser.add_argument("--csv", type=Path, help="save the card's and warpsim's figures here")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    flags = [f"--gpu={options.gpu}", *(f"--set={setting}" for setting in options.set)]

    measured = read_rows(HARDWARE / options.gpu / "suite.csv")
    if unknown := set(options.only or []) - {row["program"] for row in measured}:
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    sets = ["calibration", "test"] if options.kernels == "all" else [options.kernels]
    programs: dict[str, list[Row]] = {}
    for row in measured:
        if row["set"] in sets and (not options.only or row["program"] in options.only):
            programs.setdefault(row["program"], []).append(row)
    if not programs:
        parser.error("no kernel is selected")

    print(
        f"{'kernel':<38}{'card':>11}{'warpsim':>11}"
        + "".join(f"{heading:>9}" for heading in COMPARED.values())
    )
    rows = []
    with ThreadPoolExecutor(2) as pool:
        for joined in pool.map(
            lambda launches: simulate(launches, options.warpsim, flags), programs.values()
        ):
            rows += joined
            for row in joined:
                print_kernel(row)
    print_summary("Absolute error, all launches", rows)
    print_summary(
        f"Under {SHORT_CYCLES:,} cycles", [row for row in rows if int(row["cycles"]) < SHORT_CYCLES]
    )
    if options.csv:
        write_rows(options.csv, rows)


if __name__ == "__main__":
    main()
