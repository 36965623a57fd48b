"""Thresholds as ERM sees them: distinct places on a line, with some mass between each two neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import isotonic_regression

from ...core.types import Bools, Floats, Ints

if TYPE_CHECKING:
    from ..finite_class.walk import WalkModel

# Tilts are rounded to this grain, so that equal cells get equal means. Any tilt gives the same law.
_GRAIN = 2.0**-24
_STEEPEST = 360.0


@dataclass(frozen=True)
class Lineup:
    """Cell i lies between places i and i + 1. Its harmful points cost the places after it, and its helpful
    points those before it. Free points favour none. All masses add up to 1."""

    harmful: Floats
    helpful: Floats
    free: float
    copies: Ints  # how many hypotheses at each place can be picked
    ranks: Ints | None  # the least rank at each place; None draws among tied hypotheses

    @cached_property
    def mirrored(self) -> Lineup:
        ranks = None if self.ranks is None else self.ranks[::-1]
        return Lineup(self.helpful[::-1], self.harmful[::-1], self.free, self.copies[::-1], ranks)

    def tilts(self, place: int, last: int) -> Floats:
        """For the cells before `last`: the cheapest tilt under which `place` beats all before it, continued.

        A harmful point is weighted by exp(−tilt), and a helpful one by exp(tilt).
        """
        parts = [
            _pooled(self.harmful[part], self.helpful[part]) for part in (slice(place), slice(place, last))
        ]
        return np.maximum.accumulate(np.concatenate(parts))

    def tilted(self, tilts: Floats) -> tuple[Floats, Floats]:
        return self.harmful[: len(tilts)] * np.exp(-tilts), self.helpful[: len(tilts)] * np.exp(tilts)

    def gains(self, tilts: Floats) -> Floats:
        """What the tilt adds to each cell's mass, with the digits that a large n multiplies."""
        return self.harmful[: len(tilts)] * np.expm1(-tilts) + self.helpful[: len(tilts)] * np.expm1(tilts)

    def log_ceilings(self, n: int) -> Floats:
        """Chernoff bounds on ERM picking each place; −inf exactly where it cannot."""
        masses, needed = np.full(len(self.copies), self.free), np.zeros(len(self.copies))
        helped = masses > 0
        for side, order in ((self, 1), (self.mirrored, -1)):
            tilts = side.tilts(len(self.harmful), len(self.harmful))
            masses = masses + _before(np.add(*side.tilted(tilts)))[::order]
            needed = needed + side._points_needed()[::order]
            helped = helped | (_before(side.helpful) > 0)[::order]
        possible = helped & (needed <= n)
        rounding = 2.0**-50 * (len(self.copies) + 8)
        logs = n * np.minimum(np.log(np.maximum(masses, 1e-300)) + rounding, 0)
        return np.where(possible, logs, -np.inf)

    def _points_needed(self) -> Floats:
        """To beat those before it, a place needs a helpful point past the nearest that wins ties, if any."""
        if self.ranks is None:
            return np.zeros(len(self.copies))
        # A rival with no helpful mass between it and the place can at best tie.
        stretch = _before(self.helpful > 0)
        lowered = self.ranks - stretch * (float(self.ranks.max()) + 1)
        blocked = np.minimum.accumulate(lowered) < lowered
        return np.where(blocked, np.inf, np.minimum.accumulate(self.ranks) < self.ranks)


def lineup_of(model: WalkModel, ranks: Ints | None) -> tuple[Lineup, Ints]:
    """The lineup, and each hypothesis's place in it. Thresholds with no mass between them share a place."""
    model = model.restricted(np.arange(len(model.positions)), relative=True)
    up, down, total = model.up[1:], model.down[1:], model.weights.sum()
    filled = up + down > 0
    places = np.append(0, np.cumsum(filled))[model.positions]
    copies, least_ranks = np.bincount(places), None
    if ranks is not None:
        copies = np.ones_like(copies)
        least_ranks = np.full(len(copies), len(places))
        np.minimum.at(least_ranks, places, ranks)
    lineup = Lineup(up[filled] / total, down[filled] / total, model.down[0] / total, copies, least_ranks)
    return lineup, places


def _before(cells: Floats | Bools) -> Floats:
    """For each place, the sum over the cells before it."""
    return np.concatenate([[0.0], np.cumsum(cells)])


def _pooled(harmful: Floats, helpful: Floats) -> Floats:
    """The rising tilt that leaves each block of cells without drift, or 0 where the drift already helps."""
    if not len(harmful):
        return np.zeros(0)
    mass = harmful + helpful
    blocks = isotonic_regression(helpful / mass, weights=mass, increasing=False).blocks
    with np.errstate(divide="ignore"):
        odds = np.log(np.add.reduceat(harmful, blocks[:-1])) - np.log(np.add.reduceat(helpful, blocks[:-1]))
    return np.repeat(np.round(np.clip(odds / 2, 0, _STEEPEST) / _GRAIN) * _GRAIN, np.diff(blocks))
