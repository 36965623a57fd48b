"""The joint law of θ̂ and its total loss on a grid of thresholds, for `gap` and `reverse_gap`.

Given that a threshold loses on T of the n points, it is picked if the walk outward from it never ends below
its start, on either side. That is a sum over how the T points, and the other n − T, split between the sides.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...core.binomial import EPSILON, log_binomial_pmf, log_rounding
from ...core.types import Floats
from ..exact_law import AtomLaw, Setting, log_total, require_affordable
from .lineup import Lineup, lineup_of
from .random_ties import NO_DRAW, draw_count, draw_rule
from .thinning import FLOOR, advanced, log_split, thinning

if TYPE_CHECKING:
    from ..finite_class.walk import WalkModel


def gap_law(model: WalkModel, setting: Setting) -> AtomLaw:
    n, (lineup, places) = setting.n, lineup_of(model, setting.ranks)
    count, rows = len(lineup.copies), 1 if setting.ranks is not None else draw_count(len(places))
    seconds = count**2 * (4e-4 + n**2 * (2e-8 + rows * (1e-8 + n * 1.2e-10)))
    seconds += count * n * (1e-4 + n**2 * 2e-9 * (1 + rows / 2))
    require_affordable(seconds, f"the law of {setting.statistic.name} at n = {n:,} on {count:,} thresholds")
    return AtomLaw(lambda: _atoms(model, setting), seconds)


def _atoms(model: WalkModel, setting: Setting) -> tuple[Floats, Floats, Floats, Floats]:
    n, (lineup, places) = setting.n, lineup_of(model, setting.ranks)
    rule = draw_rule(len(places)) if lineup.ranks is None else NO_DRAW
    totals, last, parts = np.arange(n + 1), len(lineup.harmful), []
    outside = model.restricted(np.arange(len(places)), relative=False)
    for place, hypothesis in enumerate(np.unique(places, return_index=True)[1]):
        left, left_masses = _beats(lineup, place, n, rule.points, (0.0, 0.0))
        right, right_masses = _beats(
            lineup.mirrored, last - place, n, rule.points, (outside.up[0], outside.down[0])
        )
        left *= rule.shares(lineup.copies[[place]])[0, 0, :, None, None]
        lost, kept = (
            log_split(totals, totals, *pair) for pair in zip(left_masses, right_masses, strict=True)
        )
        given = np.array(
            [_log_picked(left, right, lost[total], kept[n - total], total) for total in range(n + 1)]
        )
        risk, rest = np.add(left_masses, right_masses)
        values = setting.offsets[hypothesis] + setting.statistic.slopes[0] * (totals / n - risk)
        parts.append([values, given, log_binomial_pmf(totals, n, risk, rest)])
    values, given, log_totals = np.concatenate(parts, axis=1)
    logs = given + log_totals
    error = log_rounding(n, logs) + rule.error + 16 * EPSILON * (n + 8) * (last + 2)
    with np.errstate(divide="ignore", over="ignore"):
        floors = np.log1p(-np.minimum(4 * (n + 2) * (last + 2) * FLOOR * np.exp(-given), 1))
    return values, logs, logs - error + floors, logs + error


def _beats(
    lineup: Lineup, place: int, n: int, points: Floats, beyond: tuple[float, float]
) -> tuple[Floats, tuple[float, float]]:
    """The chance that `place` beats those before it, by draw and by its harmful and helpful points on that
    side, and the masses of those two kinds. The masses `beyond` the last rival count as on that side."""
    counts, masses = np.arange(n + 1), (0.0, 0.0)
    chances, ahead = np.ones((len(points), n + 1, n + 1)), counts[:, None] < counts
    cells = [(lineup.harmful[rival], lineup.helpful[rival], rival) for rival in reversed(range(place))]
    for harmful, helpful, rival in [*cells, (*beyond, -1)]:
        chances = advanced(
            chances,
            thinning(counts, counts, masses[0], harmful),
            thinning(counts, counts, masses[1], helpful),
        )
        masses = masses[0] + harmful, masses[1] + helpful
        if rival >= 0:
            wins_tie = (
                points ** lineup.copies[rival]
                if lineup.ranks is None
                else lineup.ranks[[rival]] > lineup.ranks[place]
            )
            ties = chances[:, counts, counts] * wins_tie[:, None]
            chances *= ahead
            chances[:, counts, counts] = ties
    return chances, masses


def _log_picked(left: Floats, right: Floats, lost: Floats, kept: Floats, total: int) -> float:
    """ln P(picked | total loss), from the log laws of how many harmful and helpful points are on the left."""
    rest = len(lost) - 1 - total
    both = np.einsum("rab,rab->ab", left[:, : total + 1, : rest + 1], right[:, total::-1, rest::-1])
    logs = (lost[: total + 1, None] + kept[: rest + 1])[both > 0] + np.log(both[both > 0])
    return log_total(logs)
