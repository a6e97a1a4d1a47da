#!/usr/bin/env python3
"""Simulates the committed measurements, and rewrites the tables and plots of docs/validation.md.

Needs nvcc and Matplotlib. It also rewrites what the built-in profiles say of their validation.
"""

import argparse
import itertools
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import curves
import probe
import transfers
import validate
from errors import Row, error, short_launches, summarise
from record_suite import HARDWARE, ROOT, commit_of_checkout, read_rows, write_rows

FIGURES = HARDWARE / "figures"
PAGE = ROOT / "docs/validation.md"
CALIBRATED_CARD = "h100"
ERROR_HEADINGS = ["Mean", "90th percentile", "Worst"]

Table = list[list[str]]


def save(name: str, rows: Iterable[Row], columns: list[str]) -> None:
    print(name, flush=True)
    commit = {"commit": commit_of_checkout()}
    write_rows(FIGURES / f"{name}.csv", [{c: row[c] for c in columns} | commit for row in rows])


def simulate_card(card: str, warpsim: str) -> None:
    rows = [row for row in read_rows(HARDWARE / card / "suite.csv") if row["set"] != "overhead"]
    flags = [validate.gpu_option(card)]
    save(f"suite-{card}", validate.simulate(rows, warpsim, flags), validate.SAVED)
    if card == CALIBRATED_CARD:
        save(f"ptx-{card}", validate.simulate(rows, warpsim, flags, ptx_only=True), validate.SAVED)
    if (hopper := HARDWARE / card / "hopper.csv").exists():
        save(f"hopper-{card}", validate.simulate(read_rows(hopper), warpsim, flags), validate.SAVED)
    if (HARDWARE / card / "probes.csv").exists():
        options = argparse.Namespace(gpu=card, warpsim=warpsim, only="", set=[])
        columns = ["program", "probe", "units", "cycles", "sim_cycles"]
        save(f"probes-{card}", probe.figures(options), columns)


def saved(kind: str) -> dict[str, list[Row]]:
    paths = sorted(FIGURES.glob(f"{kind}-*.csv"))
    return {path.stem.removeprefix(f"{kind}-"): read_rows(path) for path in paths}


