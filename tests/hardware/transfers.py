#!/usr/bin/env python3
"""Simulates what was measured around the chip: copies, links, streams, launches and paging.

Needs nvcc, and for the published measurements the ../shared folder.
"""

import argparse
import csv
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import Row, error, summarise
from profilers import run
from record_suite import HARDWARE, ROOT, build, read_rows

PUBLISHED = ROOT.parent / "shared/reference"
# By the source's name: the system, and the size of its host's pages.
PEARSON = {"DGX-1": ("dgx1-p100", 4096), "AC922": ("ac922", 65536)}
# Every other size up to here. Larger ones only take longer to simulate.
SIZES = {256 * 4**power for power in range(11)}
# The defaults of p2pBandwidthLatencyTest: 40 million integers, and four for the latency.
SAMPLE_BYTES = {"unidirectional": 160_000_000, "bidirectional": 160_000_000, "latency": 16}
ALL_REDUCED_MIB = 64, 128
FAULT_STEPS = 4, 34
# A curve belongs to the first row of docs/validation.md whose pattern it starts with.
GROUPS = {
    "test.paging": "Demand paging, held out",
    "test": "Overlap, concurrent kernels and launches, held out",
    "memcpy_pinned|copy.*pinned": "Copies of pinned memory",
    "memcpy_pageable|copy.*pageable": "Copies of pageable memory",
    "memcpy_peer": "Peer copies",
    "memcpy_no_peer": "Copies between GPUs without peer access",
    "um_prefetch|paging.prefetch": "Prefetching",
    "um_demand|paging.(?!resident)": "Demand paging",
    "fault latency": "Fault latency",
    "time per copy": "Queued copies between GPUs",
    "unidirectional": "Peer bandwidth, one way",
    "bidirectional": "Peer bandwidth, both ways",
    "latency": "Peer latency",
    "all-reduce": "All-reduce on 8 GPUs",
    "copy": "Copies within the GPU, and both ways at once",
    "zero_copy": "Kernels on pinned memory",
    "pipeline": "Overlap of copies and kernels",
    "concurrent|behind": "Concurrent kernels and priorities",
    "launches|paging.resident": "Launches",
}


@dataclass
class Point:
    system: str
    curve: str
    case: str
    """An argument of transfers.cu."""
    microseconds: float


def group_of(row: Row) -> str:
    title = next(title for pattern, title in GROUPS.items() if re.match(pattern, row["curve"]))
    return f"`{row['system']}`|{title}"


def place(name: str) -> int:
    return -1 if name.startswith("cpu") else int(name.removeprefix("gpu"))


def pearson() -> Iterator[Point]:
    for row in read_rows(PUBLISHED / "pearson_transfers.csv"):
        if int(row["bytes"]) in SIZES:
            case = f"{row['operation']}:{place(row['src'])}:{place(row['dst'])}:{row['bytes']}"
            curve = f"{row['operation']}, {row['src']} to {row['dst']}"
            yield Point(PEARSON[row["system"]][0], curve, case, float(row["value"]))
    for row in read_rows(PUBLISHED / "pearson_um_fault_latency.csv"):
        if int(row["steps"]) in FAULT_STEPS:
            case = f"um_latency:{place(row['pages_on'])}:{place(row['toucher'])}:{row['steps']}"
            curve = f"fault latency, {row['pages_on']} to {row['toucher']}"
            yield Point(PEARSON[row["system"]][0], curve, case, float(row["value"]))


def queued(system: str, row: Row, size: int, source: str, target: str) -> Point:
    words = ["queued"] + ["peer"] * (row["peer_access"] == "1")
    words += ["kernel"] * (row.get("engine") == "sm_copy")
    words += ["both"] * (row["metric"] == "bidirectional")
    time = float(row["value"])
    if row["unit"] == "GB/s":
        time = size * (2 if "both" in words else 1) / time / 1e3
    how = "kernel" if "kernel" in words else "copy"
    how += " with peer access" if "peer" in words else " without peer access"
    curve = f"{row['metric'].replace('_', ' ')}, {how}"
    return Point(system, curve, f"{'_'.join(words)}:{source}:{target}:{size}", time)


def peers() -> Iterator[Point]:
    for row in read_rows(PUBLISHED / "tartan_p2p_dgx1.csv"):
        if int(row["bytes"]) in SIZES and row["gpu_j"] != "0" and row["metric"] != "unidirectional":
            yield queued("dgx1-p100", row, int(row["bytes"]), row["gpu_j"], row["gpu_i"])
    for row in read_rows(PUBLISHED / "nvmlc_p2p_a100.csv"):
        if row["peer_access"] == "1" and row["gpu_i"] != row["gpu_j"]:
            # NVSwitch makes all pairs alike, so one simulation stands for them.
            yield queued("dgx-a100", row, SAMPLE_BYTES[row["metric"]], "0", "1")


