#!/usr/bin/env python3
"""Measures the validation suite on this machine's first GPU.

Needs nvcc, and permission to read the performance counters: through Nsight Compute's ncu from Volta
on, and through CUDA 12's nvprof before that.
"""

import argparse
import csv
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from profilers import Nsight, Nvprof, Profiler, Row, median_cycles, run

ROOT = Path(__file__).resolve().parents[1]
HARDWARE = ROOT / "tests/hardware"
SOURCES = HARDWARE / "suite"
HOPPER_SOURCES = SOURCES / "hopper"
HOPPER_ARCH = "sm_90a"
# Every card uses the test set that was drawn from the H100's durations.
REFERENCE = HARDWARE / "h100/suite.csv"
TEST_SET_SEED = 20270102
EMPTY_KERNEL = "empty"


def run_checked(*command: str | Path) -> None:
    """Runs a program of the suite, which must find its own results correct."""
    output = run(*command)
    if "PASS" not in output.splitlines():
        sys.exit(f"{' '.join(map(str, command))} did not pass:\n{output}")


def build(program: str, arch: str, folder: Path = SOURCES) -> Path:
    """An `arch` such as compute_90 leaves out the machine code, and keeps only the PTX."""
    source = folder / f"{program}.cu"
    executable = ROOT / "build/programs" / folder.relative_to(ROOT) / arch / program
    inputs = [source, *folder.glob("*.hpp")]
    target = f"-arch={arch}"
    if arch.endswith("90a"):
        inputs += HOPPER_SOURCES.glob("*.hpp")
        # -arch would add PTX for plain sm_90, which has no wgmma.
        target = f"-gencode=arch=compute_90a,code=[{','.join(sorted({arch, 'compute_90a'}))}]"
    changed = max(path.stat().st_mtime for path in inputs)
    if not executable.exists() or executable.stat().st_mtime < changed:
        executable.parent.mkdir(parents=True, exist_ok=True)
        run("nvcc", "-O3", target, "-cudart", "shared", source, "-o", executable)
    return executable


def build_all(programs: list[str], arch: str, folder: Path = SOURCES) -> list[Path]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda program: build(program, arch, folder), programs))


def card_architecture() -> str:
    capability = run("nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader")
    return "sm_" + capability.strip().replace(".", "")


def commit_of_checkout() -> str:
    return run("git", "-C", ROOT, "log", "-1", "--format=%h", "--", "src", "configs").strip()


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path: Path, rows: list[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def measure(profiler: Profiler, executable: Path, arch: str, runs: int = 3) -> list[Row]:
    timings = median_cycles(profiler, executable, runs)
    launches = zip(timings, profiler.counters(executable), strict=True)
    return [
        {
            "program": executable.name,
            "launch": str(index + 1),
            "kernel": "",
            "set": "",
            "arch": arch,
        }
        | {"cycles": str(cycles)}
        | counters
        for index, (cycles, counters) in enumerate(launches)
        if not counters["kernel"].startswith("setup_")
    ]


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
    parser.add_argument("--sms", type=int, help="the card's SMs, which nvprof does not report")
    parser.add_argument(
        "--hopper", action="store_true", help="measure suite/hopper, which is all test set"
    )
    parser.add_argument("--only", nargs="+", metavar="PROGRAM")
    options = parser.parse_args()
    folder = HOPPER_SOURCES if options.hopper else SOURCES
    programs = sorted(source.stem for source in folder.glob("*.cu"))
    if unknown := set(options.only or []) - set(programs):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    arch = HOPPER_ARCH if options.hopper else options.arch or card_architecture()
    if int(arch.strip("sm_a")) < 70 and not options.sms:
        parser.error(f"{arch} is measured with nvprof, so give --sms")
    profiler = Nvprof(options.sms) if options.sms else Nsight()

    rows = []
    for executable in build_all(options.only or programs, arch, folder):
        print(executable.name, flush=True)
        run_checked(executable)
        rows += measure(profiler, executable, arch)

    if options.hopper:
        test_set = {row["kernel"] for row in rows}
    elif options.draw_test_set:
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
