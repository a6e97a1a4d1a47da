#!/usr/bin/env python3
"""Fits the profiles' `power` and `energy` keys, and checks them on kernels that the fit never sees.

Both need nvcc and the ../shared folder. published.py describes the FOLDER that `check` takes.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np  # type: ignore[import-not-found, unused-ignore]

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from errors import Row, error, summarise
from published import MANIFEST, Launch, time_launch
from record_suite import HARDWARE, ROOT, SOURCES, read_rows, run_checked, write_rows

PUBLISHED = ROOT.parent / "shared/reference"
COUNTERS = {
    "sm_cycle": ["sm_active_cycles"],
    "instruction": ["warp_instructions"],
    "lane": ["thread_instructions"],
    **{unit: [f"flop_{unit}"] for unit in ("fp32", "fp64", "half", "tensor")},
    "sfu": ["busy_sfu"],
    "shared": ["shared_wavefronts"],
    "l1": ["l1_sectors"],
    "l2": ["l2_sectors"],
    "dram": ["dram_read_bytes", "dram_write_bytes"],
}
MEASURED = "h100", "h200"
# Name in the published files, core MHz, DRAM MHz, SMs, and an estimate of the idle watts.
BOARDS = {
    "p100": ("P100", 1328, 715, 56, 32),
    "v100": ("V100", 1380, 877, 80, 38),
    "a100": ("A100", 1410, 1215, 108, 55),
    "gtx1080ti": ("GTX 1080 Ti", 1600, 5500, 28, 55),
}
# The nearest fitted board, the ratio of rated powers, SMs and core MHz.
SCALED = {
    "gtx1080": ("gtx1080ti", 180 / 250, 20, 1733),
    "titanx-maxwell": ("gtx1080ti", 1.0, 24, 1076),
    "rtx2080ti": ("v100", 1.0, 68, 1545),
}
# The pull towards the H100's proportions, chosen by leaving out one fitted application at a time.
STIFFNESS = 1e-3

# By term: watts and picojoules, or the events per picosecond that they multiply.
Terms = dict[str, float]
Sample = tuple[Terms, float]


def solve(samples: list[Sample], idle: float, prior: Terms, stiffness: float) -> Terms:
    """Least relative squares over logarithms, so that every term stays positive."""
    start = {"active": 10.0} | {term: prior[term] for term in COUNTERS}
    watts = np.array([power for _, power in samples])
    rows = [({"active": 1.0} | rates) for rates, _ in samples]
    shares = np.array([[row.get(term, 0) * start[term] for term in start] for row in rows])
    # Only the spread of the energies' factors is penalised, so their common scale is free.
    pull = np.pad(stiffness * (np.eye(len(COUNTERS)) - 1 / len(COUNTERS)), (1, 0))
    logs = np.zeros(len(start))
    for _ in range(1000):
        slopes = shares * np.exp(logs) / watts[:, None]
        residuals = slopes.sum(axis=1) + idle / watts - 1
        curvature = slopes.T @ slopes / len(rows) + pull + 1e-6 * np.eye(len(start))
        step = np.linalg.solve(curvature, slopes.T @ residuals / len(rows) + pull @ logs)
        logs -= np.clip(step / 2, -0.5, 0.5)
    return {"idle": idle} | {term: start[term] * math.exp(logs[i]) for i, term in enumerate(start)}


def compare(terms: Terms, sample: Sample) -> Row:
    events = sum(terms[term] * rate for term, rate in sample[0].items())
    return {"power_w": str(sample[1]), "sim_power_w": str(terms["idle"] + terms["active"] + events)}


def print_errors(title: str, rows: list[Row]) -> None:
    count, mean, ninetieth, worst = summarise(rows, "power_w").cells()
    print(f"# {title}: {count} kernels, mean {mean}, 90th percentile {ninetieth}, worst {worst}")


def print_block(gpu: str, terms: Terms, sources: dict[str, str], default: str) -> None:
    lines = {term: f"{term}: {float(f'{value:.3g}'):g}" for term, value in terms.items()}
    print(f"{gpu}:")
    for section, unit, names in ("power", "W", ["idle", "active"]), ("energy", "pJ", [*COUNTERS]):
        print(f"  {section}:")
        for term in names:
            print(f"    {lines[term] + unit:<33}# {sources.get(term, default)}")
    print(f"    {'link: 80pJ':<33}# estimate: 10 pJ a bit\n", flush=True)


def simulate(warpsim: Path, gpu: str, inputs: list[str | Path], repeated: str = "") -> list[Launch]:
    meter = "env", "POWER_TWICE=1", f"POWER_KERNELS={repeated}"
    with tempfile.NamedTemporaryFile(suffix=".json") as results:
        run_checked(*meter, warpsim, "run", *inputs, f"--gpu={gpu}", "--json", results.name)
        return list(json.loads(Path(results.name).read_text())["kernels"])


def microbenchmarks(warpsim: Path, gpu: str) -> tuple[float, list[Sample]]:
    """The idle power, and warpsim's counts of events over the card's own times."""
    idle, *rows = (r for r in read_rows(HARDWARE / gpu / "power.csv") if r["program"] == "power")
    launches = {str(k["launch"]): k for k in simulate(warpsim, gpu, [HARDWARE / "power.cu"])}
    samples = []
    for row in rows:
        launch, picoseconds = launches.get(row["launch"]), 1e6 * float(row["microseconds"])
        if launch is None or row["kernel"] != launch["name"]:
            sys.exit(f"launch {row['launch']} of power.cu is no longer {row['kernel']}")
        counts = {t: sum(launch["counters"][name] for name in COUNTERS[t]) for t in COUNTERS}
        samples.append(({t: n / picoseconds for t, n in counts.items()}, float(row["power_w"])))
    return float(idle["power_w"]), samples


def hkbu_rows(gpu: str) -> list[Row]:
    rows, board = read_rows(PUBLISHED / "apps_hkbu_dvfs.csv"), BOARDS[gpu][:3]
    return [r for r in rows if (r["card"], int(r["core_mhz"]), int(r["mem_mhz"])) == board]


def hkbu_sample(row: Row) -> Sample:
    """HKBU counted neither lanes nor L1 sectors, so warps are full and the L1 passes everything."""
    l2 = float(row["l2_read_transactions"]) + float(row["l2_write_transactions"])
    dram = float(row["dram_read_transactions"]) + float(row["dram_write_transactions"])
    lanes = min(32, math.prod(map(int, row["block"].split("x"))))
    counts = {"instruction": float(row["inst_executed"]), "l1": l2, "l2": l2, "dram": 32 * dram}
    counts |= {"fp32": float(row["flop_count_sp"]), "fp64": float(row["flop_count_dp"])}
    counts["lane"] = lanes * counts["instruction"]
    counts["shared"] = float(row["shared_load_transactions"])
    return {t: n / (1e9 * float(row["value"])) for t, n in counts.items()}, float(row["power_w"])


def roofline_samples(card: str) -> Iterator[Sample]:
    """One for each intensity, averaged over the node's boards."""
    rows = [r for r in read_rows(PUBLISHED / "gpubenches_roofline_power.csv") if card in r["card"]]
    for steps in dict.fromkeys(row["inner_iters"] for row in rows):
        group = [row for row in rows if row["inner_iters"] == steps]
        flops = statistics.mean(float(row["value"]) for row in group) / 1e3
        dram = statistics.mean(float(row["gb_per_s"]) for row in group) / 1e3
        watts = statistics.mean(float(row["power_w"]) for row in group)
        bits = int(group[0]["type"].removeprefix("f"))
        # Beside the multiply-adds, a pair of elements takes about four instructions.
        lanes = flops / 2 + 4 * dram / (bits / 4)
        rates = {"instruction": lanes / 32, "lane": lanes, f"fp{bits}": flops}
        yield rates | {"l1": dram / 32, "l2": dram / 32, "dram": dram}, watts


