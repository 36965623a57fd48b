"""A class beside its squared losses, so that ordinary samplers also draw each hypothesis's sample variance.

Losses are mapped to [0, 1] first: a variance found from two float32 means needs all their digits.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.errors import Unavailable
from ..core.samplers import Sampler
from ..core.types import Table
from ..problems.base import Problem
from ..problems.facts import Facts
from ..problems.literal.gauge import Gauge
from ..problems.literal.sampling import Truth, scoring_sampler
from ..problems.literal.survey import surveyed
from ..problems.table import LossTable
from ..statistics.base import Statistic

LIFT = 2.0  # added to the squares, so that ERM never picks one
_MOST_CELLS = 10**7


class Widened(NamedTuple):
    problem: Problem
    floor: float  # a loss was floor + width × its value here
    width: float


class _PointByPoint(Problem):
    source: Any
    floor: Table
    width: Table
    risks: Table
    ties: str = eqx.field(static=True)

    def describe(self) -> str:
        return f"{self.source.describe()}\nBeside its squared losses"

    def facts(self) -> Facts:
        return Facts(hypotheses=2 * len(self.risks))

    def draw_losses(self, key: Array) -> Array:
        losses = self.source.draw_losses(key)
        losses = (losses - jnp.asarray(self.floor, losses.dtype)) / jnp.asarray(self.width, losses.dtype)
        return jnp.concatenate([losses, LIFT + losses**2])

    def literal_sampler(self, n: int, statistic: Statistic) -> Sampler:
        count = len(self.risks)
        survey = surveyed(self, 2 * count)
        # No statistic reads the squares' true means, so an estimate of them serves.
        risks = np.concatenate([self.risks, survey.mean[count:]])
        truth = Truth(risks, risks - risks.min(), 0.0, np.sqrt(survey.variance))
        return scoring_sampler(
            self, Gauge.fitted(survey.examples), truth, self.ties, 20.0 + count, n, statistic
        )


def with_squares(problem: Any, facts: Facts) -> Widened:
    """By the table of losses if the problem offers one, and else by its draws of single points."""
    assert facts.hypotheses is not None and facts.loss_range is not None
    model = getattr(problem, "model", None)
    if hasattr(model, "columns") and len(problem.model.weights) * facts.hypotheses <= _MOST_CELLS:
        table = problem.model.columns(np.arange(facts.hypotheses))
        width = float(np.ptp(table)) or 1.0
        table = (table - table.min()) / width
        wider = LossTable(np.hstack([table, LIFT + table**2]), problem.model.weights, ties=problem.ties)
        return Widened(wider, float(problem.model.losses.low.min()), width)
    if not hasattr(problem, "draw_losses") or facts.risks is None:
        raise Unavailable("needs known risks, and each hypothesis's loss on single points")
    floor, width = facts.loss_range[0], float(np.ptp(facts.loss_range)) or 1.0
    risks = (np.asarray(facts.risks) - floor) / width
    return Widened(
        _PointByPoint(problem, np.float64(floor), np.float64(width), risks, problem.ties), floor, width
    )
