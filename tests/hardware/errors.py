"""Errors of simulated figures, which a row holds beside the card's under names with `sim_`."""

import math
import statistics
from dataclasses import dataclass

Row = dict[str, str]

SHORT_CYCLES = 20_000
# Below this, instructions and constants are much of what a card reads.
MINIMUM_DRAM_BYTES = 1_000_000


def error(row: Row, figure: str) -> float | None:
    """Signed and relative, or None if the card's figure is missing or too small to compare."""
    if not row.get(figure) or figure.startswith("dram") and float(row[figure]) < MINIMUM_DRAM_BYTES:
        return None
    return float(row[f"sim_{figure}"]) / float(row[figure]) - 1


@dataclass
class Summary:
    """Of absolute errors."""

    count: int
    mean: float
    ninetieth: float
    worst: float

    def cells(self) -> list[str]:
        return [str(self.count), *(f"{e:.1%}" for e in (self.mean, self.ninetieth, self.worst))]


def summarise(rows: list[Row], figure: str = "cycles") -> Summary:
    errors = sorted(abs(e) for row in rows if (e := error(row, figure)) is not None)
    if not errors:
        return Summary(0, 0, 0, 0)
    ninetieth = errors[math.ceil(0.9 * len(errors)) - 1]
    return Summary(len(errors), statistics.mean(errors), ninetieth, errors[-1])


def short_launches(rows: list[Row]) -> list[Row]:
    return [row for row in rows if int(row["cycles"]) <= SHORT_CYCLES]


def print_launch(name: str, row: Row, figures: list[str]) -> None:
    errors = (error(row, figure) for figure in figures)
    columns = "".join(f"{'-':>9}" if e is None else f"{e:>+9.1%}" for e in errors)
    print(
        f"{name:<50.50}{int(row['cycles']):>11,}{int(row['sim_cycles']):>11,}{columns}", flush=True
    )


def print_summaries(title: str, rows: list[Row], figures: list[str]) -> None:
    lines = {figure: summarise(rows, figure) for figure in figures}
    lines[f"cycles, up to {SHORT_CYCLES:,}"] = summarise(short_launches(rows))
    print(f"\n{title:<38}{'kernels':>9}{'mean':>9}{'90th':>9}{'worst':>9}")
    for name, summary in lines.items():
        print(f"  {name:<36}" + "".join(f"{cell:>9}" for cell in summary.cells()))
