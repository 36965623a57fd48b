"""The chance that some threshold's total loss leaves its band.

The first threshold loses on K points, and a later one on K + a − b: a of the other n − K points, and b of
those K, lie between the two. For each K the walk is followed in (a, b), and the chances of first leaving the
band at each threshold are added up. Counts are followed only where the event, not the plain law, puts them.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import rel_entr

from ...core.binomial import EPSILON, log_binomial_pmf, log_rounding
from ...core.poisson import stray
from ...core.types import Floats, Ints
from ..exact_law import log_total
from .thinning import advanced, log_split, thinning

if TYPE_CHECKING:
    from ..finite_class.walk import WalkModel

_CHUNK_ENTRIES = 2**16
_MOST_ENTRIES = 2**26  # held at once


class Crossing:
    """The model's thresholds ascend and are distinct. A total loss is in its band if it lies strictly
    between the two rows of `band`.

    `log_exits` has the chances of each leaving below and above. Of each, exp(log_neglected) may be missed.
    """

    def __init__(
        self, model: WalkModel, n: int, band: Floats, log_exits: Floats, log_neglected: float
    ) -> None:
        self._n, self._band, self._log_exits, self._log_neglected = n, band, log_exits, log_neglected
        # For each of the two kinds: each cell's mass, then the mass that lies between no two thresholds.
        self._cells = np.stack(
            [np.append(model.up[1:], model.down[0]), np.append(model.down[1:], model.up[0])]
        )
        self._before = np.cumsum(np.pad(self._cells[:, :-1], ((0, 0), (1, 0))), axis=1)
        self._after = np.cumsum(self._cells[:, ::-1], axis=1)[:, ::-1]

    @cached_property
    def _tilts(self) -> tuple[Floats, Floats, Floats]:
        """Each exit has a tilt that makes it typical. Under these: the chance that a point counts in K, the
        least and greatest share of each kind that comes before each threshold, and the depth needed."""
        n, (side, exits) = self._n, np.nonzero(self._log_exits > self._log_neglected)
        before, after = self._before[:, exits], self._after[:, exits]
        risk, rest, level = before[0] + after[1], before[1] + after[0], self._band[side, exits] / n
        level = np.where(side == 0, np.minimum(level, risk), np.maximum(level, risk)).clip(0, 1)
        factors = np.stack([level / np.maximum(risk, 1e-300), (1 - level) / np.maximum(rest, 1e-300)])
        ceilings = -n * (rel_entr(level, risk + 1e-300) + rel_entr(1 - level, rest + 1e-300))
        near = np.minimum(self._before[:, None], before[..., None])
        seen = factors[..., None] * near + factors[::-1, :, None] * (self._before[:, None] - near)
        masses = factors * before + factors[::-1] * after
        shares = np.minimum(seen / np.maximum(masses, 1e-300)[..., None], 1)
        depths = ceilings - self._log_neglected + np.log(8.0 * self._band.shape[1])
        return np.minimum(masses[1], 1), np.stack([shares.min(1), shares.max(1)]), depths

    def _first_losses(self) -> tuple[int, int]:
        chances, _, depths = self._tilts
        low, high = _window(self._n, chances, chances, depths)
        return int(low.min()), int(high.max())

    def _windows(self, first_losses: Ints) -> Ints:
        """Limits on the counts, of shape (low and high, K, kind, threshold). A rare K needs less depth."""
        n, (chances, shares, depths) = self._n, self._tilts
        low, high = self._first_losses()
        left = depths + log_binomial_pmf(first_losses[:, None], n, chances) + np.log(high - low + 1)
        counts = np.stack([n - first_losses, first_losses], axis=1)[..., None]
        return _window(counts, shares[0], shares[1], np.maximum(left.max(1), 0)[:, None, None])

    @cached_property
    def seconds(self) -> float:
        low, high = self._first_losses()
        sample = np.linspace(low, high, min(high - low + 1, 9)).astype(np.int64)
        windows = self._windows(sample)
        widths = windows[1] - windows[0] + 1.0
        each = widths.prod(1) * (1.5e-8 + 8e-11 * widths.sum(1))
        hull = windows[1].max(0) - windows[0].min(0) + 1.0
        if max(widths.prod(1).mean(0).max() * (high - low + 1), 4 * hull.max() ** 2) > _MOST_ENTRIES:
            return np.inf
        return float(each.mean(0).sum() * (high - low + 1) + (1e-3 + 2e-8 * (hull**2).sum(0)).sum())

    def _thinning(self, kind: int, place: int, earlier: Ints, later: Ints) -> Floats:
        """Across the cell before a threshold; the first has none."""
        cell = max(place - 1, 0)
        return thinning(earlier, later, self._before[kind, cell], self._cells[kind, cell] * (place > 0))

    def _log_counts(self, kind: int, place: int, counts: Ints, wholes: Ints) -> Floats:
        """The log law of how many points of a kind come before a threshold, by how many there are."""
        return log_split(counts, wholes, self._before[kind, place], self._after[kind, place])

    def log_chance(self) -> tuple[float, float]:
        """Its logarithm, and the error in that from rounding."""
        n, (low, high) = self._n, self._first_losses()
        first_losses = np.arange(low, high + 1)
        log_firsts = log_binomial_pmf(first_losses, n, *self._after[::-1, 0])
        # Neighbouring K go together in a chunk, whose window holds all of theirs.
        windows = self._windows(first_losses)
        size = int(np.clip(_CHUNK_ENTRIES // (windows[1] - windows[0] + 1).prod(1).max(), 1, 16))
        starts = range(0, len(first_losses), size)
        lows, ends = np.minimum.reduceat(windows[0], starts), np.maximum.reduceat(windows[1], starts) + 1
        chunks = [slice(start, start + size) for start in starts]
        # By chunk: the chances of having stayed in the band, and which of the counts a and b they are for.
        stayed = [(np.ones((len(first_losses[chunk]), 1, 1)), slice(0, 1), slice(0, 1)) for chunk in chunks]
        ups, downs, parts = np.zeros(1, np.int64), np.zeros(1, np.int64), []
        for place, (floor, ceiling) in enumerate(self._band.T):
            least, end = lows[..., place].min(0), ends[..., place].max(0)
            earlier_ups, earlier_downs = ups, downs
            ups, downs = np.arange(least[0], end[0]), np.arange(least[1], end[1])
            up_steps = self._thinning(0, place, earlier_ups, ups)
            down_steps = self._thinning(1, place, earlier_downs, downs)
            log_ups = self._log_counts(0, place, ups, n - first_losses[::-1])[::-1] + log_firsts[:, None]
            log_downs = self._log_counts(1, place, downs, first_losses)
            for index, chunk in enumerate(chunks):
                chances, earlier_a, earlier_b = stayed[index]
                a, b = map(slice, lows[index, :, place] - least, ends[index, :, place] - least)
                chances = advanced(chances, up_steps[a, earlier_a], down_steps[b, earlier_b])
                losses = (first_losses[chunk, None] + ups[a])[..., None] - downs[b]
                exits = ((losses <= floor) | (losses >= ceiling)) & (chances > 0)
                logs = log_ups[chunk, a, None] + log_downs[chunk, None, b]
                parts.append(log_total(logs[exits] + np.log(chances[exits])))
                chances[exits] = 0
                stayed[index] = chances, a, b
        total = log_total(np.array(parts))
        return total, float(log_rounding(n, total)) + EPSILON * self._band.shape[1] * (256 + 8 * abs(total))


def _window(counts: Any, least: Floats, most: Floats, depth: Floats) -> Ints:
    """Limits that a binomial count with a chance between these passes with probability under exp(−depth)."""
    low = np.where(least < 1, counts * least - stray(counts * least * (1 - least), depth), counts)
    high = np.where(most > 0, counts * most + stray(counts * most * (1 - most), depth), 0)
    return np.clip([np.floor(low), np.ceil(high)], 0, counts).astype(np.int64)
