"""Carrying the error of estimated risks into an interval.

If the simulated statistic is within a margin of the true one on every dataset, then
P(simulated > t + margin) ≤ P(true > t) ≤ P(simulated > t − margin), and quantiles and means move by no more.
The margin itself rests on a normal approximation, so the guarantee is asymptotic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..core.types import Floats
from .evidence import Evidence, Limits, Quantity


@dataclass(frozen=True)
class Straddled(Evidence):
    guarantee: ClassVar[str] = "asymptotic"
    below: Evidence  # at t − margin
    middle: Evidence
    above: Evidence

    @property
    def effective_sample_size(self) -> Any:
        return self.middle.effective_sample_size

    def log_limits(self, alpha: float) -> Limits:
        value = self.middle.log_limits(alpha).value
        lower, upper = self.above.log_limits(alpha).lower, self.below.log_limits(alpha).upper
        return Limits(value, np.minimum(lower, value), np.maximum(upper, value))


@dataclass(frozen=True)
class Widened(Quantity):
    simulated: Quantity
    margin: float

    def limits(self, alpha: float) -> Limits:
        value, lower, upper = self.simulated.limits(alpha)
        return Limits(value, lower - self.margin, upper + self.margin)


def straddled(measure: Callable[[Floats], list[Evidence]], t: Floats, margin: float) -> list[Evidence]:
    if not margin:
        return measure(t)
    found = measure(np.add.outer(t, [-margin, 0, margin]).ravel())
    triples = [found[start : start + 3] for start in range(0, len(found), 3)]
    longest = [max(triple, key=lambda each: each.datasets) for triple in triples]
    return [Straddled(run.method, run.datasets, *each) for run, each in zip(longest, triples, strict=True)]


def widened(found: Quantity, margin: float) -> Quantity:
    return Widened(found.method, found.datasets, "asymptotic", found, margin) if margin else found
