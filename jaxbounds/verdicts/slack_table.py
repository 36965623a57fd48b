"""What `slack` returns."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.numerals import power
from ..methods.evidence import Limits
from .proofs.chain import Chance, Link
from .rules import VIOLATED, tail_verdict
from .tabular import Row, Tabular
from .text import aligned, paragraph

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LIMITS = ("probability", "lower", "upper")
COLUMNS = {
    "step": "str",
    "quantity": "str",
    **dict.fromkeys([*_LIMITS, *(f"log10_{name}" for name in _LIMITS), "log10_ratio"], "float64"),
    "method": "str",
    "converged": "bool",
    "broken": "bool",
}


@dataclass(frozen=True, repr=False)
class Slack(Tabular):
    """A row for each link, from the truth up to the bound.

    `log10_ratio` is what a row's step loses: its probability over the last row's, or None if either is 0.
    `broken` marks a row that is surely below the last, which would refute its step.
    """

    columns = COLUMNS
    title: str = ""
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(
        links: list[Link], confidence: float, description: str, title: str, notes: tuple[str, ...]
    ) -> Slack:
        measured = [(step, quantity, chance) for step, quantity, chance in links if chance is not None]
        before = [None, *(chance for _, _, chance in measured)]
        rows = [_row(*link, last) for link, last in zip(measured, before, strict=False)]
        return Slack(rows, confidence, description, title, notes)

    @property
    def violations(self) -> list[Row]:
        return [row for row in self.rows if row["broken"]]

    @property
    def log10_slack(self) -> float | None:
        """The bound over the truth, in decades: the sum of the rows' `log10_ratio`."""
        return _ratio(self.rows[-1]["log10_probability"], self.rows[0]["log10_probability"])

    def __str__(self) -> str:
        cells = [["step", "quantity", "value", "interval", "loses"], *map(_cells, self.rows)]
        lines = [*paragraph(self.description), f"Slack of {self.title}", "", *aligned(cells), ""]
        steps = [row for row in self.rows if row["log10_ratio"] is not None]
        if self.log10_slack is not None and steps:
            worst = max(steps, key=lambda row: row["log10_ratio"])
            lines.append(
                f"The bound is {power(self.log10_slack)}× the truth. The costliest step: {worst['step']}."
            )
        notes = [*self.notes, *(f"The step '{row['step']}' is false here." for row in self.violations)]
        if short := [row["step"] for row in self.rows if not row["converged"]]:
            notes.append(f"Short of the accuracy asked for: {', '.join(short)}.")
        if not all(map(_known, self.rows)):
            notes.append(f"All intervals hold at once with probability {100 * self.confidence:.6g}%.")
        return "\n".join([*lines, *paragraph("\n".join(notes))])

    def plot(self, path: str | os.PathLike[str] | None = None, *, ax: Axes | None = None) -> Figure:
        """A waterfall from the truth up to the bound, with a bar for each step. A `path` saves it."""
        from ..plots.canvas import save
        from ..plots.waterfall import waterfall

        labelled = [{**row, "value": _value(row), "loses": _loses(row)} for row in self.rows]
        figure = waterfall(labelled, f"Slack of {self.title}", ax)
        if path is not None:
            save(figure, path)
        return figure


def _ratio(after: float, before: float) -> float | None:
    return after - before if math.isfinite(after) and math.isfinite(before) else None


def _row(step: str, quantity: str, chance: Chance, last: Chance | None) -> Row:
    logs = dict(zip(_LIMITS, chance[:3], strict=True))
    ratio = last and _ratio(chance.value, last.value)
    # Scaled below 1, since a sum above it is a link like any other, and not vacuous.
    lift = max(chance.upper, 0.0) + 1
    before = last and Limits(*(each - lift for each in last[:3]))
    return {
        "step": step,
        "quantity": quantity,
        **{name: float(np.exp(log)) for name, log in logs.items()},
        **{f"log10_{name}": log / math.log(10) for name, log in logs.items()},
        "log10_ratio": None if ratio is None else ratio / math.log(10),
        "method": "+".join(chance.methods) or "exact",
        "converged": chance.converged,
        "broken": before is not None
        and tail_verdict(chance.upper - lift, before, "upper", "exact") == VIOLATED,
    }


def _value(row: Row) -> str:
    unseen = row["log10_probability"] == -math.inf < row["log10_upper"]
    return f"< {power(row['log10_upper'])}" if unseen else power(row["log10_probability"])


def _loses(row: Row) -> str:
    return "" if row["log10_ratio"] is None else f"{power(row['log10_ratio'])}×"


def _known(row: Row) -> bool:
    return row["method"] in ("exact", "formula") and row["converged"]


def _cells(row: Row) -> list[str]:
    lower, upper = power(row["log10_lower"]), power(row["log10_upper"])
    interval = row["method"] if _known(row) else f"[{lower}, {upper}]"
    return [row["step"], row["quantity"], _value(row), interval, _loses(row)]
