"""Charts: maps from the unit box onto problems, n and a depth.

The depth is about −ln of the probability that a point aims at. It places t and, for ERM, the gaps in risk.
The exponents of the bound and of the truth then stay put while n and the problem move, and their small
difference is what an optimiser sees.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..core.laws import FiniteLaws, Laws
from ..core.types import Floats
from ..problems.independent import IndependentLosses
from ..problems.squared import SquaredLoss
from ..problems.table import LossTable
from ..problems.threshold import NoisyThreshold
from ..statistics.linear import LinearStatistic
from .family import MAX_OUTCOMES, Family
from .recipes import Recipe

# Outcomes × hypotheses, before they are moved into the family's ranges.
_TABLE_SIZES = ((2, 1), (2, 2), (3, 1), (3, 3), (MAX_OUTCOMES, 5))
_MOST_COLUMNS = 16
_LARGEST_LOGIT = 9.0
_SHALLOWEST, _DEEPEST = 0.02, 2000.0


class Point(NamedTuple):
    recipe: Recipe
    n: int
    depth: float


@dataclass(frozen=True)
class Chart:
    """The first two coordinates are n and the depth; `recipe` reads the others, and the depth per draw."""

    kind: str
    size: int
    recipe: Callable[[Floats, float], Recipe]
    n: tuple[int, int]
    depths: tuple[float, float]

    def point(self, x: Floats) -> Point:
        return self.placed(x, round(_between(*self.n, x[0])), _between(*self.depths, x[1]))

    def placed(self, x: Floats, n: int, depth: float) -> Point:
        return Point(self.recipe(x[2:], depth / n), n, depth)


def deviation_at(laws: Laws, slope: int, rate: float | Floats) -> Floats:
    """For each variable, a deviation of the mean with about this exponent per draw, short of the largest."""
    reach = np.maximum(laws.high - laws.mean if slope > 0 else laws.mean - laws.low, 1e-300)
    return -reach * np.expm1(-np.sqrt(2 * laws.variance * rate) / reach - rate / 4)


def _between(low: float, high: float, x: float) -> float:
    return float(low * (high / low) ** x)


def _weights(x: Floats) -> Floats:
    """Finest near equal weights, where one draw's law changes most."""
    signed = 2 * x - 1
    return softmax(np.append(0, _LARGEST_LOGIT * signed * abs(signed)))


def _widening(x: Floats, statistic: LinearStatistic) -> Floats:
    """Gaps in risk, in units of the deviation aimed at. Only a statistic of θ̂ alone needs them above 0."""
    return statistic.only_choice + 3 * x**3


def _table(
    rows: int, ends: tuple[float, float], statistic: LinearStatistic, ties: str, x: Floats, rate: float
) -> Recipe:
    weights, rest = _weights(x[: rows - 1]), x[rows - 1 :]
    columns = (len(rest) + statistic.at_erm) // (rows + statistic.at_erm)
    table = rest[: rows * columns].reshape(rows, columns).copy()
    if statistic.at_erm and columns > 1:
        excess = FiniteLaws(table[:, 1:] - table[:, :1], weights[:, None])
        table[:, 1:] += (
            _widening(rest[table.size :], statistic) * deviation_at(excess, -1, rate) - excess.mean
        )
        table = table / max(np.ptp(table), 1)
        table -= min(table.min(), 0) + max(table.max() - 1, 0)
    losses = np.clip(ends[0] + (ends[1] - ends[0]) * table, *ends)
    return Recipe(LossTable, {"losses": losses.tolist(), "weights": weights.tolist(), "ties": ties})


def _independent(
    counts: tuple[int, int], statistic: LinearStatistic, ties: str, x: Floats, rate: float
) -> Recipe:
    """One best hypothesis, and others that share one risk."""
    best = _weights(x[1:2])
    gap = _widening(x[2], statistic) * deviation_at(FiniteLaws(np.eye(2, 1), best[:, None]), 1, 2 * rate)[0]
    others = [min(float(best[0] + gap), 1.0)] * (round(_between(*counts, x[0])) - 1)
    return Recipe(IndependentLosses, {"risks": [float(best[0]), *others], "ties": ties})


