"""Statistics of θ̂ among independent binomial counts.

An event is a range of counts for each group, within which it must win. Ranges of the least count are halved,
likeliest bound first, and summed when short, until the bounds on all that is left are negligible.
"""

import functools
import heapq
from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from ...core.binomial import EPSILON, log_binomial_tail, log_rounding
from ...core.types import Floats, Ints
from ..exact_law import LogLimits, Setting
from ..unions import log_complement
from .counts import CountLaw
from .sampling import law_sizes
from .winning import log_wins

_NEGLIGIBLE = -40.0
_MOST_COUNTS, _MOST_TERMS = 2**13, 2**19  # in one sum
_SUMS_KEPT = 16
_TERM_SECONDS, _TIE_SECONDS, _TAIL_SECONDS = 6e-7, 2e-8, 1e-6
_RADIUS_TAILS = 30


class ErmLaw(CountLaw):
    def __init__(self, risks: Floats, setting: Setting) -> None:
        self.random = setting.ranks is None
        super().__init__(risks, setting, risks if setting.ranks is None else setting.ranks)
        groups, sizes = len(self.risks), law_sizes(self.n, self.risks)
        # Every group of a small problem is always summed, so that all its questions share one sum.
        self._small = self.n < _MOST_COUNTS and (self.n + 1) * groups <= _MOST_TERMS
        self._tails = functools.lru_cache(max(2**21 // groups, 4))(self._tails_at)
        self._wins = functools.lru_cache(_SUMS_KEPT)(self._wins_within)
        width = self.n + 1 if self._small else min(2 * sizes.max(), self.n + 1)
        contenders = groups if self._small else (self.n * (self.risks - self.risks.min()) < sizes).sum()
        term_seconds = _TERM_SECONDS + self.random * _TIE_SECONDS * min(len(risks) / 2, 40)
        halvings = 0 if self._small else 30 + 2 * width / np.clip(_MOST_TERMS / contenders, 1, _MOST_COUNTS)
        self.seconds = float(width * contenders * term_seconds + halvings * (2e-3 + groups * _TAIL_SECONDS))

    def log_tails(self, cuts: Floats) -> LogLimits:
        # Cuts with the same next value make the same event.
        _, firsts, which = np.unique(list(map(self.next_value, cuts)), return_index=True, return_inverse=True)
        value, left = np.array([self._sum(cut) for cut in cuts[firsts]])[which].T
        error = self._error(value)
        lower, upper = value - error, np.logaddexp(value + error, left)
        return np.minimum(value, 0), np.minimum(lower, 0), np.minimum(upper, 0)

    def mean(self) -> tuple[float, float]:
        (slope,), parts = self.slopes, [(0.0, 0.0)]

        def add(counts: Ints, groups: Ints, wins: Floats) -> None:
            terms = np.exp(wins) * self.value(slope, counts[:, None], groups)
            error = (abs(terms) * self._error(wins)).sum() + EPSILON * abs(slope) * np.exp(wins).sum()
            parts.append((terms.sum(), error))

        # Leaving out the hypotheses of value 0 keeps a tiny mean's relative accuracy.
        _, left = self._sum(-np.inf if slope else 0.0, add)
        mean, error = np.sum(parts, axis=0)
        return float(mean), float(error + np.exp(left))

    def _error(self, logs: Floats) -> Floats:
        """A product near exp(log) has at most 1.5·|log| factors below ½. The others add little error."""
        factors = np.minimum(self.copies.sum(), 1 + 1.5 * abs(logs)) + np.log(self.copies.sum())
        return 4 * factors * log_rounding(self.n, logs / factors)

    def _passing(self, cut: float) -> tuple[Floats, Floats]:
        """For each group, the least and the greatest count at which its value passes the cut."""
        (slope,) = self.slopes
        least, most = np.zeros(len(self.risks)), np.full(len(self.risks), float(self.n))
        if slope == 0:
            return least, np.where(self.offsets > cut, most, -1)
        return (self.first_count(1, cut), most) if slope > 0 else (least, self.first_count(-1, cut))

    def _tails_at(self, count: int) -> tuple[Floats, Floats]:
        """Each group's log chances of a count below this, and of one that reaches it."""
        upward, rest = count > self.n * self.risks, 1 - self.risks
        chances = np.where(upward, self.risks, rest), np.where(upward, rest, self.risks)
        outer = log_binomial_tail(np.where(upward, count, self.n - count + 1), self.n, *chances)
        inner = log_complement(outer)
        return np.where(upward, inner, outer), np.where(upward, outer, inner)

    def _bounds(self, start: int, end: int, least: Floats, most: Floats) -> Floats:
        """On each group's log chance to win within its range, with a count from start to end − 1."""
        reached, below_end = self._tails(start)[1], self._tails(end)[0]
        if reached.min() == -np.inf:
            return np.full(len(reached), -np.inf)
        bounds = reached @ self.copies + np.minimum(below_end - reached + np.log(self.copies), 0)
        return np.where(np.maximum(least, start) <= np.minimum(most, end - 1), bounds, -np.inf)

    def _wins_within(self, start: int, end: int, packed_groups: bytes) -> Floats:
        groups = np.frombuffer(packed_groups, np.intp)
        below, above = self._tails(start)[0][groups], self._tails(end)[1][groups]
        risks, copies = self.risks[groups], self.copies[groups]
        return log_wins(self.n, np.arange(start, end), risks, copies, below, above, self.random)

    def _sum(
        self, cut: float, visit: Callable[[Ints, Ints, Floats], None] | None = None
    ) -> tuple[float, float]:
        """ln P(statistic > cut), and a log bound on the terms left out. `visit` sees those summed."""
        least, most = self._passing(cut)
        queue: list[tuple[float, int, int]] = []
        total, skipped, share = -np.inf, -np.inf, _NEGLIGIBLE - np.log(len(self.risks))

        def enqueue(start: int, end: int) -> None:
            if (bound := logsumexp(self._bounds(start, end, least, most))) > -np.inf:
                heapq.heappush(queue, (-bound, start, end))

        enqueue(0, self.n + 1)
        while queue and -queue[0][0] > total + _NEGLIGIBLE:
            _, start, end = heapq.heappop(queue)
            bounds = self._bounds(start, end, least, most)
            rivals = self._tails(end)[0] + np.log(self.copies) > share
            summed = rivals | (bounds > total + share) | self._small
            if end - start > np.clip(_MOST_TERMS // max(summed.sum(), 1), 1, _MOST_COUNTS):
                enqueue(start, (start + end) // 2)
                enqueue((start + end) // 2, end)
                continue
            counts, groups = np.arange(start, end), np.flatnonzero(summed)
            within = (counts[:, None] >= least[groups]) & (counts[:, None] <= most[groups])
            wins = np.where(within, self._wins(start, end, groups.tobytes()), -np.inf)
            total = np.logaddexp(total, logsumexp(wins))
            skipped = np.logaddexp.reduce(bounds[~summed], initial=skipped)
            if visit is not None:
                visit(counts, groups, wins)
        return total, logsumexp([skipped, *(-bound for bound, _, _ in queue)])

    def tails_seconds(self, cuts: Floats) -> float:
        distinct = min(len(cuts), len(self.risks) * (self.n + 1 if any(self.slopes) else 1))
        return self.seconds * (1 + distinct / 20 if self._small else distinct)

    def radius_seconds(self, log_delta: float) -> float:
        return self.tails_seconds(np.zeros(_RADIUS_TAILS))