def grouped(rows: list[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def published() -> dict[str, list[Row]]:
    """Without the H100's rows, which only settle the clock of the others."""
    cards = grouped(read_rows(HARDWARE / "published/figures.csv"), lambda row: row["gpu"])
    return {card: rows for card, rows in cards.items() if card != CALIBRATED_CARD}


def kernels_table() -> Table:
    table = [["GPU", "Kernels", "Count", *ERROR_HEADINGS, "Short launches", "Their mean"]]
    sets = []
    for card, rows in saved("suite").items():
        if card != CALIBRATED_CARD:
            sets.append((card, "Suite", rows))
            continue
        parts = grouped(rows, lambda row: row["set"])
        sets += [(card, "Suite, calibration", parts["calibration"])]
        sets += [(card, "Suite, test", parts["test"])]
        sets += [(card, "Suite, from PTX alone", saved("ptx")[card])]
    sets += [(card, "Published", rows) for card, rows in published().items()]
    for card, name, rows in sets:
        short = summarise(short_launches(rows))
        short_cells = short.cells()[:2] if short.count else ["0", ""]
        table.append([f"`{card}`", name, *summarise(rows).cells(), *short_cells])
    return table


def hopper_table() -> Table:
    table = [["GPU", "Kernels", "Count", *ERROR_HEADINGS]]
    for card, rows in saved("hopper").items():
        parts = {"All": rows} | grouped(rows, lambda row: f"`{row['program']}.cu`")
        shown = parts if card == CALIBRATED_CARD else {"All": rows}
        table += [[f"`{card}`", name, *summarise(part).cells()] for name, part in shown.items()]
    return table


def rounds_table() -> Table:
    table = [["Round", "Model", "Count", *ERROR_HEADINGS, "Mean of ours", "Mean of public"]]
    for number, today in saved("round").items():
        first = read_rows(HARDWARE / "rounds" / number / "first_sight.csv")
        for model, rows in [("At first sight", first), ("Today's, which has seen them", today)]:
            parts = grouped(rows, lambda row: row["set"])
            means = (f"{summarise(parts[part]).mean:.1%}" for part in ("own", "public"))
            table.append([number, model, *summarise(rows).cells(), *means])
    return table


def counters_table() -> Table:
    table = [["Counter", "Kernels", "Count", *ERROR_HEADINGS]]
    for name, kind, figure in [
        ("Warp instructions", "suite", "warp_instructions"),
        ("Estimated registers", "ptx", "registers"),
        ("DRAM bytes read, over 1 MB", "suite", "dram_read_bytes"),
    ]:
        parts = grouped(saved(kind)[CALIBRATED_CARD], lambda row: row["set"])
        table += [[name, part, *summarise(parts[part], figure).cells()] for part in sorted(parts)]
    return table


def worst_table() -> Table:
    table = [["GPU", "The three worst kernels"]]
    for card, rows in (saved("suite") | published()).items():
        errors = [(error(row, "cycles") or 0, row["kernel"]) for row in rows]
        worst = sorted(errors, key=lambda pair: -abs(pair[0]))[:3]
        table.append([f"`{card}`", ", ".join(f"`{kernel}` {e:+.0%}" for e, kernel in worst)])
    return table


def working_sets() -> dict[str, list[Row]]:
    """As curves of the cycles that a MiB takes."""
    points = [
        {
            "name": f"{card}, {row['probe'].split('.')[0].replace('_', ' ').replace('sm', 'SM')}",
            "x": row["probe"].split("MiB")[1],
            "axis": "working set, MiB",
            "unit": "cycles per MiB",
            "value": str(int(row["cycles"]) / int(row["units"])),
            "sim_value": str(int(row["sim_cycles"]) / int(row["units"])),
        }
        for card, rows in saved("probes").items()
        for row in rows
        if row["program"] == "working_set"
    ]
    return grouped(points, lambda point: point["name"])


def knee(curve: list[Row], side: str) -> float:
    """Where a curve last rises through the middle of its lowest and its last value."""
    points = [(float(point["x"]), float(point[side])) for point in curve]
    middle = (min(y for _, y in points) + points[-1][1]) / 2
    return max(
        x + (next_x - x) * (middle - y) / (next_y - y)
        for (x, y), (next_x, next_y) in itertools.pairwise(points)
        if y < middle <= next_y
    )


def working_sets_table() -> Table:
    table = [["Re-read by", "Points", *ERROR_HEADINGS, "Card's knee", "warpsim's knee"]]
    for name, curve in working_sets().items():
        knees = (f"{knee(curve, side):.1f} MiB" for side in ("value", "sim_value"))
        table.append([name, *summarise(curve, "value").cells(), *knees])
    return table


def published_curves() -> dict[str, list[Row]]:
    return grouped(read_rows(FIGURES / "curves.csv"), lambda row: row["curve"])


def curves_table() -> Table:
    rows = [[name, *summarise(c, "value").cells()] for name, c in published_curves().items()]
    return [["Curve", "Points", *ERROR_HEADINGS], *rows]


def probes_table() -> Table:
    return [["GPU", "Probes", "Count", *ERROR_HEADINGS]] + [
        [f"`{card}`", f"`{program}.cu`", *summarise(probes).cells()]
        for card, rows in saved("probes").items()
        for program, probes in grouped(rows, lambda row: row["program"]).items()
        if program != "working_set"
    ]


def transfers_table() -> Table:
    curves = grouped(read_rows(FIGURES / "transfers.csv"), transfers.group_of)
    rows = [[*name.split("|"), *summarise(c, "microseconds").cells()] for name, c in curves.items()]
    return [["System", "Measurement", "Points", *ERROR_HEADINGS], *rows]


def power_table() -> Table:
    sets = grouped(read_rows(FIGURES / "power.csv"), lambda row: f"`{row['gpu']}`|{row['source']}")
    rows = [[*name.split("|"), *summarise(s, "power_w").cells()] for name, s in sets.items()]
    return [["GPU", "Source", "Kernels", *ERROR_HEADINGS], *rows]


TABLES = {
    "transfers": transfers_table,
    "power": power_table,
    "kernels": kernels_table,
    "hopper": hopper_table,
    "rounds": rounds_table,
    "counters": counters_table,
    "worst": worst_table,
    "working sets": working_sets_table,
    "curves": curves_table,
    "probes": probes_table,
}


def markdown(table: Table) -> str:
    rule = ["--:" if re.fullmatch(r"[\d.]*(%| MiB)?", cell) else "---" for cell in table[1]]
    return "".join(f"| {' | '.join(row)} |\n" for row in [table[0], rule, *table[1:]])


def with_tables(page: str) -> str:
    """Each table follows a comment that names it."""
    return re.sub(
        r"<!-- (.+) -->\n(?:\|.*\n)*",
        lambda found: f"<!-- {found[1]} -->\n{markdown(TABLES[found[1]]())}",
        page,
    )


def validations() -> dict[str, str]:
    """By profile, the mean error on kernels that nothing was calibrated on."""
    lines = {}
    for origin, cards in [("published", published()), ("measured", saved("suite"))]:
        for card, rows in cards.items():
            held_out = [r for r in rows if card != CALIBRATED_CARD or r["set"] == "test"]
            found = summarise(held_out)
            lines[card] = f"mean cycle error {found.mean:.0%} on {found.count} {origin} kernels"
    return lines


def write_page() -> None:
    import plots  # Matplotlib is needed for nothing else.

    PAGE.write_text(with_tables(PAGE.read_text()))
    suites = {
        card: [row if card == CALIBRATED_CARD else row | {"set": "test"} for row in rows]
        for card, rows in saved("suite").items()
    }
    plots.plot_cycles(published() | suites, PAGE.parent / "images/cycles.svg")
    plots.plot_curves(working_sets(), PAGE.parent / "images/working-sets.svg")
    plots.plot_curves(published_curves(), PAGE.parent / "images/curves.svg")
    for card, line in validations().items():
        if (profile := ROOT / f"configs/{card}.yaml").exists():
            text = re.sub(r"(?m)^validation: .*", f"validation: {line}", profile.read_text())
            profile.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument(
        "--simulate",
        nargs="*",
        choices=[*validate.CARDS, "curves", "transfers"],
        default=[*validate.CARDS, "curves", "transfers"],
        help="only these; the others keep their saved figures",
    )
    options = parser.parse_args()
    for card in options.simulate:
        if card == "curves":
            points = curves.each_curve(argparse.Namespace(warpsim=options.warpsim, only="", set=[]))
            save(
                "curves",
                itertools.chain(*points),
                ["curve", "x", "axis", "unit", "value", "sim_value"],
            )
        elif card == "transfers":
            rows = transfers.figures(options.warpsim)
            save("transfers", rows, list(rows[0]))
        else:
            simulate_card(card, options.warpsim)
    write_page()


if __name__ == "__main__":
    main()