def _threshold(counts: tuple[int, int], ties: str, x: Floats, rate: float) -> Recipe:
    count = round(_between(*counts, x[0]))
    margin, place = 0.002 + 0.998 * math.sin(x[1] * math.pi / 2) ** 4, x[2] * (count - 1)
    # Over half of the box, θ* is one of the thresholds.
    place += (round(place) - place) * min(2 - 2 * x[3], 1)
    arguments = {"p": (1 + margin) / 2, "theta_star": float(2 * place / (count - 1) - 1)}
    return Recipe(NoisyThreshold, arguments | {"thresholds": count, "ties": ties})


def _squared(
    rows: int, largest: float, statistic: LinearStatistic, ties: str, x: Floats, rate: float
) -> Recipe:
    """The first hypothesis is the mean, over half of the box; the others lie on its two sides in turn."""
    weights, outcomes = _weights(x[: rows - 1]), x[rows - 1 : 2 * rows - 1]
    missed, *steps = x[2 * rows - 1 :]
    law, sides = FiniteLaws(outcomes[:, None], weights[:, None]), (-1) ** np.arange(len(steps))
    reaches = np.where(sides > 0, deviation_at(law, 1, rate), -deviation_at(law, -1, rate))
    offsets = np.append(0, 2 * reaches * _widening(np.array(steps), statistic))
    hypotheses = law.mean + offsets - max(2 * missed - 1, 0) * deviation_at(law, 1, rate)
    scale = math.sqrt(largest) / max(abs(outcomes[:, None] - hypotheses).max(), 1)
    points = {"outcomes": (scale * outcomes).tolist(), "weights": weights.tolist()}
    return Recipe(SquaredLoss, points | {"hypotheses": (scale * hypotheses).tolist(), "ties": ties})


def charts(family: Family, statistic: LinearStatistic, ties: str, of_mean: bool) -> list[Chart]:
    """The simplest first, and losses in [0, 1] before others, so that a counterexample is a plain one."""
    (low, high), (least, most) = family.loss_range, family.hypotheses
    least = max(least, 2) if statistic.only_choice else least
    if least > most:
        return []
    shallowest = max(_SHALLOWEST, -math.log(family.max_probability) / 8)
    depths = (0.1, 5.0) if of_mean else (shallowest, _DEEPEST)
    sizes = [
        (np.clip(rows, *family.outcomes), np.clip(columns, least, most)) for rows, columns in _TABLE_SIZES
    ]
    sizes = list(
        dict.fromkeys((int(rows), int(columns)) for rows, columns in sizes if columns <= _MOST_COLUMNS)
    )
    has_unit, found = low <= 0 and high >= 1, []

    def add(kind: str, size: int, recipe: Callable[..., Recipe], *settings: object) -> None:
        if kind in family.kinds:
            found.append(Chart(kind, 2 + size, functools.partial(recipe, *settings), family.n, depths))

    def add_table(rows: int, columns: int, ends: tuple[float, float]) -> None:
        weights, losses, gaps = rows - 1, rows * columns, columns - 1 if statistic.at_erm else 0
        add("table", weights + losses + gaps, _table, rows, ends, statistic, ties)

    if sizes and has_unit and (low, high) != (0, 1):
        add_table(*sizes[0], (0.0, 1.0))
    for size in sizes[:2]:
        add_table(*size, (low, high))
    if has_unit and most > 1:
        add("independent", 3, _independent, (max(least, 2), most), statistic, ties)
        add("threshold", 4, _threshold, (max(least, 2), most), ties)
    if sizes and low <= 0 < high:
        rows, columns = family.outcomes[0], int(np.clip(3, least, most))
        add("squared", 2 * rows - 1 + columns, _squared, rows, high, statistic, ties)
    for size in sizes[2:]:
        add_table(*size, (low, high))
    return found
