"""Exact laws of the Kolmogorov–Smirnov statistics, the sups of a line whose labels are all equal."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import logsumexp

from ...core.binomial import log_binomial_pmf, log_poisson_pmf, log_rounding
from ...core.types import Floats
from ..exact_law import ExactLaw, LogLimits, require_affordable

_FEW_TERMS, _MOST_TERMS = 2**14, 2**21
_SECONDS_PER_TERM = 3e-7
_AGREEMENT = 1e-10
_DAMPING, _OVERSAMPLING = 6.0, 8
# Below this one-sided probability, crossing both lines is too rare to be worth computing.
_LOG_RARE = np.log(1e-9)


@dataclass
class OneSidedLaw(ExactLaw):
    """sup of slope·F − Fn. By the ballot theorem, Fn first meets the line slope·u − t at its j-th step with
    probability nt/(j + nt) · P(Bin(n, u_j) = j), where slope·u_j = t + j/n."""

    n: int
    slope: float
    rounding: float

    def __post_init__(self) -> None:
        # A steep line is met within the first few steps, which no stride may skip.
        terms = self.n if self.slope < 1 else min(self.n, _FEW_TERMS)
        self.seconds = 1e-3 + terms * _SECONDS_PER_TERM if terms <= _MOST_TERMS else np.inf

    def log_tail(self, t: float) -> Floats:
        """The log of the probability, and its limits."""
        if not 0 < t < self.slope:
            return np.full(3, 0.0 if t <= 0 else -np.inf)
        n, count = self.n, int(self.n * (self.slope - t)) + 1
        stride = count // _FEW_TERMS + 1 if self.slope == 1 else 1
        while count <= stride * _MOST_TERMS:
            j = np.arange(0, count, stride)
            passed, left = t + j / n, np.maximum((n * self.slope - j) / n - t, 0)
            logs = np.log(t / passed) + log_binomial_pmf(j, n, passed / self.slope, left / self.slope)
            value = logsumexp(logs) + np.log(stride)
            # Where the terms are smooth, every stride-th gives their sum; twice the stride must agree.
            error = abs(logsumexp(logs[::2]) + np.log(2 * stride) - value) if stride > 1 else 0.0
            rounding = 4 * float(log_rounding(n, value))
            if error <= _AGREEMENT + rounding:
                # A cut is a rounding away from the t that was asked.
                steepness = 4 * (n * t + 1) / (self.slope - t) + 4 * n * (1 - self.slope)
                error += rounding + self.rounding * steepness
                return np.minimum([value, value - error, value + error], 0)
            stride = max(stride // 8, 1)
        # Only a t of a few steps in a vast sample comes here, and its event is all but certain.
        lower = OneSidedLaw.log_tail(self, max(8 * t, 0.02 / np.sqrt(n)))[1]
        return np.array([max(-2 * n * t * t, lower), lower, 0.0])

    def log_tails(self, cuts: Floats) -> LogLimits:
        value, lower, upper = np.array([self.log_tail(cut) for cut in cuts.tolist()]).T
        return value, lower, upper

    def radius_window(self, log_delta: float) -> tuple[float, float]:
        # The Dvoretzky–Kiefer–Wolfowitz inequality.
        return 0.0, float(np.sqrt((np.log(2) - log_delta) / (2 * self.n)))

    def tails_seconds(self, cuts: Floats) -> float:
        return len(cuts) * self.seconds

    def radius_seconds(self, log_delta: float) -> float:
        return 30 * self.tails_seconds(np.zeros(1))

    def mean_seconds(self) -> float:
        return 400 * self.tails_seconds(np.zeros(1))


class TwoSidedLaw(OneSidedLaw):
    """sup of |Fn − F|: twice the one-sided probability P, less that of crossing both lines.

    One crossing grows with the points and the other shrinks, so by Harris's inequality that is at most P².
    """

    def log_tail(self, t: float) -> Floats:
        if 2 * self.n * t <= 1:
            return np.zeros(3)
        one = super().log_tail(t)
        if t >= 0.5:
            return np.minimum(one + np.log(2), 0)
        if one[0] < _LOG_RARE:
            return one + np.log(2 - np.array([0, np.exp(one[2]), 0]))
        require_affordable(self._renewal_seconds, "this tail of sup_abs")
        both = _both_crossed(self.n, self.n * t)
        error = 1e-11 * np.sqrt(self.n) * np.exp(one[0])
        return np.minimum(np.log(2 * np.exp(one) - both + np.array([0, -error, error])), 0)

    @property
    def _renewal_seconds(self) -> float:
        return 4 * _OVERSAMPLING * self.n * _SECONDS_PER_TERM if self.n <= 10**6 else np.inf

    def tails_seconds(self, cuts: Floats) -> float:
        common = int((2 * self.n * np.maximum(cuts, 0) ** 2 < -_LOG_RARE).sum())
        return len(cuts) * self.seconds + (common * self._renewal_seconds if common else 0.0)


def _both_crossed(n: int, height: float) -> float:
    """P(n·(Fn − F) passes both ±height), from the renewal equations of a Poisson process less its mean.

    That process meets each level continuously, on its way down. Series are in the number of points, and are
    evaluated on a circle just inside the unit one.
    """
    size = fft.next_fast_len(_OVERSAMPLING * n, real=True)
    j = np.arange(size)

    def visits(fall: float) -> np.ndarray:
        logs = np.where(j + fall >= 0, log_poisson_pmf(j, np.maximum(j + fall, 0)), -np.inf)
        return fft.rfft(np.exp(logs - _DAMPING * j / n))

    returns = visits(0.0)
    down, up, across = (visits(fall) / returns for fall in (height, -height, -2 * height))
    both = returns * down**2 * (up**2 + across - 2 * down * up * across) / (1 - down**2 * across)
    return float(fft.irfft(both, size)[n] * np.exp(_DAMPING - log_poisson_pmf(n, n)))
