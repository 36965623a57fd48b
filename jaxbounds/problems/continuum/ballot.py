"""The exact law of the excess risk under constant noise, by ballot formulas.

Given how many points lie on each side of θ*, the two outward walks are independent, and independent of the
points' places. θ̂ is further than s on one side when that side's walk is lowest after the points within s,
and the other walk stays above it. A walk is lowest for the last time at step k and height −m with probability

    (m + 1)/(k + 1) · C(k + 1, (k − m)/2) · p^((k − m)/2) · q^((k + m)/2) · P(the rest stays above 0).

Sums run over windows whose size does not grow with n at a fixed probability; a Chernoff bound on what they
leave out widens the limits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, xlogy

from ...core.binomial import EPSILON, log_binomial_pmf, log_poisson_pmf, log_rounding
from ...core.poisson import CUT_MASS
from ...core.types import Floats, Ints
from ..exact_law import ExactLaw, LogLimits, require_affordable
from .walk_laws import (
    FIRST_LOWEST,
    fair_ballots,
    likely_counts,
    stays_above,
    steps_to_settle,
    walk_decay,
    walk_shortfall,
)

_LOG_CUT = float(np.log(CUT_MASS / 2))
_SECONDS_PER_TERM, _SECONDS_PER_CUT = 3e-8, 8e-3
_MOST_TERMS = 3e7  # held at once


def _tabulated(function: Callable[[Ints], Floats], whole: Ints) -> Floats:
    """A function of whole numbers that repeat."""
    low, high = whole.min(), whole.max()
    return function(np.arange(low, high + 1))[whole - low] if high - low < whole.size else function(whole)


@dataclass
class BallotLaw(ExactLaw):
    n: int
    p: float
    sides: tuple[float, float]
    ties: str  # any rule but "random"
    rounding: float

    def __post_init__(self) -> None:
        self.margin, self.decay = 2 * self.p - 1, walk_decay(self.p)
        self.settled = steps_to_settle(self.p, _LOG_CUT + np.log(self.margin))
        self.shortfall = walk_shortfall(self.p)
        self.seconds = self.tails_seconds(np.zeros(1))

    def _log_bound(self, s: float) -> float:
        """The martingale bound for one side."""
        return self.n * float(np.log1p(-min(s * self.shortfall, 1 - EPSILON)))

    def _steps(self, s: float) -> range:
        """Where the lowest point can be, by Chernoff bounds on E decay^max(points within s, step)."""
        if self.p == 1:
            return range(1)
        by = np.geomspace(1e-6, 1, 60)
        rate = -np.log(self.decay) if self.decay < 0.5 else -np.log1p(-self.shortfall)
        later, earlier = (
            (self.n * np.log1p(s * np.expm1(-rate * (1 + shift))) - self._log_bound(s) - _LOG_CUT)
            / (-shift * rate)
            for shift in (-by, by / max(rate, 1))
        )
        return range(int(max(earlier.max(), 0)), int(min(later.min() + 1, self.n)) + 1)

    def _depths(self, steps: range) -> int:
        geometric = 110 / np.log(self.p / (1 - self.p)) if self.p < 1 else 0
        return int(min(steps.stop, geometric + 3, 11 * np.sqrt(steps.stop)))

    def _counts(self, s: float, mass: float) -> tuple[Ints, int]:
        """How many points the side can hold, and the stride between those that are summed.

        The summand is a binomial mass times powers of numbers in [−1, 1], so by Poisson summation an odd
        stride of a quarter of its spread errs by about exp(−8π²).
        """
        share = max(mass - s * self.shortfall, 0) / (1 - s * self.shortfall)
        variance = self.n * share * max(1 - share, 0)
        stride = max(int(np.sqrt(variance) / 4 - 1) // 2 * 2 + 1, 1)
        return likely_counts(self.n, share, stride), stride

    def _lowest_beyond(self, s: float, mass: float, counts: Ints, first: bool) -> tuple[Floats, Floats]:
        """P(the side holds each count, and its last lowest point is past s at each depth), as a log scale
        for each count and a matrix. With `first`, the first lowest point, one deeper."""
        n, window = self.n, self._steps(s)
        steps, depths = np.array(window), np.arange(self._depths(window))
        rest = counts[:, None] - steps
        joint = log_poisson_pmf(steps, n * s) + _tabulated(lambda k: log_poisson_pmf(k, n * (mass - s)), rest)
        peak = np.maximum(joint.max(1), -1e300)
        logs = np.logaddexp.accumulate(joint - peak[:, None], axis=1) + xlogy(steps - steps[0], self.decay)
        top = np.maximum(logs.max(1), -1e300)
        stays = _tabulated(
            lambda k: stays_above(self.p, k.ravel(), 1).reshape(k.shape), np.clip(rest - 1, 0, self.settled)
        )
        after = np.where(rest > 0, (1 - self.p if first else self.p) * stays, (rest == 0) * (not first))
        # The drift's share of a ballot probability is decay^step · (q/p)^(depth/2).
        ballots = fair_ballots(steps, depths)
        matrix = (np.exp(logs - top[:, None]) * after) @ ballots * ((1 - self.p) / self.p) ** (depths / 2)
        elsewhere = log_poisson_pmf(n - counts, n * (1 - mass)) - log_poisson_pmf(n, n)
        return peak + top + elsewhere + xlogy(steps[0], self.decay), matrix

    def _log_tail(self, s: float) -> float:
        # A side that takes its first lowest point also loses a tie with the other side.
        firsts = FIRST_LOWEST[self.ties]
        logs, weights = [np.zeros(1)], [np.zeros(1)]
        for mass, first in zip(self.sides, firsts, strict=True):
            if s < mass:
                counts, stride = self._counts(s, mass)
                scale, matrix = self._lowest_beyond(s, mass, counts, first)
                others, which = np.unique(np.minimum(self.n - counts, self.settled), return_inverse=True)
                higher = stays_above(self.p, others, matrix.shape[1])[which]
                logs.append(scale)
                weights.append(stride * (matrix * higher).sum(1))
        if (
            firsts[0] == firsts[1]
            and s < min(self.sides)
            and self._log_bound(2 * s) > self._log_bound(s) + _LOG_CUT
        ):
            # Both sides past s at one depth: counted twice under "worst", and not at all under "best".
            other_scale, other = self._lowest_beyond(s, self.sides[0], self.n - counts, first)
            logs.append(scale + other_scale - log_binomial_pmf(counts, self.n, mass))
            weights.append((stride if first else -stride) * (matrix * other).sum(1))
        return float(logsumexp(np.concatenate(logs), b=np.concatenate(weights)))

    def log_tails(self, cuts: Floats) -> LogLimits:
        found = np.zeros((3, len(cuts)))
        for index in np.flatnonzero(cuts >= 0):
            s = cuts[index] / self.margin
            require_affordable(self.tails_seconds(cuts[index : index + 1]), "this tail of the excess")
            found[:, index] = value = self._log_tail(s) if s < max(self.sides) else -np.inf
            if value > -np.inf:
                # A cut is a rounding away from the t that was asked.
                error = 4 * log_rounding(self.n, value) + 1e-11 + self.n * self.rounding / self.margin
                neglected = np.log(16) + _LOG_CUT + self._log_bound(s) - value
                error += np.logaddexp(0, neglected)
                found[1:, index] += -error, error
        value, lower, upper = np.minimum(found, 0)
        return value, lower, upper

    def _deep_cut(self, log_delta: float) -> float:
        """Where the martingale bound falls to δ."""
        return self.margin * min(
            -np.expm1((log_delta - np.log(2)) / self.n) / self.shortfall, max(self.sides)
        )

    def radius_window(self, log_delta: float) -> tuple[float, float]:
        return 0.0, self._deep_cut(log_delta)

    def mean(self) -> tuple[float, float]:
        # The tail is a polynomial on each side of the cut at which the shorter side runs out.
        end = self._deep_cut(-36.0)
        widening = self.margin / self.n * 4.0 ** np.arange(1, 16)
        edges = np.unique(np.minimum([0, *widening, self.margin * min(self.sides), end], end))

        def areas(order: int) -> Floats:
            nodes, weights = np.polynomial.legendre.leggauss(order)
            halves = np.diff(edges)[:, None] / 2
            return (
                np.exp(self.log_tails((edges[:-1, None] + halves * (1 + nodes)).ravel()))
                @ (halves * weights).ravel()
            )

        value, lower, upper = areas(16)
        return float(value), float(upper - lower + abs(value - areas(10)[0]) + np.exp(-36.0))

    def tails_seconds(self, cuts: Floats) -> float:
        if len(cuts) > 8:
            return len(cuts) / 8 * self.tails_seconds(np.quantile(cuts, np.linspace(0, 1, 8)))
        windows = [self._steps(s) for s in np.clip(cuts / self.margin, 0, max(self.sides) * (1 - 1e-9))]
        terms = np.array([len(steps) * (150 + self._depths(steps)) for steps in windows], float)
        seconds = 2 * _SECONDS_PER_TERM * terms + _SECONDS_PER_CUT
        return float(np.where(terms > _MOST_TERMS, np.maximum(seconds, 1e3), seconds).sum())

    def radius_seconds(self, log_delta: float) -> float:
        return 25 * self.tails_seconds(np.array([self._deep_cut(log_delta)]))

    def mean_seconds(self) -> float:
        return 100 * self.tails_seconds(np.array([self._deep_cut(-20.0)]))
