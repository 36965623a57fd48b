"""The public calls that measure a statistic."""

from typing import Any

from ..core.arguments import fraction, reals, require_concrete
from ..core.errors import InputError
from ..core.types import Floats, Key
from ..problems.base import Problem
from ..statistics.base import Statistic
from .measuring import as_method, measure_mean, measure_radius, measure_tails
from .question import Effort, Question
from .results import TailEstimate, ValueEstimate

MAX_POINTS = 100_000


def points(name: str, values: Any) -> Floats:
    array = reals(name, values, finite=False)
    if not 1 <= array.size <= MAX_POINTS:
        raise InputError(f"{name} must hold 1 to {MAX_POINTS:,} numbers, got {array.size:,}")
    return array


def tail(
    problem: Problem,
    n: int,
    t: Any,
    *,
    statistic: str | Statistic = "excess",
    strict: bool = True,
    method: str = "auto",
    datasets: int | None = None,
    rel_error: float | None = None,
    confidence: float = 0.95,
    key: Key = 0,
) -> TailEstimate:
    """P(statistic > t) over samples of size n, or P(statistic ≥ t) if not `strict`.

    A t within rounding of an attainable value is that value. `datasets` alone fixes the effort.
    `rel_error` runs until the interval's half-width is that share of the estimate, with `datasets` as the
    cap; `converged` says whether it got there. With neither, `rel_error` is 0.05.

    >>> import jaxbounds as jb
    >>> found = jb.tail(jb.NoisyThreshold(p=0.8, thresholds=101), n=1000, t=0.009, method="mc")
    >>> found.lower < 3.310396e-3 < found.upper
    True
    """
    require_concrete("tail", problem, n, t, key)
    question = Question.of(problem, n, statistic, strict)
    effort = Effort.of(datasets, rel_error, confidence, key)
    t = points("t", t)
    found = measure_tails(question, t.ravel(), as_method(method), effort)
    return TailEstimate.of(found, t.shape, effort.alpha, effort.rel_error)


def radius(
    problem: Problem,
    n: int,
    delta: Any,
    *,
    statistic: str | Statistic = "excess",
    method: str = "auto",
    datasets: int | None = None,
    rel_error: float | None = None,
    confidence: float = 0.95,
    key: Key = 0,
) -> ValueEstimate:
    """The true 1 − δ quantile: the least t with P(statistic > t) ≤ δ. The options are those of `tail`.

    >>> import jaxbounds as jb
    >>> round(jb.radius(jb.NoisyThreshold(p=0.8, thresholds=101), n=1000, delta=0.01).value, 9)
    0.006
    """
    require_concrete("radius", problem, n, delta, key)
    question, effort = Question.of(problem, n, statistic), Effort.of(datasets, rel_error, confidence, key)
    delta, chosen = points("delta", delta), as_method(method)
    deltas = [fraction("delta", each) for each in delta.ravel()]
    found = [measure_radius(question, each, chosen, effort) for each in deltas]
    return ValueEstimate.of(found, delta.shape, effort.alpha, effort.rel_error)


def expectation(
    problem: Problem,
    n: int,
    *,
    statistic: str | Statistic = "excess",
    method: str = "auto",
    datasets: int | None = None,
    rel_error: float | None = None,
    confidence: float = 0.95,
    key: Key = 0,
) -> ValueEstimate:
    """The mean of the statistic over samples of size n. The options are those of `tail`.

    >>> import jaxbounds as jb
    >>> round(jb.expectation(jb.NoisyThreshold(p=0.8, thresholds=21), n=100, rel_error=0.01).value, 3)
    0.007
    """
    require_concrete("expectation", problem, n, key)
    question, effort = Question.of(problem, n, statistic), Effort.of(datasets, rel_error, confidence, key)
    found = measure_mean(question, as_method(method), effort)
    return ValueEstimate.of([found], (), effort.alpha, effort.rel_error)
