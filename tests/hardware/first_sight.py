#!/usr/bin/env python3
"""Measures a round of fresh kernels on a card, or compares warpsim with that measurement.

A folder of rounds/ has programs of our own, and lists other people's in public.csv. Build those
yourself, as FOLDER/<gpu>/<source>/<program>; without --public, they are left out.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import published
import validate
from errors import print_launch, print_summaries
from profilers import Nsight, Row
from record_suite import (
    HARDWARE,
    ROOT,
    build_all,
    commit_of_checkout,
    measure,
    read_rows,
    run_checked,
    write_rows,
)

ROUNDS = HARDWARE / "rounds"
CARD = "h100"
ARCH = "sm_90"


def public_programs(folder: Path) -> dict[str, Row]:
    """As rows of the published kernels' manifest."""
    extra = {"gpu": CARD, "settings": "--flush-caches"}
    return {row["program"]: row | extra for row in read_rows(folder / "public.csv")}


def record(folder: Path, options: argparse.Namespace) -> None:
    """A program that fails does not cost the others their measurements."""
    rows: list[Row] = []

    def own(executable: Path) -> None:
        rows.extend(row | {"set": "own"} for row in measure(Nsight(), executable, ARCH))
        run_checked(executable)

    def public(listed: Row) -> None:
        profiler = Nsight(shlex.split(listed["arguments"]), int(listed["launch"]))
        [row] = measure(profiler, published.executable(listed, options.public), ARCH, options.runs)
        rows.append(row | {"set": "public", "launch": listed["launch"]})

    programs = sorted(source.stem for source in folder.glob("*.cu"))
    jobs = [partial(own, executable) for executable in build_all(programs, ARCH, folder)]
    jobs += [partial(public, row) for row in public_programs(folder).values() if options.public]
    failures = []
    for job in jobs:
        try:
            job()
        except SystemExit as failure:
            failures.append(str(failure))
        if rows:
            write_rows(options.record, rows)
    if failures:
        sys.exit("\n".join(failures))


def simulate(folder: Path, options: argparse.Namespace) -> Iterator[Row]:
    rows = read_rows(folder / f"{CARD}.csv")
    rows = [r for r in rows if not options.only or {r["program"], r["kernel"]} & set(options.only)]
    flags = [f"--gpu={CARD}", *(f"--set={setting}" for setting in options.set)]
    own = [row for row in rows if row["set"] == "own"]
    yield from validate.simulate(own, options.warpsim, flags, sources=folder)

    programs = public_programs(folder)

    def simulate_public(row: Row) -> Row:
        listed = programs[row["program"]] | {x: row[x] for x in ("grid", "block")}
        launch = published.time_launch(listed, options.public, options.warpsim, options.set)
        return validate.beside(row, launch)

    if options.public:
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(simulate_public, (row for row in rows if row["set"] == "public"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("round", choices=sorted(path.name for path in ROUNDS.iterdir()))
    parser.add_argument("--public", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    parser.add_argument("--record", type=Path, metavar="CSV", help="measure this machine's H100")
    parser.add_argument(
        "--runs", type=int, default=3, help="of each public program, when recording"
    )
    parser.add_argument(
        "--warpsim",
        type=lambda path: str(Path(path).resolve()),
        default=str(ROOT / "build/bin/warpsim"),
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="only these programs or kernels")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--csv", type=Path, help="save the compared figures here")
    options = parser.parse_args()
    folder = ROUNDS / options.round

    if options.record:
        return record(folder, options)
    rows = []
    for row in simulate(folder, options):
        rows.append(row)
        print_launch(f"{row['program']}/{row['kernel']}", row, validate.COMPARED)
    print_summaries("Absolute error", rows, validate.COMPARED)
    if options.csv:
        commit = {"commit": commit_of_checkout()}
        write_rows(
            options.csv, [{name: row[name] for name in validate.SAVED} | commit for row in rows]
        )


if __name__ == "__main__":
    main()
