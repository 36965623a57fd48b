"""The default method: it picks from what the problem offers, by modelled cost."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from ..core.errors import Unavailable
from ..core.loop import Totals, run
from ..core.types import Bools, Floats
from ..problems.exact_law import ExactLaw
from .base import Method
from .evidence import Evidence, Quantity, is_narrow, relative_half_width
from .exact import Exact
from .importance import Importance
from .monte_carlo import MonteCarlo
from .question import DEFAULT_REL_ERROR, Effort, Question
from .sampled_tails import TailRun
from .splitting import CheckedSplitting

Found = TypeVar("Found")

_CHEAP_EXACT_SECONDS = 3.0  # about what compiling and running a sampler takes
_PLAIN_WORK_NS = 1.5e9  # what plain simulation may cost before a rare-event method is worth setting up
_HITS_PER_NAT = 2.4  # a sequential interval of ±ε needs about this many hits, times ln(2/α)/ε²
_RARE_MEAN = 0.1  # a Chernoff bound on leaving the least value, below which tilts pay
_RARE_EVENT_METHODS: tuple[Method, ...] = (Importance(), CheckedSplitting())


def _exact_or_sampled(
    question: Question,
    seconds: Callable[[ExactLaw], float],
    ask: Callable[[Method], Found],
    sampled: Callable[[], Found],
    falls_short: Callable[[Found], bool],
) -> Found:
    """The exact answer if it is cheap, or if sampling misses the accuracy asked for."""
    with contextlib.suppress(Unavailable):
        if seconds(question.problem.exact_law(question.n, question.statistic)) <= _CHEAP_EXACT_SECONDS:
            return ask(Exact())
    found = sampled()
    if falls_short(found):
        with contextlib.suppress(Unavailable):
            return ask(Exact())
    return found


def _first_available(methods: tuple[Method, ...], ask: Callable[[Method], Found]) -> Found:
    for method in methods:
        with contextlib.suppress(Unavailable):
            return ask(method)
    return ask(MonteCarlo())


def _least_plain_probability(question: Question, effort: Effort) -> float:
    """Plain simulation is the better choice for events at least this likely."""
    hits = _HITS_PER_NAT * np.log(2 / effort.alpha) / (effort.rel_error or DEFAULT_REL_ERROR) ** 2
    affordable = _PLAIN_WORK_NS / MonteCarlo().sampler(question, effort).dataset_ns
    datasets = min(effort.datasets or np.inf, affordable if effort.rel_error else np.inf)
    return min(hits / datasets, 0.02)


def _common(question: Question, cuts: Floats, effort: Effort) -> Bools:
    """Which events plain simulation should take. The pilot's data decide only that, and are not reused."""
    least = _least_plain_probability(question, effort)
    if question.log_ceiling(float(cuts[0])) < np.log(least):
        return np.zeros(len(cuts), bool)
    datasets = min(int(30 / least), effort.datasets or 2**62)
    sampler = MonteCarlo().sampler(question, effort)
    tails = TailRun.passing(MonteCarlo.name, sampler, question, cuts, effort)

    def common(totals: Totals) -> Bools:
        return tails.evidence(totals, sequential=True).total >= least * datasets

    stream = effort.stream.child(2**21)
    return common(run(sampler, tails.tally, stream, datasets, lambda totals: bool(common(totals).all())))


def _wide(effort: Effort, found: Quantity) -> bool:
    return effort.rel_error is not None and not is_narrow(found.limits(effort.alpha), effort.rel_error)


class Automatic(Method):
    name = "auto"

    def tails(self, question: Question, cuts: Floats, effort: Effort) -> list[Evidence]:
        def sampled() -> list[Evidence]:
            common = _common(question, cuts, effort)
            found = MonteCarlo().tails(question, cuts[common], effort) if common.any() else []
            if not common.all():
                rare, fresh = cuts[~common], effort.child(2**22)
                found += _first_available(
                    _RARE_EVENT_METHODS, lambda method: method.tails(question, rare, fresh)
                )
            return found

        def falls_short(found: list[Evidence]) -> bool:
            return effort.rel_error is not None and any(
                relative_half_width(logs) > effort.rel_error and not effort.is_rough_enough(logs)
                for logs in (each.log_limits(effort.alpha) for each in found)
            )

        return _exact_or_sampled(
            question,
            lambda law: law.tails_seconds(cuts),
            lambda method: method.tails(question, cuts, effort),
            sampled,
            falls_short,
        )

    def radius(self, question: Question, delta: float, effort: Effort) -> Quantity:
        def ask(method: Method) -> Quantity:
            return method.radius(question, delta, effort)

        def sampled() -> Quantity:
            # A radius moves far less than its probability, so a few hundred hits settle it.
            rare = delta < _least_plain_probability(question, effort) / 10
            return _first_available(_RARE_EVENT_METHODS if rare else (), ask)

        return _exact_or_sampled(
            question, lambda law: law.radius_seconds(np.log(delta)), ask, sampled, partial(_wide, effort)
        )

    def mean(self, question: Question, effort: Effort) -> Quantity:
        def ask(method: Method) -> Quantity:
            return method.mean(question, effort)

        def sampled() -> Quantity:
            # The excess risk often sits at its least value on all but rare datasets.
            least = float(question.cuts(np.array(question.span[0])))
            rare = least >= 0 and question.log_ceiling(least) < np.log(_RARE_MEAN)
            return _first_available((Importance(),) if rare else (), ask)

        return _exact_or_sampled(
            question, lambda law: law.mean_seconds(), ask, sampled, partial(_wide, effort)
        )
