#!/usr/bin/env python3
"""Simulates the kernels of published/manifest.csv, and compares them with their published cycles.

The programs are other people's, so build them yourself from the revisions that the manifest names,
with `-cudart shared`. Each is FOLDER/<gpu>/<source>/<program>, and runs in the folder that holds it.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import SHORT_CYCLES, Row, error, print_launch, short_launches, summarise
from record_suite import HARDWARE, ROOT, commit_of_checkout, read_rows, write_rows

MANIFEST = HARDWARE / "published/manifest.csv"
LONG_CYCLES = 200_000
COMPARED = {"cycles": "cycles", "warp_instructions": "instr", "dram_bytes": "DRAM"}

Launch = dict[str, Any]


def executable(row: Row, folder: Path) -> Path:
    return folder / row["gpu"] / row["source"] / row["program"]


def time_launch(row: Row, folder: Path, warpsim: Path, settings: list[str]) -> Launch:
    program = executable(row, folder)
    options = ["--gpu", row["gpu"], "--threads", "1"]
    options += ["--launches", row["launch"], "--stop-after", row["launch"]]
    options += shlex.split(row["settings"]) + [f"--set={setting}" for setting in settings]
    with tempfile.TemporaryDirectory() as directory:
        results = Path(directory) / "results.json"
        command = [str(warpsim), "run", str(program), *options, "--json", str(results)]
        command += ["--", *shlex.split(row["arguments"])]
        result = subprocess.run(
            command, cwd=program.parent, capture_output=True, text=True, errors="replace"
        )
        if result.returncode:
            sys.exit(f"{shlex.join(command)} failed:\n{result.stdout}{result.stderr}")
        launches: list[Launch] = json.loads(results.read_text())["kernels"]
    if not launches or not is_expected(row, launches[0]):
        sys.exit(
            f"launch {row['launch']} of {row['program']} is not {row['kernel']} "
            f"with grid {row['grid']} and block {row['block']}"
        )
    return launches[0]


def is_expected(row: Row, launch: Launch) -> bool:
    extents = ("x".join(map(str, launch[name])) == row[name] for name in ("grid", "block"))
    return row["kernel"] in launch["name"] and all(extents)


def simulate(row: Row, folder: Path, warpsim: Path, settings: list[str]) -> Row:
    """Returns the published figures, and warpsim's under names with `sim_`."""
    launch = time_launch(row, folder, warpsim, settings)
    figures = {
        "cycles": launch["cycles"],
        "warp_instructions": launch["warp_instructions"],
        "dram_bytes": launch["dram"]["read_bytes"] + launch["dram"]["write_bytes"],
        "registers": launch["registers_per_thread"],
        "occupancy_percent": round(100 * launch["occupancy"]["achieved"], 2),
        "bottleneck": launch["bottleneck"],
    }
    kept = "gpu", "source", "program", "kernel", "launch", *COMPARED
    simulated = {f"sim_{name}": str(value) for name, value in figures.items()}
    return {name: row[name] for name in kept} | simulated


def print_summary(gpu: str, rows: list[Row]) -> None:
    groups = {"all launches": rows, f"up to {SHORT_CYCLES:,} cycles": short_launches(rows)}
    for limit in SHORT_CYCLES, LONG_CYCLES:
        groups[f"over {limit:,}"] = [row for row in rows if int(row["cycles"]) > limit]
    print(f"\n{gpu:<38}{'kernels':>9}{'mean':>9}{'90th':>9}{'worst':>9}{'signed median':>15}")
    for title, group in groups.items():
        if signed := [e for row in group if (e := error(row, "cycles")) is not None]:
            columns = "".join(f"{cell:>9}" for cell in summarise(group).cells())
            print(f"  {title:<36}{columns}{statistics.median(signed):>+15.1%}")


def main() -> None:
    manifest = read_rows(MANIFEST)
    gpus = list(dict.fromkeys(row["gpu"] for row in manifest))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the prebuilt executables")
    parser.add_argument("--gpu", nargs="+", choices=gpus, default=gpus)
    parser.add_argument("--warpsim", type=Path, default=ROOT / "build/bin/warpsim")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM", help="simulate only these programs")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a profile key"
    )
    parser.add_argument("--jobs", type=int, default=1, help="simulations at a time")
    parser.add_argument("--csv", type=Path, help="save the cards' and warpsim's figures here")
    parser.add_argument("--commit", help="that warpsim was built from; by default, this checkout's")
    options = parser.parse_args()

    if unknown := set(options.only or []) - {row["program"] for row in manifest}:
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    selected = [
        row
        for row in manifest
        if row["gpu"] in options.gpu and (not options.only or row["program"] in options.only)
    ]
    if not selected:
        parser.error("no kernel is selected")
    folder, warpsim = options.folder.resolve(), options.warpsim.resolve()
    for path in [warpsim, *(executable(row, folder) for row in selected)]:
        if not path.is_file():
            parser.error(f"no such executable: {path}")
    commit = options.commit
    if options.csv and not commit:
        commit = commit_of_checkout()

    print(
        f"{'kernel':<50}{'card':>11}{'warpsim':>11}"
        + "".join(f"{heading:>9}" for heading in COMPARED.values())
    )
    rows = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for row in pool.map(lambda row: simulate(row, folder, warpsim, options.set), selected):
            rows.append(row)
            print_launch(f"{row['gpu']} {row['program']}/{row['kernel']}", row, list(COMPARED))
    for gpu in dict.fromkeys(row["gpu"] for row in rows):
        print_summary(gpu, [row for row in rows if row["gpu"] == gpu])
    if options.csv:
        write_rows(options.csv, [row | {"commit": commit} for row in rows])


if __name__ == "__main__":
    main()
