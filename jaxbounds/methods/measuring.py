"""Evidence for a question by the named method. What the problem settles outright is never simulated."""

import numpy as np

from ..core.arguments import one_of
from ..core.errors import Unavailable
from ..core.types import Floats
from .automatic import Automatic
from .base import Method
from .evidence import Evidence, Known, KnownQuantity, Quantity
from .exact import Exact
from .importance import Importance
from .monte_carlo import MonteCarlo
from .question import Effort, Question
from .splitting import Splitting
from .widening import straddled, widened

METHODS = {method.name: method for method in (Automatic(), MonteCarlo(), Importance(), Splitting(), Exact())}


def as_method(name: str) -> Method:
    return METHODS[one_of("method", name, METHODS)]


def _label(method: Method) -> str:
    return "exact" if method.name == "auto" else method.name


def measure_tails(question: Question, t: Floats, method: Method, effort: Effort) -> list[Evidence]:
    """Evidence on P(statistic > t), or on ≥, for each entry of a flat array."""
    return straddled(lambda t: _tails(question, t, method, effort), t, question.uncertainty)


def _tails(question: Question, t: Floats, method: Method, effort: Effort) -> list[Evidence]:
    cuts, which = np.unique(question.cuts(t), return_inverse=True)
    low, high = question.span
    certain, impossible = (Known.settled(_label(method), certain) for certain in (True, False))
    first, end = np.searchsorted(cuts, [low, high])

    def ruled_out(index: int) -> bool:
        return question.problem.rules_out(question.n, question.statistic, float(cuts[index]))

    def by_method() -> list[Evidence]:
        return method.tails(question, cuts[first:end], effort) if first < end else []

    # Events shrink as the cut rises, so one search from the top finds all that are impossible.
    try:
        found = by_method()
    except Unavailable:
        if not ruled_out(end - 1):
            raise
        while first < end and ruled_out(end - 1):
            end -= 1
        found = by_method()
    while found and (last := found[-1].log_limits(effort.alpha)).value == -np.inf:
        if last.upper > -np.inf and not ruled_out(end - 1):
            break
        found, end = found[:-1], end - 1
    found = [certain] * first + found + [impossible] * (len(cuts) - end)
    return [found[index] for index in which]


def _constant(question: Question, method: Method) -> Quantity | None:
    low, high = question.span
    if high - low > question.rounding:
        return None
    return KnownQuantity(_label(method), 0, "exact", low, low, low)


def measure_radius(question: Question, delta: float, method: Method, effort: Effort) -> Quantity:
    found = _constant(question, method) or method.radius(question, delta, effort)
    return widened(found, question.uncertainty)


def measure_mean(question: Question, method: Method, effort: Effort) -> Quantity:
    found = _constant(question, method) or method.mean(question, effort)
    return widened(found, question.uncertainty)
