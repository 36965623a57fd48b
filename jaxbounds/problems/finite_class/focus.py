"""Real losses at the price of whole ones: rough totals for all hypotheses, exact ones for the contenders.

A rough loss is a whole number of units. The fraction that it leaves out has a range of one unit, so by
Hoeffding's inequality a rough total is within a known distance of the exact one. A hypothesis that trails
the leader by twice that distance neither decides the statistic nor ties with one that does.
"""

import functools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.arrays import greatest, least
from ...core.shapes import padded
from ...core.types import Floats, Table
from ...statistics.choice import FAR
from ...statistics.linear import LinearStatistic

_SLACK = 8  # units: covers the rounding of shifts and constants, and the tolerance of ties
_PILOT_DATASETS = 32
_LATER_COST = 4  # of each contender after the first, which is refined in a narrow pass
_GROUP = 8  # lanes; it divides every block


def _scores(statistic: LinearStatistic, origin: Floats, mean: Floats) -> tuple[Any, Floats]:
    """Slopes and constants, such that the largest slope × total + constant decides the statistic."""
    if statistic.at_erm:
        return np.array([-1]), (origin.min() - origin)[None]
    slopes, offsets = np.array(statistic.slopes), statistic.offset(origin + mean, 0.0)
    return slopes, offsets - offsets.max() - slopes[:, None] * mean


def _margin(n: int, hypotheses: int, depth: float) -> float:
    """In units: but for a chance of exp(−depth), no two errors differ by more."""
    return float(min(2 * n, np.sqrt(2 * n * (depth + np.log(2 * hypotheses)))))


def passes_needed(
    table: Floats, weights: Floats, n: int, depth: float, statistic: LinearStatistic
) -> Callable[[float], float]:
    """For a unit, the cost of refining in full passes, from a few datasets of a fixed seed."""
    datasets = min(_PILOT_DATASETS, table.shape[1])  # their counts take no more memory than the table
    totals = np.random.RandomState(0).multinomial(n, weights / weights.sum(), datasets) @ table
    slopes, constants = _scores(statistic, np.zeros(table.shape[1]), n * (weights @ table))
    scores = (slopes[:, None, None] * totals + constants[:, None]).max(0)
    behind = (scores.max(1, keepdims=True) - scores) / _margin(n, table.shape[1], depth)
    return lambda unit: 1 + _LATER_COST * float((behind <= unit).sum(1).mean() - 1)


class Focus(eqx.Module):
    shift: Table  # the mean of the fractions' total, which stands in for it
    slopes: Table
    constants: Table  # (slopes, hypotheses)
    margin: Table
    last: Table  # the last hypothesis, which the padding repeats
    only_choice: bool = eqx.field(static=True)

    @staticmethod
    def of(
        statistic: LinearStatistic,
        n: int,
        depth: float,
        origin: Floats,
        mean: Floats,
        rough_mean: Floats,
        rows: int,
    ) -> "Focus":
        """`origin` and `mean` are those of the totals, in units."""
        slopes, constants = _scores(statistic, origin, mean)
        shift = np.rint(mean - rough_mean)
        constants = np.maximum(constants + slopes[:, None] * shift, -FAR)
        return Focus(
            padded(shift, rows).astype(np.float32),
            slopes.astype(np.int32),
            np.rint(padded(constants, rows, -FAR, axis=1)).astype(np.int32),
            np.int32(_margin(n, len(mean), depth) + _SLACK),
            np.int32(len(mean) - 1),
            statistic.only_choice,
        )

    def parts(self, whole: Array, exact: Callable[[Array, Any], Array]) -> Array:
        """The fractions' totals. `exact` gives that of one hypothesis in each dataset that an index picks."""
        none, lanes = whole.shape
        sides = (slope * whole + self.constants[side][:, None] for side, slope in enumerate(self.slopes))
        scores, names = functools.reduce(jnp.maximum, sides), lax.broadcasted_iota(jnp.int32, (none, 1), 0)
        contenders = jnp.where(scores >= greatest(scores) - self.margin, names, none)

        def after(chosen: Array, datasets: Any = ...) -> Array:
            own = contenders[:, datasets]
            return least(jnp.where(own > chosen, own, none))

        def refine_a_few(state: tuple[Array, Array]) -> tuple[Array, Array]:
            """Few datasets have a second contender, so a pass takes one from each group of lanes."""
            waiting, parts = state
            lane = lax.iota(jnp.int32, lanes)
            datasets = least(jnp.where(waiting < none, lane, lane + lanes).reshape(_GROUP, -1)) % lanes
            chosen = waiting[datasets]
            parts = parts.at[chosen, datasets].set(
                exact(jnp.minimum(chosen, self.last), datasets), mode="drop"
            )
            return waiting.at[datasets].set(after(chosen, datasets)), parts

        first, parts = least(contenders), jnp.zeros_like(whole, jnp.float32) + self.shift[:, None]
        if self.only_choice:  # a lone contender's exact total changes nothing
            waiting = jnp.where(after(first) < none, first, none)
        else:
            waiting, parts = after(first), jnp.where(names == first, exact(first, ...), parts)
        _, parts = lax.while_loop(lambda state: state[0].min() < none, refine_a_few, (waiting, parts))
        return jnp.where(names > self.last, parts[self.last], parts)
