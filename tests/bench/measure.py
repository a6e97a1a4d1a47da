"""What the benchmarks share: running a command, and taking its time and memory."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BASELINE = ROOT.parent / "shared/bench"

Command = Sequence[str | Path]


@dataclass
class Run:
    """Of a process and its children. CPU time is user and system time."""

    wall: float
    cpu: float
    mib: float
    printed: str


@dataclass
class Simulation(Run):
    results: str  # The JSON file's text.

    def total(self, *keys: str) -> int:
        """The sum over all launches of the figure that `keys` lead to."""
        figures = json.loads(self.results)["kernels"]
        for key in keys:
            figures = [figure[key] for figure in figures]
        return sum(figures)

    @property
    def instructions(self) -> int:
        return self.total("ptx_warp_instructions")

    @property
    def millions_a_second(self) -> float:
        return self.instructions / self.wall / 1e6


def parser_for(description: str | None, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--warpsim", type=Path, default=ROOT / "build/bin/warpsim")
    parser.add_argument("--runs", type=int, default=runs, help="the median is reported")
    return parser


def run_once(command: Command, folder: Path | None = None) -> Run:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        printed = output.read().decode(errors="replace")
    if status != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{printed[-2000:]}")
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed)


def run(command: Command, runs: int, folder: Path | None = None) -> Run:
    """The run with the median wall time."""
    return sorted((run_once(command, folder) for _ in range(runs)), key=lambda r: r.wall)[runs // 2]


def simulate(
    options: argparse.Namespace, arguments: Command, folder: Path | None = None
) -> Simulation:
    """`arguments` follow `warpsim run`."""
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        command = [options.warpsim.resolve(), "run", "--json", results.name, *arguments]
        median = run(command, options.runs, folder)
        return Simulation(**vars(median), results=Path(results.name).read_text())


def build(source: Path, folder: Path, *flags: str) -> Path:
    program = folder / source.stem
    subprocess.run(["nvcc", "-O2", "-cudart=shared", *flags, source, "-o", program], check=True)
    return program
