"""The least n from which on P(statistic > t) ≤ δ. That probability is not monotone in n, so this is a search.

One n that fails proves a lower limit. An upper limit needs every larger n to pass: a true bound gives that
from its own sample size on, and below it each n has to be checked.
"""

import contextlib
import dataclasses
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.arguments import MAX_N
from ..core.errors import Unavailable
from ..core.shapes import using_few_shapes
from ..methods.base import Method
from ..methods.evidence import Evidence, Limits, relative_half_width
from ..methods.measuring import measure_tails
from ..methods.question import Effort, Question
from ..problems.exact_law import MOST_SECONDS
from . import rules

_FIRST_STREAM = 2**24
# In modelled seconds, never measured: the allowance for checking n one by one, and the least cost of a check.
_SCAN_SECONDS, _LEAST_SECONDS = 4.0, 0.004
_NEIGHBOURS = 32  # checked above the crossing when the bracket cannot be closed
# A rough run tells most n from the crossing, at a fortieth of the default cost. It places the crossing to
# about this share of n.
_ROUGH_ERROR, _ROUGH_RESOLUTION = 0.3, 0.03
_MOST_WITHOUT_BOUND = 2**20
_DOUBLINGS_THAT_PASS = 3


@dataclass(frozen=True)
class TrueSize:
    value: int | None  # the estimate; None if no n was seen to pass for good
    lower: int  # one more than an n that was shown to fail
    enough: int | None  # the least n that was shown to pass, of those above every n that seemed to fail
    upper: int | None  # every n from here on passes
    evidence: list[Evidence]  # one for each n checked


class _Check(NamedTuple):
    evidence: Evidence
    logs: Limits
    verdict: str  # on the claim that the probability is at most δ
    passes: bool  # by the estimate, whatever its interval


@dataclass
class _Search:
    question: Question
    t: float
    delta: float
    method: Method
    effort: Effort
    checks: dict[int, _Check] = field(default_factory=dict)
    runs: int = 0

    def check(self, n: int, rough: bool = False) -> _Check:
        # Each n is chosen from what went before, so it needs fresh datasets. The budget's shares add up to 1.
        effort = self.effort.child(_FIRST_STREAM + self.runs)
        effort = dataclasses.replace(effort, alpha=effort.alpha / ((self.runs + 1) * (self.runs + 2)))
        if rough and effort.rel_error:
            effort = dataclasses.replace(effort, rel_error=max(effort.rel_error, _ROUGH_ERROR))
        question, log_delta = dataclasses.replace(self.question, n=n), math.log(self.delta)
        (found,) = measure_tails(question, np.array([self.t]), self.method, effort)
        self.runs += 1
        logs = found.log_limits(effort.alpha)
        verdict = rules.tail_verdict(log_delta, logs, "upper", found.guarantee)
        self.checks[n] = _Check(found, logs, verdict, verdict in rules.PASSES or logs.value <= log_delta)
        return self.checks[n]

    def passes(self, n: int) -> bool:
        return (self.checks.get(n) or self.check(n, rough=True)).passes

    def last_failure(self) -> int:
        return max((n for n, check in self.checks.items() if not check.passes), default=0)

    def proven_failure(self) -> int:
        return max((n for n, check in self.checks.items() if check.verdict in rules.FAILURES), default=0)

    def proven_pass(self) -> int | None:
        last = self.last_failure()
        return min(
            (n for n, check in self.checks.items() if n > last and check.verdict in rules.PASSES),
            default=None,
        )

    def double(self) -> int | None:
        """With no bound to start from: an n that passes, as did the doublings before it."""
        for n in (2**power for power in range(_MOST_WITHOUT_BOUND.bit_length())):
            if self.passes(n) and n >= 2**_DOUBLINGS_THAT_PASS * max(self.last_failure(), 2):
                return n
        return n if self.passes(n) else None

    def bisect(self, top: int) -> int | None:
        """An n that was checked, beside a crossing below `top`."""
        low = self.last_failure()
        high = min([top, *(n for n in self.checks if n > low)])
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self.passes(middle) else (middle, high)
            if self.checks[middle].evidence.datasets and high - low <= _ROUGH_RESOLUTION * high:
                break
        return next((n for n in (high, low) if n in self.checks), None)

    def close_in(self, centre: int, top: int) -> None:
        """Simulate in earnest, outwards from a rough crossing, until an n on each side of it is decided."""
        if self.effort.rel_error:
            decided = (*rules.PASSES, *rules.FAILURES)
            self.checks = {n: check for n, check in self.checks.items() if check.verdict in decided}
            self.check(centre)
        # Near the crossing, ln P falls by about ln(1/δ)/2 for each unit of ln n.
        error = min(float(relative_half_width(self.checks[centre].logs)), 1.0)
        first = max(round(3 * error * centre / max(-math.log(self.delta), 1)), 1)
        steps = [first * 2**power for power in range(top.bit_length())]
        for n in (centre - step for step in steps):
            if n <= self.proven_failure():
                break
            self.check(n)
        for n in (centre + step for step in steps):
            if n >= (self.proven_pass() or top):
                break
            self.check(n)

    def scan(self, top: int) -> None:
        """Check every open n below `top` exactly, if that is affordable; else some near the crossing."""
        last, seconds = self.last_failure(), math.inf
        with contextlib.suppress(Unavailable):
            seconds = self.question.problem.exact_law((last + top + 1) // 2, self.question.statistic).seconds
        allowance = MOST_SECONDS if self.method.name == "exact" else _SCAN_SECONDS
        count = int(allowance / max(seconds, _LEAST_SECONDS))
        if top - last <= count:
            for n in range(top - 1, last, -1):
                if not self.passes(n):
                    break
        else:
            for n in range(last + 1, last + 1 + min(count, _NEIGHBOURS)):
                self.passes(n)

    def estimate(self) -> int:
        """Where ln P crosses ln δ, between the last n that seemed to fail and the next one checked."""
        low = self.last_failure()
        high = min((n for n in self.checks if n > low), default=None)
        if not low or high is None:
            return low + 1
        above, below = self.checks[low].logs.value, self.checks[high].logs.value
        share = (above - math.log(self.delta)) / (above - below) if above > below else 1.0
        return min(max(low + math.ceil(share * (high - low)), low + 1), high)


@using_few_shapes()
def true_size(
    question: Question, t: float, delta: float, ceiling: int | None, method: Method, effort: Effort
) -> TrueSize:
    """`ceiling` is an n from which on a true bound is at most δ. The question's own n is not used."""
    search = _Search(question, t, delta, method, effort)
    if ceiling is None:
        top = search.double()
    else:
        top = ceiling if ceiling <= MAX_N else MAX_N if search.passes(MAX_N) else None
    if top is not None and (centre := search.bisect(top)):
        if search.checks[centre].evidence.datasets:
            search.close_in(centre, top)
        else:
            search.scan(top)
    upper = ceiling
    while upper and upper - 1 in search.checks and search.checks[upper - 1].verdict == rules.HOLDS:
        upper -= 1
    return TrueSize(
        None if top is None else search.estimate(),
        search.proven_failure() + 1,
        None if top is None else search.proven_pass() or upper,
        upper,
        [check.evidence for check in search.checks.values()],
    )
