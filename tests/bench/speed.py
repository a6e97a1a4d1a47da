"""Times the baseline's programs under warpsim, and compares them with GPGPU-Sim. Needs nvcc."""

import csv
import statistics
import tempfile
from pathlib import Path

from measure import BASELINE, Run, build, parser_for, run_once, simulate


def checked(run: Run, name: str) -> Run:
    if ": PASS\n" not in run.printed:
        raise SystemExit(f"{name} did not pass:\n{run.printed[-2000:]}")
    return run


def main() -> None:
    parser = parser_for(__doc__, runs=7)
    parser.add_argument("--programs", type=Path, default=BASELINE)
    parser.add_argument(
        "--peer",
        type=Path,
        help="a command that runs a program under GPGPU-Sim, given its name and size; "
        "without it, the baseline's recorded times are used",
    )
    options = parser.parse_args()
    baseline = options.programs / "gpgpu-sim-baseline.csv"
    if not baseline.exists():
        raise SystemExit(f"{baseline} is absent; name its folder with --programs")

    print("program        CPU s   MiB  M instr/s  peer s  peer MiB  ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for row in csv.DictReader(baseline.read_text().splitlines()):
            if (row["config"], row["mode"]) != ("SM7_QV100", "timing"):
                continue
            name, size = row["program"], row["size"]
            program = build(options.programs / f"{name}.cu", Path(folder))
            ours = simulate(options, [program, "--gpu=v100", "--threads=1", "--", size])
            checked(ours, name)
            peer = Run(0, float(row["user_cpu_s"]), float(row["peak_rss_mib"]), "")
            if options.peer:
                peer = checked(run_once([options.peer, name, size]), f"{name} under the peer")
            ratios.append(peer.cpu / ours.cpu)
            print(
                f"{name:12} {ours.cpu:7.3f} {ours.mib:5.0f} {ours.millions_a_second:10.1f} "
                f"{peer.cpu:7.1f} {peer.mib:9.0f} {ratios[-1]:6.0f}",
                flush=True,
            )
    print(f"geometric mean: {statistics.geometric_mean(ratios):.0f} times GPGPU-Sim's speed")


if __name__ == "__main__":
    main()
