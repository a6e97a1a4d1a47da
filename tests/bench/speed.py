"""Times the baseline's programs under warpsim, and compares them with GPGPU-Sim. Needs nvcc."""

import argparse
import csv
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def measure(command: list[str]) -> tuple[float, float]:
    """CPU seconds, user and system, and peak MiB, of a process and its children."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout is not None
        printed = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or ": PASS\n" not in printed:
        raise SystemExit(f"{' '.join(command)} failed:\n{printed}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=ROOT.parent / "shared/bench")
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--runs", type=int, default=7, help="the median is reported")
    options = parser.parse_args()
    baseline = options.programs / "gpgpu-sim-baseline.csv"
    if not baseline.exists():
        raise SystemExit(f"{baseline} is absent; name its folder with --programs")

    print(f"{'program':12} {'CPU s':>7} {'MiB':>5} {'M instr/s':>10} {'peer s':>7} {'ratio':>6}")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for row in csv.DictReader(baseline.read_text().splitlines()):
            if (row["config"], row["mode"]) != ("SM7_QV100", "timing"):
                continue
            name = row["program"]
            program = f"{folder}/{name}"
            source = options.programs / f"{name}.cu"
            subprocess.run(["nvcc", "-O2", "-cudart=shared", source, "-o", program], check=True)
            command = [options.warpsim, "run", program, "--gpu", "v100", "--threads", "1"]
            runs = [measure([*command, "--", row["size"]]) for _ in range(options.runs)]
            seconds = statistics.median(cpu for cpu, _ in runs)
            memory = max(peak for _, peak in runs)
            rate = int(row["ptx_warp_instructions"]) / seconds / 1e6
            peer = float(row["user_cpu_s"])
            ratios.append(peer / seconds)
            print(
                f"{name:12} {seconds:7.3f} {memory:5.0f} {rate:10.1f} {peer:7.1f} {ratios[-1]:6.0f}"
            )
    print(f"geometric mean: {statistics.geometric_mean(ratios):.0f} times GPGPU-Sim's speed")


if __name__ == "__main__":
    main()
