#!/usr/bin/env python3
"""Simulates points of the curves that RRZE-HPC/gpu-benches published for the V100 and A100."""

import argparse
import itertools
import json
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from record_suite import HARDWARE, ROOT, Row, build, read_rows, run

# By the source's name for the card: the profile, and the clock that the source gives, in MHz.
CARDS = {
    "V100 PCIe": ("v100", 1380),
    "A100 40GB": ("a100", 1410),
    "A100": ("a100", 1410),
    "A100 80GB": ("a100-80gb", 1410),
}
POINTS_PER_CURVE = 8
# Larger footprints only take longer to simulate.
LARGEST_KIB = 100_000


@dataclass
class Curve:
    file: str
    card: str
    point: Callable[[Row], str]
    where: dict[str, str]
    largest_kib: int = LARGEST_KIB

    @property
    def name(self) -> str:
        return " ".join([CARDS[self.card][0], self.file, *self.where.values()])


def stream_point(row: Row) -> str:
    threads = int(row["threads_per_sm"])
    blocks = int(row["blocks_per_sm"] or (1 if threads < 128 or threads == 160 else 2))
    return f"{row['kernel']}:{threads // blocks}:{blocks}"


def at_footprint(kind: str) -> Callable[[Row], str]:
    return lambda row: f"{kind}:{round(float(row['footprint_kib']))}:{row.get('node_bytes', 0)}"


CURVES = [
    *(Curve("latency", c, at_footprint("latency"), {}) for c in CARDS if c != "A100"),
    *(
        Curve("stream_occupancy", card, stream_point, {"kernel": kernel})
        for card, triad in [("V100 PCIe", "triad4"), ("A100 40GB", "triad3")]
        for kernel in ["init", "read", triad]
    ),
    Curve("cache_bandwidth", "V100 PCIe", at_footprint("shared_set"), {"kernel": "sum_f64"}, 2048),
    Curve("l2_bandwidth", "A100 80GB", at_footprint("spread_set"), {}),
    Curve("l1_strides", "A100", lambda r: f"strides:{r['stride_or_width']}", {"pattern": "stride"}),
]


def points_of(curve: Curve, folder: Path) -> list[Row]:
    """Evenly spaced among the published ones."""
    rows = [
        row
        for row in read_rows(folder / f"gpubenches_{curve.file}.csv")
        if (curve.where | {"card": curve.card}).items() <= row.items()
        and float(row.get("footprint_kib", 0)) <= curve.largest_kib
    ]
    return [rows[(len(rows) - 1) * i // (POINTS_PER_CURVE - 1)] for i in range(POINTS_PER_CURVE)]


def simulate(curve: Curve, rows: list[Row], options: argparse.Namespace) -> list[float]:
    gpu, megahertz = CARDS[curve.card]
    flags = [f"--gpu={gpu}", *(f"--set={s}" for s in [f"clock.core={megahertz}MHz", *options.set])]
    program = build("curves", "sm_80" if gpu.startswith("a") else "sm_75", HARDWARE)
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        points = map(curve.point, rows)
        output = run(options.warpsim, "run", program, *flags, "--json", results.name, "--", *points)
        launches = json.loads(Path(results.name).read_text())["kernels"]
    # The published runs are long, so the cost of a launch is no part of their figures.
    cycles = [
        work["cycles"] - empty["cycles"]
        for work, empty in itertools.pairwise(launches)
        if "nothing" in empty["name"]
    ]
    units = map(float, re.findall(r"^units (\d+)", output, re.MULTILINE))
    return [
        done / taken * megahertz / 1e3 if row["unit"] == "GB/s" else taken / done
        for row, taken, done in zip(rows, cycles, units, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", type=Path, default=ROOT.parent / "shared/reference")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--only", default="", metavar="REGEX", help="of the curves' names")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    if not options.published.is_dir():
        sys.exit(f"{options.published} is absent; name the published figures with --published")
    for curve in (curve for curve in CURVES if re.search(options.only, curve.name)):
        rows = points_of(curve, options.published)
        pairs = list(zip(rows, simulate(curve, rows, options), strict=True))
        error = statistics.mean(abs(ours / float(row["value"]) - 1) for row, ours in pairs)
        print(f"{curve.name}: {error:.1%}")
        for row, ours in pairs:
            print(f"  {curve.point(row):20}{row['value']:>9}{ours:9.1f} {row['unit']}", flush=True)


if __name__ == "__main__":
    main()
