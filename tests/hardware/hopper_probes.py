"""Records and simulates the probes in probes/hopper, for `probe.py --hopper`.

They time themselves and print their figures, except for the empty launches, which a profiler times.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from errors import error, summarise
from profilers import Nsight, Row, median_cycles, run
from record_suite import HARDWARE, HOPPER_ARCH, build, build_all, read_rows, write_rows

SOURCES = HARDWARE / "probes/hopper"
PROFILED = "launches"
RUNS = 3


def printed(output: str) -> list[Row]:
    lines = re.finditer(r"^(?P<probe>[\w.]+),(?P<value>[-\d.]*),(?P<unit>[\w/]+)$", output, re.M)
    return [line.groupdict() for line in lines]


def measure(executable: Path) -> list[Row]:
    if executable.name == PROFILED:
        launches = zip(printed(run(executable)), median_cycles(Nsight(), executable), strict=True)
        return [row | {"value": str(cycles)} for row, cycles in launches]
    runs = zip(*(printed(run(executable)) for _ in range(RUNS)), strict=True)
    return [
        rows[0] | {"value": f"{statistics.median(float(row['value']) for row in rows):.2f}"}
        for rows in runs
    ]


def record(output: Path) -> None:
    programs = sorted(source.stem for source in SOURCES.glob("*.cu"))
    rows = [
        {"program": executable.name, "arch": HOPPER_ARCH} | row
        for executable in build_all(programs, HOPPER_ARCH, SOURCES)
        for row in measure(executable)
    ]
    write_rows(output, rows)


def simulate(program: str, options: argparse.Namespace) -> dict[str, str]:
    """The values of those of one program's probes that the options choose."""
    executable = build(program, HOPPER_ARCH, SOURCES)
    flags = [f"--gpu={options.gpu}", *(f"--set={setting}" for setting in options.set)]
    flags += ["--flush-caches"] if program == PROFILED else []
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        flags += ["--json", results.name, "--", options.only or "."]
        rows = printed(run(options.warpsim, "run", executable, *flags))
        launches = json.loads(Path(results.name).read_text())["kernels"]
    if program == PROFILED:
        return {row["probe"]: str(k["cycles"]) for row, k in zip(rows, launches, strict=True)}
    return {row["probe"]: row["value"] for row in rows}


def figures(options: argparse.Namespace) -> Iterator[Row]:
    """The chosen probes, with `sim_value` beside the card's `value`."""
    measured = read_rows(HARDWARE / options.gpu / "hopper_probes.csv")
    chosen = [row for row in measured if re.search(options.only, row["probe"])]
    for program in sorted({row["program"] for row in chosen}):
        simulated = simulate(program, options)
        for row in (row for row in chosen if row["program"] == program):
            if row["probe"] not in simulated:
                sys.exit(f"the probes of {program} have changed since they were recorded")
            yield row | {"sim_value": simulated[row["probe"]]}


def compare(options: argparse.Namespace) -> None:
    print(f"{'':52}{'card':>12}{'warpsim':>12}")
    rows = []
    for row in figures(options):
        rows.append(row)
        values = f"{row['value']:>12}{row['sim_value']:>12}"
        print(f"{row['probe']:52}{values}{error(row, 'value'):+7.0%}  {row['unit']}", flush=True)
    print(f"Mean absolute error of {len(rows)}: {summarise(rows, 'value').mean:.1%}")
