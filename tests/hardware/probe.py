#!/usr/bin/env python3
"""Measures the probes on a card, or compares warpsim with such a measurement.

Each probe is a launch that leans on one mechanism. Profiles are calibrated on them.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import hopper_probes
import record_suite as card
from profilers import Nsight, Row, median_cycles, run
from record_suite import HARDWARE, ROOT

SOURCES = HARDWARE / "probes"


def record(output: Path) -> None:
    arch = card.card_architecture()
    programs = sorted(source.stem for source in SOURCES.glob("*.cu"))
    rows = []
    for executable in card.build_all(programs, arch, SOURCES):
        probes = [line.split(",") for line in run(executable).splitlines()]
        for (name, units), cycles in zip(probes, median_cycles(Nsight(), executable), strict=True):
            row = {"program": executable.name, "arch": arch, "probe": name, "units": units}
            rows.append(row | {"cycles": str(cycles)})
    card.write_rows(output, rows)


def simulate(rows: list[Row], options: argparse.Namespace) -> dict[str, int]:
    """The cycles of those of one program's probes that the options choose."""
    chosen = [i + 1 for i, row in enumerate(rows) if re.search(options.only, row["probe"])]
    if not chosen:
        return {}
    executable = card.build(rows[0]["program"], rows[0]["arch"], SOURCES)
    flags = [f"--gpu={options.gpu}", "--flush-caches", *(f"--set={s}" for s in options.set)]
    flags += [f"--launches={chosen[0]}-{chosen[-1]}", f"--stop-after={chosen[-1]}"]
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        output = run(options.warpsim, "run", executable, *flags, "--json", results.name)
        launches = json.loads(Path(results.name).read_text())["kernels"]
    if not output.startswith("\n".join(f"{r['probe']},{r['units']}" for r in rows[: chosen[-1]])):
        sys.exit(f"the probes of {executable.name} have changed since they were recorded")
    return {rows[k["launch"] - 1]["probe"]: k["cycles"] for k in launches if k["launch"] in chosen}


def figures(options: argparse.Namespace) -> Iterator[Row]:
    """The chosen probes, with `sim_cycles` beside the card's `cycles`."""
    measured = card.read_rows(HARDWARE / options.gpu / "probes.csv")
    for program in sorted({row["program"] for row in measured}):
        rows = [row for row in measured if row["program"] == program]
        simulated = simulate(rows, options)
        for row in (row for row in rows if row["probe"] in simulated):
            yield row | {"sim_cycles": str(simulated[row["probe"]])}


def compare(options: argparse.Namespace) -> None:
    suite = card.read_rows(HARDWARE / options.gpu / "suite.csv")
    overhead = next(int(row["cycles"]) for row in suite if row["set"] == "overhead")
    print(
        f"Cycles a unit, after the {overhead} of an empty launch; the error is of the whole launch."
    )
    errors = []
    for row in figures(options):
        theirs, ours = int(row["cycles"]), int(row["sim_cycles"])
        errors.append(ours / theirs - 1)
        rates = (f"{(cycles - overhead) / int(row['units']):10.4g}" for cycles in (theirs, ours))
        print(f"{row['probe']:32}", *rates, f"{errors[-1]:+7.0%}", flush=True)
    print(f"Mean absolute error of {len(errors)}: {statistics.mean(map(abs, errors)):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, metavar="CSV", help="measure this machine's card")
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--only", default="", metavar="REGEX", help="of the probes' names")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--hopper", action="store_true", help="the probes in probes/hopper")
    options = parser.parse_args()
    if options.hopper:
        hopper_probes.record(options.record) if options.record else hopper_probes.compare(options)
    else:
        record(options.record) if options.record else compare(options)


if __name__ == "__main__":
    main()
