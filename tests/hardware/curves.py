#!/usr/bin/env python3
"""Simulates points of the curves that others have published for the P100, V100 and A100."""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import summarise
from profilers import Row, run
from record_suite import HARDWARE, ROOT, build, read_rows

PUBLISHED = ROOT.parent / "shared/reference"
# By the sources' name for the card: the profile, and the card's clock in MHz.
CARDS = {
    "P100 PCIe": ("p100", 1328),
    "Tesla P100-PCIE-16GB": ("p100", 1328),
    "Quadro GP100": ("p100", 1442),
    "V100 PCIe": ("v100", 1380),
    "A100 40GB": ("a100", 1410),
    "A100": ("a100", 1410),
    "A100 80GB": ("a100-80gb", 1410),
}
POINTS_PER_CURVE = 8
# Larger footprints only take longer to simulate.
LARGEST_KIB = 100_000
NVBENCH_BYTES = 2 * (256 << 20)


@dataclass
class Curve:
    title: str
    file: str
    card: str
    point: Callable[[Row], str]
    """The argument of curves.cu for a published row, or "" if it has none."""
    axis: str
    x: Callable[[Row], float]
    where: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{CARDS[self.card][0]} {self.title}"


def footprint_curve(title: str, card: str, kind: str, largest_kib: int = LARGEST_KIB) -> Curve:
    def point(row: Row) -> str:
        kib = round(float(row["footprint_kib"]))
        return f"{kind}:{kib}:{row.get('node_bytes', 0)}" if kib <= largest_kib else ""

    file = "gpubenches_" + title.lower().replace(" ", "_")
    return Curve(title, file, card, point, "bytes", lambda r: 1024 * float(r["footprint_kib"]))


def occupancy_curve(card: str, kernel: str) -> Curve:
    def point(row: Row) -> str:
        threads = int(row["threads_per_sm"])
        blocks = int(row["blocks_per_sm"] or (1 if threads < 128 or threads == 160 else 2))
        return f"{kernel}:{threads // blocks}:{blocks}"

    return Curve(
        f"occupancy, {kernel}",
        "gpubenches_stream_occupancy",
        card,
        point,
        "threads per SM",
        lambda row: int(row["threads_per_sm"]),
        {"kernel": kernel},
    )


CHASED_KIB = {"l1_hit_latency": 8, "l2_hit_latency": 1024}
STREAM_ARRAYS = {"copy": 2, "mul": 2, "add": 3, "triad": 3}
STREAMS = {"copy": "scale", "mul": "scale", "add": "triad3", "triad": "triad3"}
CURVES = [
    Curve(
        "latency",
        "jia_volta_report",
        "P100 PCIe",
        lambda r: f"latency:{CHASED_KIB[r['metric']]}:128" if r["metric"] in CHASED_KIB else "",
        "bytes",
        lambda row: 1024 * CHASED_KIB[row["metric"]],
    ),
    Curve(
        "stream bandwidth",
        "babelstream",
        "Tesla P100-PCIE-16GB",
        lambda row: f"{STREAMS[row['kernel']]}:1024:0" if row["kernel"] in STREAMS else "",
        "arrays",
        lambda row: STREAM_ARRAYS[row["kernel"]],
        {"elements": "33554432"},
    ),
    Curve(
        "occupancy, copy",
        "nvbench_copy",
        "Quadro GP100",
        lambda row: f"strided_copy:{row['block']}:{row['grid']}",
        "threads",
        lambda row: int(row["block"]) * int(row["grid"]),
        {"type": "I32"},
    ),
    footprint_curve("latency", "V100 PCIe", "latency"),
    footprint_curve("cache bandwidth", "V100 PCIe", "shared_set", 2048),
    *(occupancy_curve("V100 PCIe", kernel) for kernel in ["init", "read", "triad4"]),
    footprint_curve("latency", "A100 40GB", "latency"),
    *(occupancy_curve("A100 40GB", kernel) for kernel in ["init", "read", "triad3"]),
    Curve(
        "L1 strides",
        "gpubenches_l1_strides",
        "A100",
        lambda row: f"strides:{row['stride_or_width']}",
        "words between lanes",
        lambda row: int(row["stride_or_width"]),
        {"pattern": "stride"},
    ),
    footprint_curve("latency", "A100 80GB", "latency"),
    footprint_curve("L2 bandwidth", "A100 80GB", "spread_set"),
]


def points_of(curve: Curve) -> list[Row]:
    """Evenly spaced among the published ones."""
    wanted = (curve.where | {"card": curve.card}).items()
    published = read_rows(PUBLISHED / f"{curve.file}.csv")
    rows = [row for row in published if wanted <= row.items() and curve.point(row)]
    picks = {(len(rows) - 1) * i // (POINTS_PER_CURVE - 1) for i in range(POINTS_PER_CURVE)}
    return [rows[pick] for pick in sorted(picks)]


def in_unit(unit: str, work: float, cycles: float, megahertz: int) -> float:
    per_microsecond = work / cycles * megahertz
    rates = {"GB/s": per_microsecond / 1e3, "MB/s": per_microsecond}
    return (rates | {"us": NVBENCH_BYTES / per_microsecond}).get(unit, cycles / work)


def simulate(curve: Curve, options: argparse.Namespace) -> list[Row]:
    gpu, megahertz = CARDS[curve.card]
    settings = [f"clock.core={megahertz}MHz", *options.set]
    flags = [f"--gpu={gpu}", "--threads=1", *(f"--set={setting}" for setting in settings)]
    program = build("curves", "sm_80", HARDWARE)
    rows = points_of(curve)
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        points = map(curve.point, rows)
        output = run(options.warpsim, "run", program, *flags, "--json", results.name, "--", *points)
        launches = json.loads(Path(results.name).read_text())["kernels"]
    cycles = [
        launches[i - 1]["cycles"] - launches[i - 2]["cycles"]
        for i, launch in enumerate(launches)
        if "marker" in launch["name"]
    ]
    work = map(float, re.findall(r"^units (\d+)", output, re.MULTILINE))
    return [
        row
        | {"curve": curve.name, "axis": curve.axis, "x": f"{curve.x(row):.0f}"}
        | {"sim_value": f"{in_unit(row['unit'], done, taken, megahertz):.2f}"}
        for row, done, taken in zip(rows, work, cycles, strict=True)
    ]


def each_curve(options: argparse.Namespace) -> Iterator[list[Row]]:
    if not PUBLISHED.is_dir():
        sys.exit(f"the published figures are not in {PUBLISHED}")
    build("curves", "sm_80", HARDWARE)
    chosen = [curve for curve in CURVES if re.search(options.only, curve.name)]
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(lambda curve: simulate(curve, options), chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--only", default="", metavar="REGEX", help="of the curves' names")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    for rows in each_curve(parser.parse_args()):
        print(f"{rows[0]['curve']}: {summarise(rows, 'value').mean:.1%}")
        for row in rows:
            print(
                f"{row['x']:>12}{row['value']:>12}{row['sim_value']:>12} {row['unit']}", flush=True
            )


if __name__ == "__main__":
    main()
