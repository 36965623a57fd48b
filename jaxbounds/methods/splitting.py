"""Multilevel splitting: deep tails of problems that are black boxes."""

import contextlib

import numpy as np

from ..core.errors import Unavailable
from ..core.types import Floats
from .base import Method
from .evidence import Evidence, Quantity, Sampled, relative_half_width
from .monte_carlo import MonteCarlo
from .question import Effort, Question
from .sampled_tails import pilot_tails
from .splitting_radius import confirmed_radius, rough_radius
from .splitting_runs import METHOD, Climb, Replicated

_PILOT_HITS = 8
_WITNESS_NS = 1e9  # the work of the plain run that splitting is checked against
_WITNESS_ALPHA = 1e-4


def _next_tail(climb: Climb, cuts: Floats, found: list[Evidence], log_least: float = -np.inf) -> Evidence:
    """The next tail after those `found`. It is refused if it comes out under a known lower limit."""
    effort, index = climb.effort, len(found)
    cut = float(cuts[index])
    if index and np.equal(*climb.plain.scale.next_above(cuts[index - 1 : index + 1])):
        return found[-1]  # no attainable value lies between the two cuts

    def too_low(runs: Replicated) -> bool:
        return bool(runs.log_limits(_WITNESS_ALPHA).upper < log_least)

    def enough(runs: Replicated) -> bool:
        return too_low(runs) or bool(relative_half_width(runs.log_limits(effort.alpha)) <= effort.rel_error)

    try:
        runs = climb.tail(cut, effort.stream.child(5 + index), enough if effort.rel_error else None)
    except Unavailable as failure:
        raise Unavailable(f"at t = {np.float32(cut):.6g}, {failure}") from None
    if too_low(runs):
        raise Unavailable("splitting missed a way into the event")
    return runs


class Splitting(Method):
    name = METHOD

    def tails(self, question: Question, cuts: Floats, effort: Effort) -> list[Evidence]:
        climb, found = Climb.of(question, effort), list[Evidence]()
        while len(found) < len(cuts):
            found.append(_next_tail(climb, cuts, found))
        return found

    def radius(self, question: Question, delta: float, effort: Effort) -> Quantity:
        climb = Climb.of(question, effort)
        return confirmed_radius(climb, delta, rough_radius(climb, delta))


class CheckedSplitting(Method):
    """What `auto` uses: splitting, unless it is not needed, fails, or is contradicted by a plain run.

    Splitting is blind to a way into the event that scores poorly until the end, and plain datasets are not.
    """

    name = METHOD

    def tails(self, question: Question, cuts: Floats, effort: Effort) -> list[Evidence]:
        climb = Climb.of(question, effort)
        witness = _witness(climb, cuts)
        common = witness.total >= climb.least_plain_probability * witness.datasets
        found = MonteCarlo().tails(question, cuts[common], effort.child(4)) if common.any() else []
        log_lowers = witness.log_limits(_WITNESS_ALPHA).lower
        with contextlib.suppress(Unavailable):
            while len(found) < len(cuts):
                found.append(_next_tail(climb, cuts, found, log_lowers[len(found)]))
        rest = cuts[len(found) :]
        return found + (MonteCarlo().tails(question, rest, effort) if len(rest) else [])

    def radius(self, question: Question, delta: float, effort: Effort) -> Quantity:
        climb = Climb.of(question, effort)
        if delta < climb.least_plain_probability:
            rough = rough_radius(climb, delta)
            witness = _witness(climb, question.cuts(np.array([rough])))
            if witness.log_limits(_WITNESS_ALPHA).lower[0] <= np.log(delta):
                return confirmed_radius(climb, delta, rough)
        return MonteCarlo().radius(question, delta, effort)


def _witness(climb: Climb, cuts: Floats) -> Sampled:
    question, effort = climb.question, climb.effort
    sampler = MonteCarlo().sampler(question, effort)
    affordable = min(_WITNESS_NS / sampler.dataset_ns, climb.cap)
    datasets = int(max(_PILOT_HITS / climb.least_plain_probability, affordable)) + 1
    return pilot_tails("mc", sampler, question, cuts, datasets, effort.child(3))
