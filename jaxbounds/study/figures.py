"""The figures of a study: tails under their bounds, and looseness against n."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..plots.canvas import INK, MUTED, decades, line_style, literal, panels
from ..plots.tails import plot_bounds
from ..verdicts.rules import FAILURES
from .exports import shown

Item = TypeVar("Item")
MOST_PANELS = 6
_MOST_TAIL_FIGURES = 4
# The two readings of looseness, as base-10 logarithms.
MEASURES = {"log10_slack": "claim / truth", "log10_ratio": "radius / true radius"}


class Picture(NamedTuple):
    name: str  # of its files; never users' text
    caption: str
    figure: Figure


def prepared(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that were measured. `t` is left as it is; `t_asked` is empty where t is a bound's radius."""
    rows = table[table["method"].notna()]
    ratio = rows["radius_ratio"].where(rows["radius_ratio"] > 0)
    return rows.assign(
        log10_ratio=np.log10(ratio),
        t_asked=rows["t"].where(rows["delta"].isna()),
        violated=rows["verdict"].isin(FAILURES),
    )


def is_limit(rows: pd.DataFrame, column: str) -> pd.Series:
    """Where a measure is only a limit, because nothing was seen."""
    return rows["slack_limit"].notna() & (column == "log10_slack")


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    return [items[int(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items))).round()]


def _slices(rows: pd.DataFrame, by: list[str], most: int) -> tuple[list[tuple[str, pd.DataFrame]], str]:
    """Some of the groups, with their labels: those with a violation, then an even pick. And a note on it."""
    if not by:
        return [("", rows)], ""
    number = rows.groupby(by, dropna=False, sort=False).ngroup()
    count = number.max() + 1
    picked = dict.fromkeys([*number[rows["violated"]].unique(), *evenly(range(count), most)])
    groups = [rows[number == each] for each in itertools.islice(picked, most)]
    note = f" Shown for {len(groups)} of {count:,} settings." * int(count > most)
    return [(_label(group.iloc[0], by), group) for group in groups], note


def _label(row: Any, columns: list[str]) -> str:
    return ", ".join(f"{name_of(each)} = {shown(row[each]):.40}" for each in columns if pd.notna(row[each]))


def name_of(column: str) -> str:
    return {"t_asked": "t", "delta": "δ"}.get(column, column.removeprefix("sweep_"))


def tails(rows: pd.DataFrame, swept: list[str]) -> Iterator[Picture]:
    slices, note = _slices(rows, [x for x in swept if x not in ("n", "t_asked", "delta")], _MOST_TAIL_FIGURES)
    for index, (label, group) in enumerate(slices, 1):
        on_tails = group[group["kind"] == "tail"]
        curves = len(on_tails) > len(on_tails[["n", "bound"]].drop_duplicates())
        if len(on_tails) and (curves or group["n"].nunique() == 1):
            x, by, group = "t", ["n"], on_tails
        else:
            x, by = "n", ["kind", "t_asked", "delta"]
        parts, part_note = _slices(group.sort_values(by), by, MOST_PANELS)
        figure = plot_bounds(
            pd.concat(part for _, part in parts).sort_values("n", kind="stable"), x, title=label
        )
        caption = f"The truth with its interval, beside each bound{label and f', at {label}'}."
        yield Picture(f"tails-{index}", caption + (note if index == 1 else part_note), figure)


def _label_factors(ax: Axes) -> None:
    low, high = ax.get_ylim()
    if high - low > 2.5:
        return decades(ax)
    factors = np.outer(10.0 ** np.arange(-3, 3), [1, 2, 5]).ravel()
    ax.set_yticks(np.log10(factors), [f"{each:g}" for each in factors])
    ax.set_ylim(low, max(high, 0.32))


def looseness(rows: pd.DataFrame, swept: list[str]) -> Iterator[Picture]:
    for column, meaning in MEASURES.items():
        known = rows[rows[column].notna()]
        if known.empty or rows["n"].nunique() < 2:
            continue
        by = [*(each for each in swept if each != "n"), "t_asked", "delta"]
        slices, note = _slices(known, list(dict.fromkeys(by)), MOST_PANELS)
        styles = {name: line_style(index) for index, name in enumerate(rows["bound"].unique())}
        figure, axes = panels(len(slices))
        for ax, (label, group) in zip(axes, slices, strict=True):
            for name, line in group.sort_values("n").groupby("bound", sort=False):
                limit = is_limit(line, column)
                ax.plot(line["n"], line[column].mask(limit), marker="o", markersize=4, **styles[name])
                ax.plot(line["n"][limit], line[column][limit], "o", color=styles[name]["color"], mfc="white")
            ax.axhline(0, color=INK, linewidth=0.8)
            ax.set(xscale="log", xlabel="sample size n", ylabel=meaning)
            ticks = evenly(sorted(rows["n"].unique()), 5)
            ax.set_xticks(ticks, [f"{each:,}" for each in ticks])
            ax.minorticks_off()
            ax.set_title(literal(label, 44), loc="left", fontsize=10, color=MUTED)
            if column == "log10_ratio":  # these are alike enough to share a scale
                ax.update_datalim([(known["n"].min(), known[column].max())])
                ax.autoscale_view()
            _label_factors(ax)
        names = list(known["bound"].unique())
        handles = [Line2D([], [], linewidth=1.8, **styles[name]) for name in names]
        legend = figure.legend(handles, ["-"] * len(names), loc="outside right center", frameon=False)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(literal(name, 28))
        caption = f"{meaning.capitalize()} against n."
        if is_limit(known, column).any():
            caption += " A hollow dot is a limit: nothing was seen."
        yield Picture(f"looseness-{column.removeprefix('log10_')}", caption + note, figure)