def fit_published(gpu: str, prior: Terms) -> Terms:
    card, mhz, _, sms, idle = BOARDS[gpu]
    manifest = [row for row in read_rows(MANIFEST) if row["gpu"] == gpu]
    held_out = {row["program"] for row in manifest if row["source"] == "hkbu"}
    apps = [hkbu_sample(row) for row in hkbu_rows(gpu) if row["app"] not in held_out]
    roofline = list(roofline_samples(card))
    samples = [(rates | {"sm_cycle": sms * mhz / 1e6}, watts) for rates, watts in apps + roofline]
    terms = solve(samples, idle, prior, STIFFNESS)
    print_errors(f"{gpu}, fitted", [compare(terms, sample) for sample in samples])
    if apps:
        others = (samples[:i] + samples[i + 1 :] for i in range(len(apps)))
        fits = (solve(rest, idle, prior, STIFFNESS) for rest in others)
        print_errors(f"{gpu}, each left out", list(map(compare, fits, samples)))
    unseen = [t for t in COUNTERS if not any(rates.get(t) for rates, _ in apps + roofline)]
    sources = dict.fromkeys(unseen, "estimate: scaled from h100") | {"idle": "estimate"}
    names = ["HKBU"] * bool(apps) + ["benches"] * bool(roofline)
    print_block(gpu, terms, sources, f"fitted: {', '.join(names)}")
    return terms


