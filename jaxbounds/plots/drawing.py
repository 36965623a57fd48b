"""One panel of the truth and the bounds: tails, radii or means."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..core.types import Floats
from .canvas import INK, MUTED, decades

Row = Mapping[str, Any]
Styles = Mapping[str, dict[str, Any]]
_FEW_POINTS = 8  # a line with no more points than this shows each
_MOST_MARKS = 40
_LABEL_HEIGHT = 0.2  # of the smallest panel
_TAIL = ("log10_probability", "log10_lower", "log10_upper")


def has(row: Row, column: str) -> bool:
    value = row.get(column)
    return value is not None and value == value


def series(rows: Iterable[Row], x: str, *columns: str) -> Floats:
    """x and the columns, one to a row of the result, at each distinct x where the last column is known."""
    points = {row[x]: [row.get(column) for column in columns] for row in rows if has(row, columns[-1])}
    table = np.array([[at, *points[at]] for at in sorted(points)], np.float64).reshape(-1, 1 + len(columns))
    return np.where(np.isfinite(table), table, np.nan).T


def of_bound(rows: list[Row], name: str) -> list[Row]:
    return [row for row in rows if row.get("bound") == name]


def _line(ax: Axes, at: Floats, values: Floats, **style: Any) -> None:
    ax.plot(at, values, marker="o" if len(at) <= _FEW_POINTS else None, markersize=4, **style)


def _truth(ax: Axes, at: Floats, value: Floats, lower: Floats, upper: Floats, floor: float) -> None:
    lower = np.fmax(lower, floor)
    ax.fill_between(at, lower, upper, color=INK, alpha=0.16, linewidth=0)
    if len(at) <= _FEW_POINTS:
        ax.vlines(at, lower, upper, color=INK, linewidth=1)
    _line(ax, at, value, color=INK, linewidth=2.3, zorder=3)
    # Where nothing was seen, only the upper limit is known.
    unseen = ~(value > floor)
    ax.plot(at[unseen], upper[unseen], "v", color=INK, markersize=4, markerfacecolor="none")


def draw_tails(ax: Axes, rows: list[Row], marks: list[Row], x: str, styles: Styles) -> None:
    # Each data-dependent bound fails with a probability of its own.
    own = rows[0].get("kind") == "failure"
    truths = [
        series(some, x, *_TAIL) for some in ([of_bound(rows, name) for name in styles] if own else [rows])
    ]
    bounds = {name: series(of_bound(rows, name), x, "log10_bound") for name in styles}
    seen = np.concatenate([truth[row] for truth in truths for row in (1, 3)])
    claimed = np.concatenate([values for _, values in bounds.values()] or [[]])
    # A bound far below the truth leaves the picture, so that the truth still fills it.
    deepest = np.nanmin(seen, initial=-1.0)
    depth = max(min(deepest, np.nanmin(claimed, initial=0.0)), 2 * deepest - 3)
    for name, (at, values) in bounds.items():
        _line(ax, at, np.minimum(values, 0), linewidth=1.6, **styles[name])
    for name, (at, value, lower, upper) in zip(styles if own else [""], truths, strict=True):
        _truth(ax, at, value, lower, upper, 2 * depth)
        if own and len(styles) > 1:
            ax.plot(at, np.fmax(value, upper), "o", color=styles[name]["color"], markersize=3, zorder=4)
    if np.isnan(seen).all():
        ax.text(0.5, 0.5, "the true probability is 0", transform=ax.transAxes, ha="center", color=MUTED)
    ax.set_ylim(1.04 * depth, -0.03 * depth)
    ax.margins(x=0.015)
    decades(ax)
    if x == "t":
        _marks(
            ax, [row for row in marks if has(row, "log10_bound") and row["bound"] in styles], styles, -depth
        )


def _marks(ax: Axes, marks: list[Row], styles: Styles, height: float) -> None:
    """Join each checked claim to its truth, and label the widest gaps that have room."""
    left, right = ax.get_xlim()
    labelled = [left]  # a label stands to the left of its mark, so the axis takes room as another would
    marks = [row for row in marks if left <= row["t"] <= right]
    if len({row["t"] for row in marks}) > _MOST_MARKS:
        return
    for row in sorted(marks, key=lambda row: -row["log10_bound"]):
        t, claim, truth = row["t"], row["log10_bound"], row["log10_probability"]
        color = styles[row["bound"]]["color"]
        style = {"color": color, "markeredgecolor": "white", "linewidth": 0.9, "markersize": 5.5, "zorder": 4}
        ax.plot([t, t], [min(claim, 0), truth], "o:", scalex=False, **style)
        wide = claim < 0 and max(height / 4, 2) < claim - truth < np.inf
        if wide and all(abs(t - other) > (right - left) / 8 for other in labelled):
            labelled.append(t)
            ax.set_ylim(bottom=min(ax.get_ylim()[0], truth - _LABEL_HEIGHT * height))
            label = f"bound / truth\n≈ $10^{{{claim - truth:.{int(claim - truth < 10)}f}}}$"
            place: Any = {"xytext": (-8, -8), "textcoords": "offset points", "ha": "right", "va": "top"}
            ax.annotate(label, (t, truth), color=color, fontsize=9, **place)
    if len(deltas := {row["delta"] for row in marks if has(row, "delta")}) == 1:
        ax.set_title(f"dots: each radius at δ = {deltas.pop():g}", loc="right", fontsize=10, color=MUTED)


def _sizes(ax: Axes, rows: list[Row], styles: Styles, claim: str, truth: tuple[str, str, str]) -> None:
    for name, style in styles.items():
        at, values = series(of_bound(rows, name), "n", claim)
        _line(ax, at, np.where(values > 0, values, np.nan), linewidth=1.6, **style)
    at, *limits = series(rows, "n", *truth)
    value, lower, upper = (np.where(each > 0, each, np.nan) for each in limits)
    _truth(ax, at, value, lower, upper, np.nanmin([value, lower, upper], initial=1e300) / 2)
    if (zero := limits[2] <= 0).any():
        ax.plot(at[zero], np.full(zero.sum(), 0.02), "x", color=INK, transform=ax.get_xaxis_transform())
        note = "× the truth is 0 or less"
        ax.text(0.99, 0.05, note, transform=ax.transAxes, ha="right", color=MUTED, fontsize=9)
    if any(np.any(np.asarray(line.get_ydata()) > 0) for line in ax.lines):
        ax.set_yscale("log")


def draw_radii(ax: Axes, rows: list[Row], marks: list[Row], x: str, styles: Styles) -> None:
    _sizes(ax, rows, styles, "t", ("true_radius", "true_radius_lower", "true_radius_upper"))


def draw_means(ax: Axes, rows: list[Row], marks: list[Row], x: str, styles: Styles) -> None:
    _sizes(ax, rows, styles, "bound_value", ("expectation", "lower", "upper"))
