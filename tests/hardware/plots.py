"""The plots of docs/validation.md."""

import math
from pathlib import Path

import matplotlib
from errors import Row
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

# Text stays text, and the same figures give the same file.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpsim", "font.size": 9})
CARD, WARPSIM = "#444444", "#1b6ec2"


def panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(10, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, metadata={"Date": None})


def plot_cycles(cards: dict[str, list[Row]], path: Path) -> None:
    """Simulated against measured cycles, with a band of 10% either way."""
    figure, axes = panels(len(cards), 3, 3.2)
    for plot, (card, rows) in zip(axes, cards.items(), strict=True):
        cycles = [int(row[side]) for row in rows for side in ("cycles", "sim_cycles")]
        ends = [min(cycles) / 1.5, max(cycles) * 1.5]
        plot.fill_between(ends, [0.9 * e for e in ends], [1.1 * e for e in ends], color="#dddddd")
        for kind, colour in [("calibration", "#d9822b"), ("test", WARPSIM), ("published", WARPSIM)]:
            if chosen := [row for row in rows if row.get("set", "published") == kind]:
                sides = ([int(row[side]) for row in chosen] for side in ("cycles", "sim_cycles"))
                plot.loglog(*sides, ".", color=colour, label=kind)
        plot.set(
            title=card, xlim=ends, ylim=ends, xlabel="card's cycles", ylabel="simulated cycles"
        )
        plot.legend(frameon=False)
    save(figure, path)


def plot_curves(curves: dict[str, list[Row]], path: Path) -> None:
    """Each row has an `x` and its `axis`, and a `value` and `sim_value` in `unit`."""
    figure, axes = panels(len(curves), 4, 2.3)
    for plot, (name, rows) in zip(axes, curves.items(), strict=True):
        rows = sorted(rows, key=lambda row: float(row["x"]))
        x = [float(row["x"]) for row in rows]
        plot.plot(x, [float(row["value"]) for row in rows], "o-", color=CARD, label="card", ms=3)
        plot.plot(
            x, [float(row["sim_value"]) for row in rows], ".--", color=WARPSIM, label="warpsim"
        )
        if x[0] > 0 and x[-1] > 200 * x[0]:
            plot.set_xscale("log")
            plot.xaxis.set_minor_formatter(NullFormatter())
        plot.xaxis.set_major_formatter(EngFormatter(sep=""))
        plot.set_title(name, fontsize=9)
        plot.set(xlabel=rows[0]["axis"], ylabel=rows[0]["unit"], ylim=(0, None))
    axes[0].legend(frameon=False)
    save(figure, path)
