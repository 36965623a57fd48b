"""The chances that ERM picks some places of a lineup, from one pass in each direction.

With Poisson counts the two sides of a place are independent. The chance with exactly n points is a Fourier
coefficient in the number of points. Tilting puts that number's mean at n and the event at the centre of the
law, so a few dozen nodes give the coefficient, and all that is neglected is small beside it at any depth.
"""

from functools import cached_property

import numpy as np

from ...core.binomial import EPSILON, log_poisson_pmf, log_rounding
from ...core.poisson import stray
from ...core.types import Floats, Ints
from .lindley import Nodes, TiltedCells, wins, wins_seconds
from .lineup import Lineup
from .random_ties import NO_DRAW, DrawRule, draw_count, draw_order, draw_rule

# Places share a tilt while their counts' means are within this many standard deviations of n.
SHARED_SPREAD = 2.5
_BATCH = 2**22
_LONGEST_SEARCH = 10**7  # ranks this shuffled share next to no rows


class Inversion:
    """Serves `centre`, and those of the ascending `places` that suit its tilt. It neglects events of tilted
    probability about exp(−depth)."""

    def __init__(self, lineup: Lineup, n: int, places: Ints, centre: int, depth: float) -> None:
        self._n, self._depth, last = n, depth, len(lineup.harmful)
        self._lineups = (lineup, lineup.mirrored)
        tilts = lineup.tilts(centre, places[-1]), lineup.mirrored.tilts(last - centre, last - places[0])
        left, right = (np.add(*side.tilted(by)) for side, by in zip(self._lineups, tilts, strict=True))
        mass = lineup.free + left[:centre].sum() + right[: last - centre].sum()
        gain = lineup.gains(tilts[0][:centre]).sum() + lineup.mirrored.gains(tilts[1][: last - centre]).sum()
        self._rate, self._log_ceiling = n / mass, n * (np.log1p(gain) if mass > 0.5 else np.log(mass))
        # Moving a place across a cell moves that cell from the one side's tilt to the other's.
        inner = left[places[0] :], right[::-1][: places[-1] - places[0]]
        shifts = self._rate * _from(centre - places[0], inner[0] - inner[1])[places - places[0]]
        crossed = self._rate * abs(_from(centre - places[0], inner[0] + inner[1]))[places - places[0]]
        served = abs(shifts) <= SHARED_SPREAD * np.sqrt(n)
        self.places, self._shifts, self._crossed = places[served], shifts[served], crossed[served]
        self._targets = (self.places, last - self.places[::-1])
        self._tilts = [by[: ends[-1]] for by, ends in zip(tilts, self._targets, strict=True)]
        self._starts = [self._first_rival(way) for way in (0, 1)]
        dropped = (np.arange(last) < self._starts[0]) | (np.arange(last)[::-1] < self._starts[1])
        self._free = self._rate * (lineup.free + (lineup.harmful + lineup.helpful)[dropped].sum())
        self._rivals = int(lineup.copies[self._starts[0] : last + 1 - self._starts[1]].sum())

    def _first_rival(self, way: int) -> int:
        """Those before it are left out: the chance that any is as good as a later, untilted place is tiny."""
        lineup = self._lineups[way]
        untilted = min(np.searchsorted(self._tilts[way], 0, side="right"), self._targets[way][0])
        harmful, helpful = (
            np.cumsum(part[:untilted][::-1])[::-1] for part in (lineup.harmful, lineup.helpful)
        )
        logs = -self._rate * np.maximum(np.sqrt(helpful) - np.sqrt(harmful), 0) ** 2
        return int(np.searchsorted(np.logaddexp.accumulate(logs), -self._depth))

    def _means(self, way: int) -> tuple[Floats, Floats]:
        harmful, helpful = self._lineups[way].tilted(self._tilts[way])
        return self._rate * harmful[self._starts[way] :], self._rate * helpful[self._starts[way] :]

    @cached_property
    def _nodes(self) -> Nodes:
        """A period that leaves the count's aliases out of reach, and the nodes where the transform matters.

        Free points damp it by exp(mean·(cos φ − 1)). A cell with means a and b shrinks the walk's ℓ² norm by
        at least exp(−2ab·sin²φ/(a + b)), and barriers never raise that norm.
        """
        shift = abs(self._shifts).max()
        period = int(shift + stray(self._n + shift, self._depth)) + 2 | 1
        damping = np.zeros(len(self.places))
        for way, order in ((0, 1), (1, -1)):
            harmful, helpful = self._means(way)
            sums = np.append(0, np.cumsum(2 * harmful * helpful / (harmful + helpful + 1e-300)))
            damping += sums[self._targets[way] - self._starts[way]][::order]
        angles = 2 * np.pi / period * np.arange(period // 2 + 1)
        decay = 2 * self._free * np.sin(angles / 2) ** 2 + damping.min() * np.sin(angles) ** 2
        return Nodes(np.flatnonzero(decay < self._depth + np.log(self._n + period)), period)

    @cached_property
    def _order(self) -> float:
        """Of the rule for random ties. A guess is enough, since the rule brackets the truth."""
        lineup, means = self._lineups[0], np.concatenate([self._means(0), self._means(1)], axis=1)
        if lineup.ranks is not None or not means.size:
            return np.inf
        return draw_order(2 * np.sqrt(np.median(means.prod(0))), 0.6 * self._depth) * lineup.copies.max()

    @cached_property
    def _rule(self) -> DrawRule:
        return draw_rule(self._rivals, self._order) if self._lineups[0].ranks is None else NO_DRAW

    def _side(self, way: int, strict: Floats, rows: Ints) -> TiltedCells:
        start = self._starts[way]
        return TiltedCells(
            *self._means(way), self._tilts[way][start:], self._targets[way] - start, strict, rows
        )

    def _tie_rows(self, way: int) -> tuple[Floats, Ints]:
        lineup, start, targets = self._lineups[way], self._starts[way], self._targets[way]
        if lineup.ranks is None:
            points = self._rule.points
            strict = 1 - points[:, None] ** lineup.copies[start : targets[-1]]
            return strict, np.broadcast_to(np.arange(len(points)), (len(targets), len(points)))
        rows = _shared_rows(lineup.ranks[start:], targets - start)
        leaders = targets[np.searchsorted(-rows, -np.arange(rows[0] + 1), side="right") - 1]
        return (lineup.ranks[start : targets[-1]] < lineup.ranks[leaders, None]).astype(float), rows[:, None]

    @property
    def seconds(self) -> float:
        total = 1e-3
        for way, lineup in enumerate(self._lineups):
            start, targets = self._starts[way], self._targets[way]
            rows = np.full(targets[-1] - start, float(draw_count(self._rivals, self._order)))
            if lineup.ranks is not None:
                ahead = np.searchsorted(targets, np.arange(start, targets[-1]), side="right")
                rows = _shared_rows(lineup.ranks[start:], targets - start)[ahead] + 1.0
            side = self._side(way, np.zeros(0), targets)
            total += wins_seconds(side, len(self._nodes.indices), self._depth, rows)
        return total

    def run(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For each place: a log scale, the chance in that unit, and its errors from neglect and rounding."""
        n, every, rule = self._n, self._nodes, self._rule
        sides = [self._side(way, *self._tie_rows(way)) for way in (0, 1)]
        shares = rule.shares(self._lineups[0].copies[self.places])
        size = shares.size + max(len(side.strict) for side in sides) * int(stray(n, self._depth)) * 8
        chances, batch = np.zeros((2, len(self.places))), max(_BATCH // size, 4)
        for first in range(0, len(every.indices), batch):
            # Each batch has φ = 0 too, whose weights say which heights can be dropped.
            nodes = Nodes(np.union1d(0, every.indices[first : first + batch]), every.period)
            left, right = (wins(side, nodes, self._depth) for side in sides)
            joint = np.einsum("tnr,str->stn", left[0] * right[0][::-1], shares)
            factors = np.where(nodes.indices > 0, 2, first == 0) * self._free_transform(nodes)
            chances += (joint @ factors).real / every.period
        chance, node_weight = chances.mean(0), abs(self._free_transform(every)).sum() * 2 / every.period
        lost, rounding = (left[part] + right[part][::-1] for part in (1, 2))
        # Six more terms: rivals on two sides, aliases on two sides, the nodes left out, and underflow.
        neglected = lost * node_weight + 6 * np.exp(-self._depth) + abs(chances[0] - chance)
        rounding = (rounding + EPSILON * (32 + 8 * np.sqrt(n))) * joint[1, :, 0].real * node_weight
        scales = self._log_ceiling + self._shifts - log_poisson_pmf(n, n)
        relative = rule.error + log_rounding(n, scales) + 4 * EPSILON * self._crossed
        return scales, chance, neglected, rounding + relative * abs(chance)

    def _free_transform(self, nodes: Nodes) -> Floats:
        """E exp(iφ(free points − n)), with the large parts of the phase taken in integers."""
        angles, whole = 2 * np.pi / nodes.period * nodes.indices, round(self._free)
        phases = self._free * (np.sin(angles) - angles) + (self._free - whole) * angles
        turns = nodes.phases(np.array([whole - self._n]))[:, 0]
        return np.exp(-2 * self._free * np.sin(angles / 2) ** 2 + 1j * phases) * turns


def _from(origin: int, cells: Floats) -> Floats:
    """For each place, the signed sum over the cells from the origin to it."""
    return np.concatenate([-np.cumsum(cells[:origin][::-1])[::-1], [0], np.cumsum(cells[origin:])])


def _shared_rows(ranks: Ints, targets: Ints) -> Ints:
    """Neighbouring targets share a row if the same earlier rivals win ties with both. The last has row 0."""
    own, after = ranks[targets[:-1]], ranks[targets[1:]]
    if not 0 < abs(after - own).sum() <= _LONGEST_SEARCH:
        return np.arange(len(targets))[::-1]
    # For each rank, the first place that holds it; the rivals between two ranks must all come later.
    first_places = np.full(int(ranks.max()) + 2, len(ranks))
    first_places[ranks] = np.arange(len(ranks))
    spans = np.stack([np.minimum(own, after), np.maximum(own, after)], axis=1).ravel()
    differ = np.minimum.reduceat(first_places, spans)[::2] < targets[:-1]
    return np.append(np.cumsum(differ[::-1])[::-1], 0).astype(np.intp)
