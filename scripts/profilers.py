"""Reads a program's launches and their counters from NVIDIA's profilers."""

import csv
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

Row = dict[str, str]

SECTOR_BYTES = 32
STALLS = """long_scoreboard short_scoreboard wait math_pipe_throttle mio_throttle lg_throttle
    tex_throttle barrier branch_resolving no_instruction not_selected dispatch_stall membar imc_miss
    drain""".split()
NSIGHT_COUNTERS = {
    "warp_instructions": "smsp__inst_executed.sum",
    "registers": "launch__registers_per_thread",
    "l1_sectors": "l1tex__t_sectors.sum",
    "l2_sectors": "lts__t_sectors_srcunit_tex.sum",
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
    "occupancy_percent": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "local_loads": "smsp__inst_executed_op_local_ld.sum",
    "local_stores": "smsp__inst_executed_op_local_st.sum",
} | {
    # Stalled warp cycles per instruction issued.
    f"stall_{reason.removesuffix('_stall')}": (
        f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"
    )
    for reason in STALLS
}


def run(*command: str | Path, folder: Path | None = None, may_fail: bool = False) -> str:
    try:
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        sys.exit(f"{command[0]} was not found")
    if result.returncode and not may_fail:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@dataclass
class Nsight:
    """Nsight Compute, for Volta and newer. It flushes the caches before each launch."""

    arguments: list[str] = field(default_factory=list)
    only_launch: int | None = None  # Counted from 1. The program is killed after it.

    def launches(self, executable: Path, metrics: list[str]) -> list[Row]:
        options = "--clock-control none --cache-control all --csv --page raw --print-units base"
        options += f" --print-kernel-base=function --metrics={','.join(metrics)}"
        if self.only_launch:
            options += f" --launch-skip={self.only_launch - 1} --launch-count=1 --kill=yes"
        command = ["ncu", *options.split(), str(executable), *self.arguments]
        # Its exit status is the program's, which says nothing once that has been killed.
        output = run(*command, folder=executable.parent, may_fail=bool(self.only_launch))
        lines = [line for line in output.splitlines() if line.startswith('"')]
        if len(lines) < 3:
            sys.exit(f"{' '.join(command)} profiled no launch:\n{output}")
        _units, *launches = csv.DictReader(lines)
        return launches

    def cycles(self, executable: Path) -> list[float]:
        metric = "gpc__cycles_elapsed.max"
        return [float(row[metric].replace(",", "")) for row in self.launches(executable, [metric])]

    def counters(self, executable: Path) -> list[Row]:
        def extent(text: str) -> str:
            return text.strip("()").replace(", ", "x")

        return [
            {
                "kernel": row["Kernel Name"].split("::")[-1],
                "grid": extent(row["Grid Size"]),
                "block": extent(row["Block Size"]),
            }
            | {name: row[metric].replace(",", "") for name, metric in NSIGHT_COUNTERS.items()}
            for row in self.launches(executable, list(NSIGHT_COUNTERS.values()))
        ]


@dataclass
class Nvprof:
    """For Maxwell and Pascal. It leaves the caches as the program's earlier work left them."""

    sms: int

    def launches(self, executable: Path, *options: str) -> list[Row]:
        with tempfile.NamedTemporaryFile(suffix=".csv") as log:
            run(
                "nvprof", "--csv", "--print-gpu-trace", "--log-file", log.name, *options, executable
            )
            lines = Path(log.name).read_text().splitlines()
        rows = csv.DictReader(line for line in lines if not line.startswith("=="))
        named = (row | {"Kernel": row.get("Kernel") or row.get("Name") or ""} for row in rows)
        # The row of units has no name, and copies and fills are named "[CUDA ...]".
        return [row for row in named if row["Kernel"] and not row["Kernel"].startswith("[")]

    def cycles(self, executable: Path) -> list[float]:
        event = "elapsed_cycles_sm"
        return [
            float(row[event]) / self.sms for row in self.launches(executable, "--events", event)
        ]

    def counters(self, executable: Path) -> list[Row]:
        counted = self.launches(executable, "--metrics", "inst_executed,dram_read_transactions")
        return [
            {
                "kernel": re.split(r"[ :]", re.split(r"[<(]", shape["Kernel"])[0])[-1],
                "grid": "x".join(shape[f"Grid {axis}"] for axis in "XYZ"),
                "block": "x".join(shape[f"Block {axis}"] for axis in "XYZ"),
                "caches": "warm",
                "warp_instructions": counts["inst_executed"],
                "registers": shape["Registers Per Thread"],
                "dram_read_bytes": str(int(counts["dram_read_transactions"]) * SECTOR_BYTES),
            }
            for shape, counts in zip(self.launches(executable), counted, strict=True)
        ]


Profiler = Nsight | Nvprof


def median_cycles(profiler: Profiler, executable: Path, runs: int = 3) -> list[int]:
    """Replaying a kernel for other counters disturbs its cycles, so they have passes of their own."""
    timings = zip(*(profiler.cycles(executable) for _ in range(runs)), strict=True)
    return [round(statistics.median(launch)) for launch in timings]