def fit(warpsim: Path) -> None:
    fitted = {}
    for gpu in MEASURED:
        idle, samples = microbenchmarks(warpsim, gpu)
        fitted[gpu] = solve(samples, idle, dict.fromkeys(COUNTERS, 10.0), 0)
        print_errors(f"{gpu}, fitted", [compare(fitted[gpu], sample) for sample in samples])
        print_block(gpu, fitted[gpu], {"idle": "measured"}, "measured: fitted to power.cu")
    fitted |= {gpu: fit_published(gpu, fitted["h100"]) for gpu in BOARDS}
    for gpu, (base, rating, sms, mhz) in SCALED.items():
        # Fully loaded, each board is taken to draw the same share of its rated power.
        energy = rating * BOARDS[base][1] * BOARDS[base][3] / (sms * mhz)
        terms = {t: v * (energy if t in COUNTERS else rating) for t, v in fitted[base].items()}
        terms["dram"] = fitted["gtx1080ti"]["dram"]
        sources = {"dram": "estimate: gtx1080ti's GDDR"}
        print_block(gpu, terms, sources, f"estimate: scaled from {base}")


def result(gpu: str, source: str, card: Row, launch: Launch) -> Row:
    program = card.get("program") or card["app"]
    row = {"gpu": gpu, "source": source, "program": program, "kernel": card["kernel"]}
    row |= {"power_w": card["power_w"], "sim_power_w": f"{launch['power_w']:.1f}"}
    figures = f"{row['power_w']:>8}{row['sim_power_w']:>9}{error(row, 'power_w'):>+9.1%}"
    print(f"{gpu} {program}/{card['kernel']}".ljust(60) + figures, flush=True)
    return row


def check(warpsim: Path, folder: Path) -> Iterator[Row]:
    accelwattch = read_rows(PUBLISHED / "apps_accelwattch_gv100.csv")
    for row in read_rows(MANIFEST):
        if row["source"] in ("hkbu", "accelwattch"):
            cards = hkbu_rows(row["gpu"]) if row["source"] == "hkbu" else accelwattch
            key = row["program"], row["entry"]
            card = next(card for card in cards if (card["app"], card["kernel"]) == key)
            yield result(row["gpu"], row["source"], card, time_launch(row, folder, warpsim, []))
    for gpu in MEASURED:
        rows = [r for r in read_rows(HARDWARE / gpu / "power.csv") if r["program"] != "power"]
        for program in dict.fromkeys(row["program"] for row in rows):
            cards = [row for row in rows if row["program"] == program]
            names = "|".join(card["kernel"] for card in cards)
            sources = HARDWARE / "power_meter.cu", SOURCES / f"{program}.cu"
            launches = simulate(warpsim, gpu, [*sources, rf"--kernel=\b({names})\b"], names)
            for card in cards:
                second = [launch for launch in launches if card["kernel"] in launch["name"]][1]
                yield result(gpu, "suite", card, second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsim", type=Path, default=ROOT / "build/bin/warpsim")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("fit", help="print each profile's keys")
    checking = commands.add_parser("check", help="simulate the held-out kernels")
    checking.add_argument("folder", type=Path, help="the prebuilt executables")
    checking.add_argument("--csv", type=Path, help="save the cards' and warpsim's watts here")
    options = parser.parse_args()
    for path in options.warpsim, PUBLISHED, getattr(options, "folder", ROOT):
        if not path.exists():
            parser.error(f"{path} does not exist")
    if options.command == "fit":
        return fit(options.warpsim.resolve())
    print(f"{'kernel':<60}{'card, W':>8}{'warpsim':>9}{'error':>9}")
    rows = list(check(options.warpsim.resolve(), options.folder.resolve()))
    for group in dict.fromkeys((row["gpu"], row["source"]) for row in rows):
        print_errors(", ".join(group), [r for r in rows if (r["gpu"], r["source"]) == group])
    if options.csv:
        write_rows(options.csv, rows)


if __name__ == "__main__":
    main()
