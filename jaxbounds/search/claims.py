"""How near a bound comes to failing. Bounds are called on the host, so they need not be traceable."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..bounds import Bound
from ..bounds.empirical import DataBound
from ..core.errors import InputError, Unavailable
from ..core.types import Bools, Floats
from ..problems.base import Problem
from ..problems.facts import Facts
from ..statistics.linear import LinearStatistic, as_statistic
from ..verdicts.selection import any_bound
from .charts import deviation_at
from .family import Family
from .recipes import Recipe
from .saddle import LEAST_LOG

_LEAST_LOG_DELTA, _MOST_LOG_DELTA = math.log(1e-300), -1e-6
_LARGEST_MARGIN = 1e4


class Built(NamedTuple):
    problem: Problem
    facts: Facts


@dataclass
class Claim:
    """A bound on one statistic over a family, with a count of how it has answered so far."""

    bound: Bound
    statistic: LinearStatistic
    family: Family
    evaluations: int = 0
    failures: int = 0  # points at which the formula raised an error, or gave NaN
    first_failure: str = ""
    unmet: dict[str, None] = field(default_factory=dict)  # the reasons why it did not apply

    @staticmethod
    def of(bound: Any, statistic: Any, family: Family) -> Claim:
        bound = any_bound(bound)
        if isinstance(bound, DataBound):
            raise Unavailable(f"{bound.name} depends on the data, and cannot be searched: use verify")
        statistic = bound.default_statistic if statistic is None else as_statistic(statistic)
        if not isinstance(statistic, LinearStatistic):
            raise Unavailable(f"only built-in statistics can be searched, not {statistic.name}: use verify")
        if not bound.speaks_of(statistic):
            raise InputError(f"{bound.name} speaks of {', '.join(bound.statistics)}, not of {statistic.name}")
        return Claim(bound, statistic, family)

    @property
    def sign(self) -> int:
        return 1 if self.bound.side == "upper" else -1

    def build(self, recipe: Recipe) -> Built | None:
        """None if the problem is malformed, outside the family, or outside the bound's assumptions."""
        try:
            problem = recipe.build()
            facts = problem.facts()
        except InputError:
            return None
        if not self.family.admits(facts, recipe.outcomes):
            return None
        if reason := self.bound.unmet(facts, self.statistic):
            self.unmet[reason] = None
            return None
        return Built(problem, facts)

    def level(self, facts: Facts, rate: float) -> float | None:
        """A t with about this exponent per draw; None if the statistic is constant."""
        assert facts.losses is not None and facts.excess_losses is not None and facts.gaps is not None
        offsets = self.statistic.offset(facts.gaps, facts.approximation)
        if not self.statistic.only_choice:
            t = max(
                (offsets + deviation_at(facts.losses, slope, rate)).max() for slope in self.statistic.slopes
            )
            return float(t) if t > 1e3 * facts.rounding else None
        worse = facts.gaps > 1e3 * facts.rounding
        far = worse & (facts.gaps >= 0.99 * deviation_at(facts.excess_losses, -1, rate))
        return float(offsets[far].min() if far.any() else offsets.max()) if worse.any() else None

    def margins(self, facts: Facts, n: int, t: Floats, log_truths: Floats) -> Floats:
        """Positive where the bound is false, and −inf where it claims nothing.

        A margin is ln(truth / bound), or the reverse for a lower bound: of probabilities, radii or means,
        as the bound is written. For a mean, `t` times the truth stands for it.
        """
        self.evaluations += len(t)
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                margins = self.sign * self._log_ratios(facts, n, t, np.maximum(log_truths, LEAST_LOG))
        except (InputError, Unavailable) as error:
            if len(t) > 1:  # the other points may have an answer
                self.evaluations -= len(t)
                return np.concatenate(
                    [self.margins(facts, n, t[[i]], log_truths[[i]]) for i in range(len(t))]
                )
            if isinstance(error, InputError):
                self.failures, self.first_failure = self.failures + 1, self.first_failure or str(error)
            return np.full(1, -np.inf)
        return np.where(np.isnan(margins), -np.inf, np.minimum(margins, _LARGEST_MARGIN))

    def _log_ratios(self, facts: Facts, n: int, t: Floats, log_truths: Floats) -> Floats:
        bound, statistic = self.bound, self.statistic
        if bound.form == "tail":
            return log_truths - bound.log_tail(facts, n, t, statistic)
        if bound.form == "mean":
            return np.log(t) + log_truths - np.log(max(bound.mean(facts, n, statistic), 0))
        deltas = np.clip(log_truths, _LEAST_LOG_DELTA, _MOST_LOG_DELTA)
        ratios = np.log(t / np.maximum(bound.radius(facts, n, np.exp(deltas), statistic), 0))
        # Where δ had to move past the truth, nothing was claimed of it.
        return np.where(self.sign * (deltas - log_truths) > 0, np.nan, ratios)

    def surplus(self, log_truths: Floats) -> Floats:
        """By how many nats the events are likelier than the family allows."""
        return np.maximum(log_truths - math.log(self.family.max_probability), 0) * (self.bound.form != "mean")

    def vacuous(self, margins: Floats, log_truths: Floats) -> Bools:
        """Whether an upper bound on a probability is at least 1."""
        return (margins <= log_truths) & (self.sign > 0 and self.bound.form == "tail")

    def scores(self, margins: Floats, log_truths: Floats, relative: bool) -> Floats:
        """What a search maximises. A `relative` margin is a share of the exponent.

        Wrong exponents show in that, at any depth; wrong factors in front show in the margin itself.
        """
        if self.bound.form != "tail":
            return np.arcsinh(margins)
        # The penalty and the small constants keep a bound from looking tight where its event is certain.
        shares = (margins - 0.01) / (0.01 - np.clip(log_truths, -1e4, 0)) if relative else margins
        return np.arcsinh(shares) - 2 * self.vacuous(margins, log_truths)
