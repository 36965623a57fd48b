"""What a method found, before a confidence level is chosen: sufficient statistics, and limits from them.

Fields hold one number for one event, or arrays for several events of one run.
"""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..core.intervals import clopper_pearson, sequential_half_width, sequential_proportion


class Limits(NamedTuple):
    """An estimate inside its interval. For probabilities, all three are natural logarithms."""

    value: Any
    lower: Any
    upper: Any


def relative_half_width(logs: Limits) -> Any:
    """Of an interval for a probability: 0 for an exact zero, and inf when nothing was seen."""
    with np.errstate(invalid="ignore", over="ignore"):
        width = (np.exp(logs.upper - logs.value) - np.exp(logs.lower - logs.value)) / 2
    return np.where(logs.value > -np.inf, width, np.where(logs.upper > -np.inf, np.inf, 0.0))


@dataclass(frozen=True)
class Evidence(ABC):
    """About the probability of an event."""

    guarantee: ClassVar[str] = "finite-sample"
    method: str
    datasets: int

    @abstractmethod
    def log_limits(self, alpha: float) -> Limits:
        """The interval misses the truth with probability at most `alpha`."""

    @property
    def effective_sample_size(self) -> Any:
        """(Σw)² / Σw² over the datasets in the event; None where nothing is drawn."""
        return None

    def at(self, index: int) -> Self:
        fields = {name: value[index].item() for name, value in vars(self).items() if np.ndim(value)}
        return dataclasses.replace(self, **fields)


@dataclass(frozen=True)
class Known(Evidence):
    guarantee: ClassVar[str] = "exact"
    log_value: Any
    log_lower: Any
    log_upper: Any

    @staticmethod
    def settled(method: str, certain: bool) -> Known:
        """An event that is certain, or else impossible."""
        return Known(method, 0, *[0.0 if certain else -np.inf] * 3)

    def log_limits(self, alpha: float) -> Limits:
        return Limits(self.log_value, self.log_lower, self.log_upper)


@dataclass(frozen=True)
class Sampled(Evidence):
    """Sums of independent terms in [0, 1], whose mean is the probability over exp(log_ceiling)."""

    total: Any
    squares: Any | None  # None when every term is 0 or 1
    log_ceiling: float
    sequential: bool  # whether the data decided when to stop
    bias: float
    relative_bias: float
    bet: Any = None  # tuned to the accuracy asked for, before the run

    @property
    def effective_sample_size(self) -> Any:
        if self.squares is None:
            return self.total
        # Weights under 1e-19 have no square in float32. All that is known then is that one dataset counts.
        ratio = self.total**2 / np.maximum(self.squares, 1e-300)
        return np.where(self.squares > 0, ratio, self.total > 0)[()]

    def log_limits(self, alpha: float) -> Limits:
        mean = np.asarray(self.total) / self.datasets
        if self.squares is not None:
            half_width = sequential_half_width(self.total, self.squares, self.datasets, alpha, self.bet)
            lower, upper = mean - half_width, np.minimum(mean + half_width, 1)
        elif self.sequential:
            lower, upper = sequential_proportion(self.total, self.datasets, alpha, self.bet)
        else:
            lower, upper = clopper_pearson(self.total, self.datasets, alpha)
        lower = np.maximum(lower * (1 - self.relative_bias) - self.bias, 0)
        upper = upper * (1 + self.relative_bias) + self.bias
        with np.errstate(divide="ignore"):
            return Limits(*(np.minimum(np.log(each) + self.log_ceiling, 0) for each in (mean, lower, upper)))


@dataclass(frozen=True)
class Quantity(ABC):
    """About a radius or an expectation."""

    method: str
    datasets: int
    guarantee: str

    @abstractmethod
    def limits(self, alpha: float) -> Limits: ...


@dataclass(frozen=True)
class KnownQuantity(Quantity):
    value: float
    lower: float
    upper: float

    def limits(self, alpha: float) -> Limits:
        return Limits(self.value, self.lower, self.upper)


def relative_error(limits: Limits) -> float:
    """A quantity's half-width over its estimate: 0 if it is exact, and inf if either limit is."""
    width, size = float(limits.upper) - float(limits.lower), 2 * abs(float(limits.value))
    return width and (width / size if size and math.isfinite(width) else math.inf)


def is_narrow(limits: Limits, rel_error: float) -> bool:
    return relative_error(limits) <= rel_error
