#!/usr/bin/env python3
"""Measures the validation suite on this machine's first GPU, which must be Volta or newer.

Needs nvcc and Nsight Compute's ncu, with permission to read the performance counters.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HARDWARE = ROOT / "tests/hardware"
SOURCES = HARDWARE / "suite"
# Every card uses the test set that was drawn from the H100's durations.
REFERENCE = HARDWARE / "h100/suite.csv"
TEST_SET_SEED = 20270102
EMPTY_KERNEL = "empty"

CYCLES = "gpc__cycles_elapsed.max"
STALLS = """long_scoreboard short_scoreboard wait math_pipe_throttle mio_throttle lg_throttle
    tex_throttle barrier branch_resolving no_instruction not_selected dispatch_stall membar imc_miss
    drain""".split()
COUNTERS = {
    "warp_instructions": "smsp__inst_executed.sum",
    "registers": "launch__registers_per_thread",
    "l1_sectors": "l1tex__t_sectors.sum",
    "l2_sectors": "lts__t_sectors_srcunit_tex.sum",
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
    "occupancy_percent": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "local_loads": "smsp__inst_executed_op_local_ld.sum",
    "local_stores": "smsp__inst_executed_op_local_st.sum",
} | {
    # Stalled warp cycles per instruction issued.
    f"stall_{reason.removesuffix('_stall')}": (
        f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"
    )
    for reason in STALLS
}

Row = dict[str, str]


def run(*command: str | Path) -> str:
    try:
        result = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        sys.exit(f"{command[0]} was not found")
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def run_checked(*command: str | Path) -> None:
    """Runs a program of the suite, which must find its own results correct."""
    output = run(*command)
    if "PASS" not in output.splitlines():
        sys.exit(f"{' '.join(map(str, command))} did not pass:\n{output}")


def build(program: str, arch: str, folder: Path = SOURCES) -> Path:
    source = folder / f"{program}.cu"
    executable = ROOT / "build" / folder.name / arch / program
    changed = max(path.stat().st_mtime for path in [source, *folder.glob("*.hpp")])
    if not executable.exists() or executable.stat().st_mtime < changed:
        executable.parent.mkdir(parents=True, exist_ok=True)
        run("nvcc", "-O3", f"-arch={arch}", "-cudart", "shared", source, "-o", executable)
    return executable


def build_all(programs: list[str], arch: str, folder: Path = SOURCES) -> list[Path]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda program: build(program, arch, folder), programs))


def card_architecture() -> str:
    capability = run("nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader")
    return "sm_" + capability.strip().replace(".", "")


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path: Path, rows: list[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def profile(executable: Path, metrics: list[str]) -> list[Row]:
    """Returns a row of ncu's for each launch."""
    options = "--clock-control none --cache-control all --csv --page raw --print-units base"
    output = run(
        "ncu",
        *options.split(),
        "--print-kernel-base=function",
        f"--metrics={','.join(metrics)}",
        executable,
    )
    _units, *launches = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return launches


def extent(text: str) -> str:
    return text.strip("()").replace(", ", "x")


def median_cycles(executable: Path) -> list[int]:
    """Replaying a kernel for other counters disturbs its cycles, so they have passes of their own."""
    timings = zip(*(profile(executable, [CYCLES]) for _ in range(3)), strict=True)
    return [
        round(statistics.median(float(each[CYCLES].replace(",", "")) for each in launch))
        for launch in timings
    ]


def measure(executable: Path, arch: str) -> list[Row]:
    cycles = median_cycles(executable)
    rows = []
    for index, launch in enumerate(profile(executable, list(COUNTERS.values()))):
        row = {
            "program": executable.name,
            "launch": str(index + 1),
            "kernel": launch["Kernel Name"].split("::")[-1],
            "set": "",
            "arch": arch,
            "grid": extent(launch["Grid Size"]),
            "block": extent(launch["Block Size"]),
            "cycles": str(cycles[index]),
        }
        rows.append(
            row | {name: launch[metric].replace(",", "") for name, metric in COUNTERS.items()}
        )
    return [row for row in rows if not row["kernel"].startswith("setup_")]


def draw_test_set(rows: list[Row]) -> set[str]:
    """Picks one of every three kernels that are neighbours in duration."""
    kernels = [row for row in rows if row["kernel"] != EMPTY_KERNEL]
    kernels.sort(key=lambda row: (int(row["cycles"]), row["kernel"]))
    generator = random.Random(TEST_SET_SEED)
    picks = [first + int(3 * generator.random()) for first in range(0, len(kernels), 3)]
    return {kernels[pick]["kernel"] for pick in picks if pick < len(kernels)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the CSV, such as tests/hardware/a100/suite.csv")
    parser.add_argument("--arch", help="such as sm_80; by default, what nvidia-smi reports")
    parser.add_argument(
        "--draw-test-set",
        action="store_true",
        help="draw a new test set, which is sound only before any calibration",
    )
    options = parser.parse_args()
    arch = options.arch or card_architecture()

    programs = sorted(source.stem for source in SOURCES.glob("*.cu"))
    rows = []
    for executable in build_all(programs, arch):
        print(executable.name, flush=True)
        run_checked(executable)
        rows += measure(executable, arch)

    if options.draw_test_set:
        test_set = draw_test_set(rows)
    else:
        test_set = {row["kernel"] for row in read_rows(REFERENCE) if row["set"] == "test"}
    for row in rows:
        if row["kernel"] == EMPTY_KERNEL:
            row["set"] = "overhead"
        else:
            row["set"] = "test" if row["kernel"] in test_set else "calibration"
    write_rows(options.output, rows)


if __name__ == "__main__":
    main()
