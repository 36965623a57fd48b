"""Sup statistics on a grid of thresholds: each cut gives every threshold a band for its total loss."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.binomial import log_binomial_tail, log_rounding
from ...core.caching import remembered
from ...core.lattices import merge_close
from ...core.roots import bisect
from ...core.types import Bools, Floats
from ..exact_law import ExactLaw, LogLimits, Setting, log_total, require_affordable
from .crossing import Crossing
from .progressions import Progressions

if TYPE_CHECKING:
    from ..finite_class.walk import WalkModel

# What is neglected stays this many nats below what is reported.
_MARGIN = 24.0
_MOST_PLANNED = 1100  # thresholds; planning is quadratic in them
_PROBES = 8


class SupLaw(ExactLaw):
    def __init__(self, model: WalkModel, setting: Setting) -> None:
        distinct = np.unique(model.positions, return_index=True)[1]
        self._model = model.restricted(distinct, relative=False)
        self._n, self._name = setting.n, setting.statistic.name
        self._slopes, self._chances = np.array(setting.statistic.slopes), self._model.losses.weights
        # A loss that is always 0, or always 1, has one total.
        firsts, lasts = setting.n * (self._chances[0] == 0), setting.n * (self._chances[1] > 0)
        steps = self._slopes[:, None] * np.full(len(distinct), 1 / setting.n)
        self._values = Progressions(
            setting.offsets[distinct], steps, setting.n * self._chances[1], firsts, lasts
        )

    def _exits(self, cut: float) -> tuple[Floats, Floats]:
        """Each threshold's band, and the log chances that it leaves below and above."""
        n, (rest, risk), (firsts, lasts) = self._n, self._chances, self._values.above(cut)
        lows = lasts[self._slopes < 0].max(0, initial=-1)
        highs = firsts[self._slopes > 0].min(0, initial=n + 1)
        return np.stack([lows, highs]), log_binomial_tail([n - lows, highs], n, [rest, risk], [risk, rest])

    @remembered
    def _plan(self, cut: float) -> tuple[Floats, Crossing | None, float]:
        """Each exit's log chance, the recursion if those do not settle the tail, and its modelled time."""
        band, exits = self._exits(cut)
        if (band[0] + 1 >= band[1]).any():
            return np.zeros((1, 1)), None, 1e-3
        neglected = exits.max() - _MARGIN - np.log(exits.size)
        kept = np.flatnonzero(exits.max(0) > neglected)
        if len(kept) <= 1 or exits.max() > -np.exp(-_MARGIN):
            return exits, None, 1e-3
        if len(kept) > _MOST_PLANNED:
            return exits, None, np.inf
        model = self._model.restricted(kept, relative=False)
        crossing = Crossing(model, self._n, band[:, kept], exits[:, kept], neglected)
        return exits, crossing, crossing.seconds

    @remembered
    def _log_tail(self, cut: float) -> tuple[float, float, float]:
        exits, crossing, seconds = self._plan(cut)
        require_affordable(seconds, f"this tail of {self._name}")
        single = min(np.logaddexp.reduce(exits).max(), 0.0)
        value, error = (
            (single, float(log_rounding(self._n, single))) if crossing is None else crossing.log_chance()
        )
        return min(value, 0.0), value - error, min(value + error + 3 * np.exp(-_MARGIN), 0.0)

    def log_tails(self, cuts: Floats) -> LogLimits:
        value, lower, upper = np.array([self._log_tail(cut) for cut in cuts.tolist()]).T
        return value, lower, upper

    def next_value(self, cut: float) -> float:
        return self._values.next_value(cut)

    @remembered
    def radius_window(self, log_delta: float) -> tuple[float, float]:
        """The tail is at least that of any one threshold, and at most their sum."""

        def below(cuts: Floats) -> Bools:
            single, union = self._exits(cuts[0])[1].max(), log_total(self._exits(cuts[1])[1])
            return np.array([single <= log_delta + 1e-6, union <= log_delta - 1e-6])

        low, high = bisect(below, [-2.0, -2.0], [2.0, 2.0], int(np.log2(self._n)) + 6)
        return self.next_value(low[0]), float(high[1])

    @cached_property
    def seconds(self) -> float:  # type: ignore[override]
        return self._plan(1 / np.sqrt(self._n + 3))[2]

    def tails_seconds(self, cuts: Floats) -> float:
        sample = cuts[:: len(cuts) // 4 + 1].tolist()
        return len(cuts) * float(np.mean([self._plan(cut)[2] for cut in sample]))

    def radius_seconds(self, log_delta: float) -> float:
        # Hoeffding's radius is near enough to the cuts that the search will ask for.
        return _PROBES * self._plan(min(np.sqrt((1 - log_delta) / (2 * self._n)), 0.5))[2]

    def mean_seconds(self) -> float:
        """A mean takes one tail for each value over about ten standard deviations."""
        fractions = (self._values.at(0.0) * self._n + 1e-3).ravel() % 1
        kinds = len(np.unique(merge_close(fractions, 4 * self._n * self._model.rounding)))
        return self.seconds * kinds * min(5 * np.sqrt(self._n), self._n)
