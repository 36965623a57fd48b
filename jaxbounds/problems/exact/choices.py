"""The law of θ̂ on a grid of thresholds, worked out only as far from the best one as a question reaches."""

from __future__ import annotations

import dataclasses
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.caching import remembered
from ...core.types import Bools, Floats, Ints
from ..exact_law import (
    ExactLaw,
    LogLimits,
    Setting,
    least_above,
    log_suffix_sums,
    log_tail_sums,
    mean_of_atoms,
    require_affordable,
)
from .inversion import Inversion
from .lineup import Lineup, lineup_of

if TYPE_CHECKING:
    from ..finite_class.walk import WalkModel

# What is neglected stays this many nats below what is reported.
_MARGIN = 25.0
_DEEPEST = 640.0
# About how far a chance lies under its Chernoff bound, for the cost model and first guesses.
_TYPICAL_SLACK = 8.0
_MOST_RELABELLINGS = 12


class Choices:
    """The chances of some places, by tiers of their Chernoff bounds. A tier is computed once, and the same
    way whichever question asks first."""

    def __init__(self, lineup: Lineup, n: int, values: Floats, wanted: Bools) -> None:
        self._lineup, self._n = lineup, n
        self._ceilings = np.where(wanted, lineup.log_ceilings(n), -np.inf)
        places = np.flatnonzero(self._ceilings > -np.inf)
        self._places = places[np.argsort(values[places], kind="stable")]
        self.values, self.ceilings = values[self._places], self._ceilings[self._places]
        fall = self.ceilings.max(initial=-np.inf) - self.ceilings
        self._tiers = np.floor(np.log1p(fall / 128) / np.log(4) + fall / (4 * np.sqrt(n) + 4))
        self._depth = _MARGIN + 8 + 2 * np.log(n) + np.log1p(len(values) / n)
        self._known: dict[float, Floats] = {}

    def _inversion(self, places: Ints, depth: float) -> tuple[Inversion, int]:
        ceilings = self._ceilings[places]
        centre = int(places[abs(ceilings - (ceilings.max() + ceilings.min()) / 2).argmin()])
        return Inversion(self._lineup, self._n, places, centre, depth), centre

    def _tier(self, tier: float) -> Floats:
        """Log masses and their limits, for the tier's places in the order of their values."""
        if tier in self._known:
            return self._known[tier]
        members = self._places[self._tiers == tier]
        pending, depth, logs = np.sort(members), self._depth, np.empty((3, len(self._ceilings)))
        while len(pending):
            inversion, centre = self._inversion(pending, depth)
            require_affordable(inversion.seconds, "the law of the threshold that ERM picks")
            scales, chances, neglected, rounding = inversion.run()
            error, places = neglected + rounding, inversion.places
            with np.errstate(divide="ignore"):
                limits = np.log(np.maximum([chances, chances - error, chances + error], 0))
            logs[:, places] = np.minimum(scales + limits, self._ceilings[places])
            short = np.log(neglected) + _MARGIN - limits[0]
            done = (short <= 0) | ((places == centre) & (depth == _DEEPEST))
            pending = np.setdiff1d(pending, places[done])
            if not done.all():
                depth = min(depth + 4 + np.clip(short[places == centre][0], 4, depth), _DEEPEST)
        return self._known.setdefault(tier, logs[:, members])

    def masses(self, firsts: Ints) -> Floats:
        """Log masses and limits, ordered as `values`, fine enough for the sums from each of `firsts` on."""
        logs, tiers = np.full((3, len(self.values)), -np.inf), self._tiers.copy()
        logs[2], firsts = self.ceilings, firsts[firsts < len(tiers)]
        while len(firsts):
            found, rest = log_suffix_sums(np.stack([logs[0], np.where(tiers < np.inf, logs[2], -np.inf)]))
            firsts = firsts[rest[firsts] > found[firsts] - _MARGIN]
            for tier in np.unique(np.minimum.accumulate(tiers[::-1])[::-1][firsts]):
                logs[:, tiers == tier] = self._tier(tier)
                tiers[tiers == tier] = np.inf
        return logs

    def seconds(self, firsts: Ints) -> float:
        """Modelled time of `masses`."""
        firsts = np.unique(firsts[firsts < len(self.values)])
        tops = np.append(np.inf, np.maximum.accumulate(self.ceilings[::-1])[::-1][firsts])
        nearest = tops[np.searchsorted(firsts, np.arange(len(self.values)), side="right")]
        tiers = np.unique(self._tiers[self.ceilings > nearest - _MARGIN - _TYPICAL_SLACK])
        sample = tiers[:: len(tiers) // 8 + 1]
        return sum(map(self._tier_seconds, sample)) * len(tiers) / max(len(sample), 1)

    @remembered
    def _tier_seconds(self, tier: float) -> float:
        places = np.sort(self._places[self._tiers == tier])
        inversion = self._inversion(places, self._depth)[0]
        return inversion.seconds * len(places) / len(inversion.places)


class ChoiceLaw(ExactLaw):
    """The law of a statistic that depends on θ̂ alone."""

    def __init__(self, model: WalkModel, setting: Setting) -> None:
        self._lineup, places = lineup_of(model, setting.ranks)
        self._n, self._values = setting.n, np.empty(len(self._lineup.copies))
        self._values[places] = setting.offsets

    @cached_property
    def _all(self) -> Choices:
        return Choices(self._lineup, self._n, self._values, np.ones(len(self._values), bool))

    @cached_property
    def _favoured(self) -> int:
        """1 if ties go to the larger value, −1 if to the smaller, and 0 if neither is worth knowing."""
        ranks = self._lineup.ranks
        if ranks is None or len(np.unique(np.sign(np.diff(ranks)))) < 2:
            return 0
        rises = np.diff(self._values[np.argsort(ranks)])
        return 1 if (rises <= 0).all() else -1 if (rises >= 0).all() else 0

    @remembered
    def _relabelled(self, least: float) -> Choices:
        """Ties within the event, or outside it, do not move it. Giving those to the left saves rows."""
        inside = self._values >= least
        ranks = np.arange(len(inside)) + len(inside) * (inside != (self._favoured > 0))
        return Choices(dataclasses.replace(self._lineup, ranks=ranks), self._n, self._values, inside)

    def _parts(self, cuts: Floats) -> tuple[list[tuple[Choices, Ints]], Ints]:
        """Which sums answer the cuts, and the place of each cut's answer among them."""
        values = self._all.values
        firsts, which = np.unique(np.searchsorted(values, cuts, side="right"), return_inverse=True)
        if not self._favoured or len(firsts) > _MOST_RELABELLINGS:
            return [(self._all, firsts)], which
        leasts = np.append(values, np.inf)[firsts]
        return [(self._relabelled(least), np.zeros(1, int)) for least in leasts], which

    def log_tails(self, cuts: Floats) -> LogLimits:
        certain = cuts < self._all.values[0]
        logs = np.zeros((3, len(cuts)))
        if not certain.all():
            parts, which = self._parts(cuts[~certain])
            sums = [log_tail_sums(choices.masses(firsts))[:, firsts] for choices, firsts in parts]
            logs[:, ~certain] = np.concatenate(sums, axis=1)[:, which]
        return logs[0], logs[1], logs[2]

    def next_value(self, cut: float) -> float:
        return least_above(self._all.values, cut)

    def radius_window(self, log_delta: float) -> tuple[float, float]:
        values, ceilings = self._all.values, log_suffix_sums(self._all.ceilings)
        return float(values[0]), float(values[max((ceilings > log_delta).sum() - 1, 0)])

    def _mean_sums(self) -> Ints:
        """The whole law, and its part above the least value unless that is too rare for a float to hold."""
        values = self._all.values
        second = np.searchsorted(values, values[0], side="right")
        return np.array([0, second] if self._all.ceilings[second:].max(initial=-np.inf) > -800 else [], int)

    def mean(self) -> tuple[float, float]:
        return mean_of_atoms(self._all.values, *self._all.masses(self._mean_sums()))

    @cached_property
    def seconds(self) -> float:  # type: ignore[override]
        return self.tails_seconds(self._all.values[:1])

    def tails_seconds(self, cuts: Floats) -> float:
        return sum(choices.seconds(firsts) for choices, firsts in self._parts(cuts)[0])

    def radius_seconds(self, log_delta: float) -> float:
        low, high = self.radius_window(log_delta)
        cuts = np.array([low, np.nextafter(high, -np.inf)])
        return 0.0 if low == high else self.tails_seconds(cuts) * (3 if self._favoured else 1)

    def mean_seconds(self) -> float:
        return self._all.seconds(self._mean_sums())
