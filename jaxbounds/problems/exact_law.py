"""What a problem hands to the exact method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.binomial import EPSILON
from ..core.errors import Unavailable
from ..core.types import Floats, Ints
from ..statistics.linear import LinearStatistic

# A question that the cost model prices above this is refused.
MOST_SECONDS = 120.0
OTHER_METHODS = "use method 'auto', 'importance' or 'mc'"

# Natural logs of probabilities, then lower and upper limits that cover their numerical error.
LogLimits = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Setting:
    """What the law of a statistic depends on, besides the losses."""

    n: int
    statistic: LinearStatistic
    offsets: Floats  # the statistic's offset at each hypothesis
    ranks: Ints | None  # of the hypotheses that tie, the least rank wins; None draws among them uniformly


class ExactLaw(ABC):
    """The law of one statistic at one n. Making one is cheap: the work is done when it is asked.

    `log_tails` is all that a continuous law needs: its radius and its mean are derived from it. A discrete
    law also gives `next_value`. Any question may raise `Unavailable`, if it proves too costly.
    """

    seconds: float  # modelled time of one question, never measured

    @abstractmethod
    def log_tails(self, cuts: Floats) -> LogLimits:
        """ln P(statistic > cut) for each cut, then lower and upper limits that cover the numerical error."""

    def next_value(self, cut: float) -> float | None:
        """The least value above the cut, of a list that holds every attainable one; inf past the last.

        None if the law is not discrete.
        """
        return None

    def radius_window(self, log_delta: float) -> tuple[float, float]:
        """Cheap limits on the 1 − δ quantile, which spare its search some costly tails."""
        return -np.inf, np.inf

    def mean(self) -> tuple[float, float] | None:
        """The mean and a bound on its numerical error, where there is a better way than summing tails."""
        return None

    def tails_seconds(self, cuts: Floats) -> float:
        """Modelled time of `log_tails`, for laws whose cost depends on the cuts."""
        return self.seconds

    def radius_seconds(self, log_delta: float) -> float:
        return self.seconds

    def mean_seconds(self) -> float:
        return self.seconds


class AtomLaw(ExactLaw):
    """A law on finitely many values, which may repeat and come in any order.

    `atoms` is called once, when first needed. It returns the values, their log masses, and lower and upper
    limits on those; `widened` makes the last three from an error.

    >>> coin = AtomLaw(lambda: (np.array([0.0, 1.0]), *widened(np.log([0.75, 0.25]), 1e-15)), seconds=0.0)
    >>> round(coin.mean()[0], 12)
    0.25
    """

    def __init__(self, atoms: Callable[[], tuple[Floats, Floats, Floats, Floats]], seconds: float) -> None:
        self._atoms, self.seconds = atoms, seconds

    @cached_property
    def _sorted(self) -> tuple[Floats, Floats]:
        values, *logs = self._atoms()
        possible = np.flatnonzero(logs[2] > -np.inf)
        order = possible[np.argsort(values[possible], kind="stable")]
        return values[order], np.array(logs)[:, order]

    @cached_property
    def _tails(self) -> Floats:
        tails = log_tail_sums(self._sorted[1])
        tails[:, 0] = 0
        return tails

    def log_tails(self, cuts: Floats) -> LogLimits:
        value, lower, upper = self._tails[:, np.searchsorted(self._sorted[0], cuts, side="right")]
        return value, lower, upper

    def next_value(self, cut: float) -> float:
        return least_above(self._sorted[0], cut)

    def mean(self) -> tuple[float, float]:
        return mean_of_atoms(self._sorted[0], *self._sorted[1])


def least_above(ascending: Floats, cut: float) -> float:
    place = np.searchsorted(ascending, cut, side="right")
    return float(ascending[place]) if place < len(ascending) else np.inf


def mean_of_atoms(values: Floats, logs: Floats, lower: Floats, upper: Floats) -> tuple[float, float]:
    """The mean and a bound on its error."""
    # Measured from the likeliest value, whose own error then does not count.
    centre = values[logs.argmax()]
    masses, offsets = np.exp(logs), values - centre
    error = abs(offsets) @ (np.exp(upper) - np.exp(lower) + 64 * EPSILON * masses) + 4 * EPSILON * abs(centre)
    return float(centre + (masses * offsets).sum()), float(error)


def widened(logs: Floats, error: Floats | float) -> LogLimits:
    """Log probabilities between limits that are `error` away. Impossible events stay impossible."""
    logs = np.minimum(logs, 0)
    return logs, logs - error, np.minimum(logs + error, 0)


def log_total(logs: Floats) -> float:
    """ln of the sum of all entries, if there are any. SciPy's `logsumexp` is too slow for a loop."""
    top = logs.max(initial=-np.inf)
    return float(top + np.log(np.exp(logs - top).sum())) if top > -np.inf else -np.inf


def log_suffix_sums(logs: Floats) -> Floats:
    """ln of the sum from each entry to the last, along the last axis. Pairing keeps the error logarithmic."""
    if logs.shape[-1] <= 1:
        return logs
    firsts, seconds = logs[..., ::2].copy(), logs[..., 1::2]
    pairs = seconds.shape[-1]
    firsts[..., :pairs] = np.logaddexp(firsts[..., :pairs], seconds)
    sums = logs.copy()
    sums[..., ::2] = log_suffix_sums(firsts)
    sums[..., 1:-1:2] = np.logaddexp(sums[..., 1:-1:2], sums[..., 2::2])
    return sums


def log_tail_sums(logs: Floats) -> Floats:
    """From log masses and their two limits, the same three rows for each sum to the end, and for none."""
    value, lower, upper = log_suffix_sums(np.append(logs, np.full((3, 1), -np.inf), axis=1))
    slack = EPSILON * np.log2(2 * len(value)) * np.where(value > -np.inf, 2 - value, 0)
    return np.minimum([value, lower - slack, upper + slack], 0)


def require_affordable(seconds: float, what: str) -> None:
    if seconds > MOST_SECONDS:
        cost = f"about {seconds:,.0f} s" if np.isfinite(seconds) else "too much memory"
        raise Unavailable(
            f"{what} would take {cost} to compute exactly, past the limit of the exact method "
            f"({MOST_SECONDS:g} s of modelled time); {OTHER_METHODS}"
        )
