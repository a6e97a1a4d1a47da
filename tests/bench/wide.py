"""Times prebuilt CUDA programs through every way of running them, in millions of PTX warp
instructions a second of wall time."""

import argparse
import csv
import shlex
import statistics
import tempfile
from pathlib import Path

from measure import parser_for, run, simulate

MODES = ["timed", "threads", "functional", "trace", "replay"]


def time_program(options: argparse.Namespace, program: Path, arguments: str) -> dict[str, float]:
    def command(*flags: str | Path, threads: int = 1) -> list[str | Path]:
        common = [f"--gpu={options.gpu}", f"--threads={threads}"]
        return [program, *common, *flags, "--", *shlex.split(arguments)]

    folder = program.parent
    functional = simulate(options, command("--functional"), folder)
    millions = functional.instructions / 1e6
    figures = {"M instr": millions, "functional": functional.millions_a_second}
    if "trace" in options.modes or "replay" in options.modes:
        with tempfile.TemporaryDirectory() as scratch:
            trace = Path(scratch) / "run.wtrace"
            recording = [options.warpsim.resolve(), "trace", *command("-o", trace)]
            figures["trace"] = millions / run(recording, options.runs, folder).wall
            figures["B/instr"] = trace.stat().st_size / functional.instructions
            if "replay" in options.modes:
                replay = simulate(options, [trace, f"--gpu={options.gpu}", "--threads=1"])
                figures["replay"] = replay.millions_a_second
    if "timed" in options.modes or "threads" in options.modes:
        one = simulate(options, command(), folder)
        figures["timed"] = one.millions_a_second
        figures["M sectors/s"] = one.total("l1", "sectors") / one.wall / 1e6
        figures["MiB"] = one.mib
        if "threads" in options.modes and one.wall > 1:
            two = simulate(options, command(threads=2), folder)
            # Some programs seed themselves from the time of day, and do other work on each run.
            figures["same"] = two.results == one.results
            figures["2 threads"] = one.wall / two.wall
            figures["serial %"] = serial_percent(figures["2 threads"])
    return figures


def serial_percent(speed_up: float) -> float:
    """By Amdahl's law, for two threads. It includes all that parallel running costs."""
    return 100 * (2 / speed_up - 1)


def main() -> None:
    parser = parser_for(__doc__, runs=1)
    parser.add_argument("folder", type=Path, help="where the manifest's executables are")
    parser.add_argument("--manifest", type=Path, default=Path(__file__).with_name("hecbench.csv"))
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--only", nargs="+", default=[""], help="the beginnings of names")
    options = parser.parse_args()

    columns = ["M instr", "functional", "trace", "B/instr", "replay", "timed", "M sectors/s"]
    columns += ["MiB", "2 threads", "serial %", "same"]

    def show(name: str, figures: dict[str, float]) -> None:
        cells = (f"{figures[c]:11.2f}" if c in figures else " " * 11 for c in columns)
        print(f"{name:22}", *cells, flush=True)

    print(f"{'program':22}", *(f"{column:>11}" for column in columns))
    rows = []
    for row in csv.DictReader(options.manifest.read_text().splitlines()):
        if row["executable"].startswith(tuple(options.only)):
            program = options.folder.resolve() / row["executable"]
            rows.append(time_program(options, program, row["arguments"]))
            show(Path(row["executable"]).parts[0], rows[-1])
    means = {
        column: statistics.geometric_mean(figures)
        for column in columns[:-2]
        if (figures := [row[column] for row in rows if row.get(column, 0) > 0])
    }
    if "2 threads" in means:
        means["serial %"] = serial_percent(means["2 threads"])
    show("geometric mean", means)


if __name__ == "__main__":
    main()
