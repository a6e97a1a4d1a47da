"""Measures fixed costs, and how time and memory hold up as the work grows. Needs nvcc."""

import argparse
import csv
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import BASELINE, ROOT, Command, build, parser_for, run, run_once, simulate
from wide import serial_percent

# A baseline program's work grows with this power of its size, which is a multiple of the step.
GROWTH = {
    "sgemm_tiled": (3, 32),
    "wmma_gemm": (3, 64),
    "stencil": (3, 8),
    "mandelbrot": (2, 16),
}
ONE_THREAD = ["--gpu=h100", "--threads=1"]


def start_up(options: argparse.Namespace, folder: Path) -> None:
    examples = [e for e in (ROOT / "traces").glob("*/*.yaml") if e.stem == e.parent.name]
    times = {
        e.stem: run([options.warpsim, "run", e, "--gpu=h100"], options.runs).wall for e in examples
    }
    smallest = min(times, key=times.__getitem__)
    print(f"the smallest example, {smallest}: {1e3 * times[smallest]:.1f} ms")

    stress = build(Path(__file__).with_name("stress.cu"), folder)
    for kind in ["queued", "awaited"]:
        few, many = (
            run([options.warpsim, "run", stress, *ONE_THREAD, "--", kind, count], options.runs)
            for count in ["1", "10001"]
        )
        print(f"an empty launch, {kind}: {100 * (many.wall - few.wall):.1f} microseconds")

    header, entry, body = (ROOT / "traces/daxpy/daxpy.ptx").read_text().partition(".visible .entry")
    kernels = (entry + body.replace("daxpy", f"k{i}") for i in range(10**7 // len(body) + 1))
    (folder / "large.ptx").write_text(header + "".join(kernels))
    (folder / "large.yaml").write_text(
        "ptx: large.ptx\nlaunches:\n  - {kernel: k0, grid: 1, block: 32, args: [0, 0.0, 0, 0]}\n"
    )
    seconds = run([options.warpsim, "run", folder / "large.yaml"], options.runs).wall
    print(f"a launch from a 10 MB module: {seconds:.3f} s")

    few, many = (
        simulate(options, [stress, *ONE_THREAD, "--", "chase", count]) for count in ["1", "1000001"]
    )
    print(f"one warp chasing pointers: {many.wall - few.wall:.2f} microseconds a load")


def sizes_of(options: argparse.Namespace, factors: list[float]) -> dict[str, list[str]]:
    """By baseline program, the sizes that take so many times its default work."""
    sizes = {}
    for row in csv.DictReader(
        (options.programs / "gpgpu-sim-baseline.csv").read_text().splitlines()
    ):
        power, step = GROWTH.get(row["program"], (1, 1))
        sizes[row["program"]] = [
            str(round(int(row["size"]) * work ** (1 / power) / step) * step) for work in factors
        ]
    return sizes


def growth(options: argparse.Namespace, folder: Path) -> None:
    print("ns an instruction    x1     x10    x100  2 threads  serial %  two at once")
    for name, sizes in sizes_of(options, [1, 10, 100]).items():
        program = build(options.programs / f"{name}.cu", folder)
        runs = [simulate(options, [program, "--gpu=v100", "--threads=1", "--", s]) for s in sizes]
        threaded: Command = [program, "--gpu=v100", "--threads=2", "--", sizes[2]]
        two = simulate(options, threaded)
        if two.results != runs[2].results:
            raise SystemExit(f"{name} gives other results with two threads")
        with ThreadPoolExecutor() as pool:
            shared = max(r.wall for r in pool.map(simulate, [options] * 2, [threaded] * 2))
        speed_up = runs[2].wall / two.wall
        print(
            f"{name:15}",
            *(f"{1e3 / r.millions_a_second:7.0f}" for r in runs),
            f"{speed_up:10.2f} {serial_percent(speed_up):9.0f} {shared / runs[2].wall:12.2f}",
            flush=True,
        )


def huge(options: argparse.Namespace, folder: Path) -> None:
    stress = build(Path(__file__).with_name("stress.cu"), folder)
    for kind, small in [("short_blocks", 1000), ("gathers", 40)]:
        counts = [
            simulate(options, [stress, "--functional", "--", kind, str(amount)]).instructions
            for amount in [small, 2 * small]
        ]
        amount = small * (2 * 10**9 // (counts[1] - counts[0]) + 1)
        result = simulate(options, [stress, "--gpu=h100", "--", kind, str(amount)])
        print(
            f"{kind}: {result.instructions / 1e9:.2f} billion instructions in {result.wall:.0f} s, "
            f"{result.mib:.0f} MiB with 32 MiB of buffers",
            flush=True,
        )


def sweeps(options: argparse.Namespace, folder: Path) -> None:
    print("16 sizes of L2   million instructions  seconds")
    for name, [size] in sizes_of(options, [1]).items():
        program, trace = build(options.programs / f"{name}.cu", folder), folder / "sweep.wtrace"
        work = 5e6 / simulate(options, [program, "--functional", "--", size]).instructions
        [size] = sizes_of(options, [work])[name]
        run_once([options.warpsim, "trace", program, "-o", trace, "--", size])
        sweep: Command = [options.warpsim, "sweep", trace, "--vary=l2.size=4MiB:64MiB:4MiB"]
        seconds = run_once([*sweep, "--out", folder / "study"]).wall
        rows = list(csv.DictReader((folder / "study/results.csv").read_text().splitlines()))
        millions = sum(int(row["ptx_warp_instructions"]) for row in rows) / 16e6
        print(f"{name:20} {millions:14.1f} {seconds:10.1f}", flush=True)


def pages(options: argparse.Namespace, folder: Path) -> None:
    print("more time with --html  default size  ten times the work")
    for name, sizes in sizes_of(options, [1, 10]).items():
        program = build(options.programs / f"{name}.cu", folder)
        costs = []
        for size in sizes:
            plain: Command = [options.warpsim, "run", program, *ONE_THREAD]
            commands: list[Command] = [
                [*plain, *page, "--", size] for page in [[], [f"--html={folder}/page.html"]]
            ]
            # In turns, so that a host whose speed drifts favours neither.
            pairs = [[run_once(command).cpu for command in commands] for _ in range(options.runs)]
            more = statistics.median(with_page / without for without, with_page in pairs) - 1
            costs.append(f"{more:+14.0%}")
        print(f"{name:20}", *costs, flush=True)


def gpus(options: argparse.Namespace, folder: Path) -> None:
    print("time over one GPU's   seven idle  all eight at work")
    program = build(Path(__file__).with_name("many_gpus.cu"), folder)
    for kernel in ["stream", "compute"]:
        system: Command = [options.warpsim, "run", program, "--system=dgx-a100", "--threads=1"]
        commands = [
            [*system, f"--gpus={n}", "--", kernel, used]
            for n, used in [("1", "1"), ("8", "1"), ("8", "8")]
        ]
        rounds = [[run_once(command).cpu for command in commands] for _ in range(options.runs)]
        ratios = (statistics.median(times[i] / times[0] for times in rounds) for i in (1, 2))
        print(f"{kernel:20}", *(f"{ratio:12.2f}" for ratio in ratios), flush=True)


def wgmma(options: argparse.Namespace, folder: Path) -> None:
    example = ROOT / "traces/warpgroup_matmul/warpgroup_matmul.yaml"
    text = example.read_text().replace("ptx: ", f"ptx: {example.parent}/")
    for old, new in [("262144", f"{2048 * 2048}"), ("512", "2048"), ("[4, 4]", "[16, 16]")]:
        text = text.replace(old, new)
    (folder / example.name).write_text(text)
    product = run([options.warpsim, "run", folder / example.name, *ONE_THREAD], options.runs)
    print(f"2048 x 2048 x 2048, with its values checked: {product.wall:.1f} s")


def main() -> None:
    parts = {
        "start-up": start_up,
        "growth": growth,
        "huge": huge,
        "sweeps": sweeps,
        "pages": pages,
        "gpus": gpus,
        "wgmma": wgmma,
    }
    parser = parser_for(__doc__, runs=1)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--programs", type=Path, default=BASELINE)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](options, Path(folder))


if __name__ == "__main__":
    main()
