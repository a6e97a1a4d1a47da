#!/usr/bin/env python3
"""Measures this machine's first GPU, and prints a profile of it. Needs nvcc.

The profile extends the nearest built-in one. Sizes and clocks come from the driver. Each latency is
moved by what tests/hardware/microbench.cu takes on the card, less what it takes under warpsim.
"""

import argparse
import csv
import json
import math
import re
import sys
import tempfile
from pathlib import Path

from profilers import run
from record_suite import HARDWARE, ROOT, build

Figures = dict[str, float]

BASES = {
    50: "titanx-maxwell",
    60: "p100",
    61: "gtx1080",
    70: "v100",
    75: "rtx2080ti",
    80: "a100",
    90: "h100",
}
REPORTED = {
    "architecture": "",
    "clock.core": "MHz",
    "clock.dram": "MHz",
    "sm.count": "",
    "sm.max_warps": "",
    "sm.max_blocks": "",
    "sm.registers": "",
    "shared.size": "B",
    "shared.max_per_block": "B",
    "shared.reserved_per_block": "B",
    "l2.size": "B",
    "dram.size": "MiB",
}
# By profile key, the figure that measures it. Lanes come in powers of two.
LANES = {
    "fp32.lanes": "fp32.lanes",
    "fp64.lanes": "fp64.lanes",
    "half.lanes": "half2.lanes",
    "integer.lanes": "integer.lanes",
    "integer.multiply_lanes": "multiply.lanes",
    "sfu.lanes": "sfu.lanes",
}
# By the group of microbenchmarks. A later round's figures include an earlier round's latencies.
LATENCIES = [
    (
        ["pipelines", "tensor", "on_chip", "latency"],
        {
            "fp32.latency": "fp32.latency",
            "fp64.latency": "fp64.latency",
            "half.latency": "half2.latency",
            "integer.latency": "integer.latency",
            "sfu.latency": "sfu.latency",
            "tensor.latency": "tensor.latency",
            "sm.barrier_latency": "barrier.32",
            "shared.latency": "shared.latency.ways1",
            "constant.latency": "constant.latency",
            "l1.latency": "l1.latency",
            "l2.latency": "l2.latency",
        },
    ),
    (
        ["pipelines", "latency"],
        {"sm.branch_latency": "loop", "dram.controller_latency": "dram.latency"},
    ),
]
GROUPS = ["properties", "pipelines", "tensor", "on_chip", "latency", "bandwidth", "dispatch"]


def figures_in(text: str) -> Figures:
    rows = csv.reader(text.splitlines())
    return {row[0]: float(row[1]) for row in rows if len(row) == 3 and " " not in row[0]}


def nvcc_architecture(wanted: int) -> str:
    known = [int(number) for number in re.findall(r"sm_(\d+)\b", run("nvcc", "--list-gpu-code"))]
    return f"sm_{min(known, key=lambda number: abs(number - wanted))}"


class Profile:
    def __init__(self, base: str, warpsim: str) -> None:
        self.base, self.warpsim = base, warpsim
        self.values: dict[str, str] = {}

    def text(self) -> str:
        values = {"version": "1", "extends": self.base} | self.values
        return "".join(f"{key}: {value}\n" for key, value in values.items())

    def warpsim_output(self, *before: str | Path, after: list[str]) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            print(self.text(), file=file, flush=True)
            return run(self.warpsim, *before, file.name, *after)

    def number(self, key: str) -> int:
        resolved = self.warpsim_output("config", after=[])
        return int(re.findall(rf"^{re.escape(key)}: (\d+)", resolved, re.MULTILINE)[0])

    def simulate(self, program: Path, groups: list[str]) -> Figures:
        return figures_in(self.warpsim_output("run", program, "--gpu", after=["--", *groups]))


def set_structure(profile: Profile, card: Figures) -> None:
    channels = max(1, round(card["dram.bus"] / profile.number("dram.channel_bits")))
    partitions = profile.number("l2.partitions")
    slices = profile.number("l2.slices") * channels / profile.number("dram.channels")
    clock_ratio = profile.number("clock.l2") / profile.number("clock.core")
    shared_kib = profile.number("shared.size")
    values = {key: f"{card[key]:.0f}{unit}" for key, unit in REPORTED.items()}
    values["clock.l2"] = f"{card['clock.core'] * clock_ratio:.0f}MHz"
    values["dram.channels"] = str(channels)
    values["l2.slices"] = str(math.ceil(slices / partitions) * partitions)
    if card["shared.size"] != shared_kib * 1024 and card["architecture"] >= 70:
        # The L1 keeps what the base's has beside its largest carve-out.
        own_kib = round(card["shared.size"] / 1024)
        steps = [kib for kib in (0, 8, 16, 32, 64, 100, 132, 164, 196) if kib < own_kib]
        values["shared.carve_outs"] = f"[{', '.join(f'{kib}KiB' for kib in [*steps, own_kib])}]"
        values["l1.size"] = f"{profile.number('l1.size') - shared_kib + own_kib}KiB"
    for key, figure in LANES.items():
        # Maxwell and Pascal multiply in three instructions.
        if figure in card and (figure != "multiply.lanes" or card["architecture"] >= 70):
            values[key] = str(2 ** max(0, round(math.log2(card[figure]))))
    if "tensor.fma" in card:
        per_core = card["tensor.fma"] / profile.number("sm.tensor_cores")
        values["tensor.fma_per_core"] = f"{per_core:.0f}"
    values["launch.block_interval"] = f"{card['launch.block_interval']}ns"
    values["pcie.bandwidth"] = f"{card['pcie.to_device']}GB/s"
    profile.values |= values


def set_latencies(profile: Profile, card: Figures, program: Path) -> None:
    for groups, keys in LATENCIES:
        simulated = profile.simulate(program, groups)
        profile.values |= {
            key: str(max(2, profile.number(key) + round(card[figure] - simulated[figure])))
            for key, figure in keys.items()
            if figure in card and figure in simulated
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--description", default="Measured with measure_profile.py")
    parser.add_argument(
        "--figures", type=Path, help="microbench's saved output, from a card in another machine"
    )
    options = parser.parse_args()
    if options.figures:
        card = figures_in(options.figures.read_text(encoding="utf-8-sig"))
    else:
        card = figures_in(run(build("microbench", "native", HARDWARE), *GROUPS))
    if missing := [
        name
        for name in [*REPORTED, "dram.latency", "pcie.to_device", "launch.block_interval"]
        if name not in card
    ]:
        sys.exit(f"the figures lack {missing[0]}; run microbench with {' '.join(GROUPS)}")
    architecture = round(card["architecture"])
    if not min(BASES) <= architecture <= max(BASES):
        sys.exit(f"warpsim models sm_{min(BASES)} to sm_{max(BASES)}, not sm_{architecture}")

    profile = Profile(
        BASES[max(known for known in BASES if known <= architecture)], options.warpsim
    )
    profile.values["description"] = json.dumps(options.description)
    set_structure(profile, card)
    set_latencies(profile, card, build("microbench", nvcc_architecture(architecture), HARDWARE))
    print(profile.text(), end="")


if __name__ == "__main__":
    main()