def result(system: str, curve: str, case: str, card: float, simulated: float) -> Row:
    figures = {"microseconds": f"{card:.3f}", "sim_microseconds": f"{simulated:.3f}"}
    return {"system": system, "curve": curve, "case": case} | figures


def simulate_curve(points: list[Point], warpsim: str, flags: list[str]) -> list[Row]:
    system, curve = points[0].system, points[0].curve
    page_bytes = dict(PEARSON.values()).get(system, 4096)
    profile = ["--gpu=a100-80gb"] if system == "dgx-a100" else []
    command = [warpsim, "run", str(build("transfers", "compute_80", HARDWARE)), "--threads=1"]
    cases = dict.fromkeys(point.case for point in points)
    output = run(*command, "--system", system, *profile, *flags, "--", str(page_bytes), *cases)
    times = {case: float(time) for case, time in re.findall(r"(?m)^(\S+:\d+) (\S+)$", output)}
    if not curve.startswith("fault latency"):
        return [result(system, curve, p.case, p.microseconds, times[p.case]) for p in points]
    few, many = points
    steps = FAULT_STEPS[1] - FAULT_STEPS[0]
    card, simulated = many.microseconds - few.microseconds, times[many.case] - times[few.case]
    return [result(system, curve, many.case, card / steps, simulated / steps)]


def all_reduce(warpsim: str, flags: list[str]) -> Iterator[Row]:
    program = build("all_reduce", "compute_80", ROOT / "traces/all_reduce")
    for row in read_rows(PUBLISHED / "tartan_nccl_dgx1.csv"):
        size = int(row["bytes"]) >> 20
        if (row["collective"], row["series"]) == ("all_reduce", "size_sweep"):
            if size in ALL_REDUCED_MIB:
                output = run(warpsim, "run", program, "--system=dgx1-p100", *flags, "--", str(size))
                rates = float(row["value"]), float(re.findall(r"bandwidth (\S+)", output)[0])
                card, simulated = (2 * 7 / 8 * (size << 20) / rate / 1e3 for rate in rates)
                yield result("dgx1-p100", "all-reduce on 8 GPUs", f"{size} MiB", card, simulated)


def own_card(card: str, warpsim: str, flags: list[str]) -> Iterator[Row]:
    program = build("system", "sm_90", HARDWARE)
    output = run(warpsim, "run", program, f"--gpu={card}", *flags, "--", "1")
    lines = output[: output.index("\nwarpsim on")].splitlines()
    times = {(row["case"], row["amount"]): row["microseconds"] for row in csv.DictReader(lines)}
    for row in read_rows(HARDWARE / card / "system.csv"):
        simulated = float(times[row["case"], row["amount"]])
        yield result(card, row["case"], row["amount"], float(row["microseconds"]), simulated)


def figures(warpsim: str, only: str = "", flags: list[str] | None = None) -> list[Row]:
    def is_wanted(system: str, curve: str) -> bool:
        return re.search(only, f"{system} {curve}") is not None

    flags = flags or []
    curves: dict[tuple[str, str], list[Point]] = {}
    for point in [*pearson(), *peers()] if PUBLISHED.exists() else []:
        if is_wanted(point.system, point.curve):
            curves.setdefault((point.system, point.curve), []).append(point)
    build("transfers", "compute_80", HARDWARE)
    with ThreadPoolExecutor(2) as pool:
        groups = pool.map(lambda points: simulate_curve(points, warpsim, flags), curves.values())
        rows = [row for group in groups for row in group]
    if PUBLISHED.exists() and is_wanted("dgx1-p100", "all-reduce"):
        rows += all_reduce(warpsim, flags)
    for path in sorted(HARDWARE.glob("*/system.csv")):
        if is_wanted(path.parent.name, ""):
            rows += own_card(path.parent.name, warpsim, flags)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for 'SYSTEM CURVE'")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a profile key"
    )
    options = parser.parse_args()
    rows = figures(options.warpsim, options.only, [f"--set={key}" for key in options.set])
    for name in dict.fromkeys((row["system"], row["curve"]) for row in rows):
        curve = [row for row in rows if (row["system"], row["curve"]) == name]
        errors = " ".join(f"{error(row, 'microseconds'):+.0%}" for row in curve)
        print(f"{' '.join(name):<58}{summarise(curve, 'microseconds').mean:>7.1%}  {errors}")


if __name__ == "__main__":
    main()
