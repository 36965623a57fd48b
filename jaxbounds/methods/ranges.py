"""Where a statistic's values lie: by a pilot run, or by upper bounds on its tail."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ..core.errors import Unavailable
from ..core.loop import run
from ..core.samplers import Sampler
from ..core.tallies import Moments
from ..core.types import Floats
from ..statistics.linear import STATISTICS
from .question import Effort, Question

FLOAT32_SUMS = 2.0**-20  # the relative rounding in a block's sums
_PILOT_DATASETS = 1000
_MOST_STEPS = 50


def pilot_moments(sampler: Sampler, tally: Moments, effort: Effort) -> Floats:
    return run(sampler, tally, effort.stream.child(2), _PILOT_DATASETS).sums / _PILOT_DATASETS


def spread(sampler: Sampler, question: Question, effort: Effort) -> tuple[float, float]:
    """The statistic's span or, where that is infinite, a range that holds most values. Rare ones may not."""
    low, high = question.span
    if np.isfinite(high - low):
        return low, high
    mean, square = pilot_moments(sampler, Moments(np.float32(0), np.float32(1)), effort)
    if not np.isfinite(square):
        raise Unavailable(f"{question.statistic.name} is too large for float32: rescale the losses")
    reach = 64 * np.sqrt(max(square - mean**2, FLOAT32_SUMS * square)) or 1.0
    return max(low, mean - reach), min(high, mean + reach)


def narrowed_span(question: Question, log_level: float) -> tuple[float, float]:
    """Limits that the statistic passes, each, with at most this log probability."""
    low, high = question.span
    if low < 0 and question.log_ceiling(high) < 0:  # a built-in statistic is never under −sup_abs
        sup = dataclasses.replace(question, statistic=STATISTICS["sup_abs"])
        low = max(low, -falling_point(sup.log_ceiling, sup.span, log_level, 0.3)[1])
    return low, max(low, falling_point(question.log_ceiling, question.span, log_level, 0.3)[1])


def falling_point(
    log_ceiling: Callable[[float], float], span: tuple[float, float], log_level: float, resolution: float
) -> tuple[float, float]:
    """Two points of the span: the ceiling is above the level at the first, and not at the second.

    Either may be an end of the span, which is not tested; 0 stands in for −inf. The search stops within a
    nat of the level or, at a jump, when the points agree to the relative `resolution`.
    """
    low, high = span
    low, reach = min(0.0, high) if np.isinf(low) else low, 2.0**-30
    while np.isinf(high) and log_ceiling(low + reach) > log_level:
        reach *= 4
        if np.isinf(reach):  # a black box has no ceiling
            return low, high
    high = low + reach if np.isinf(high) else high
    for _ in range(_MOST_STEPS):
        excess = log_ceiling(middle := (low + high) / 2) - log_level
        low, high = (middle, high) if excess > 0 else (low, middle)
        if 0 < excess < 1 or high - low <= resolution * abs(high):
            break
    return low, high
