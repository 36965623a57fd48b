"""Real losses at the price of whole ones: rough totals for all hypotheses, exact ones for the contenders.

A rough loss is a whole number of units. The fraction that it leaves out has a range of one unit, so by
Hoeffding's inequality a rough total is within a known distance of the exact one. A hypothesis that trails
the leader by twice that distance neither decides the statistic nor ties with one that does.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.arrays import least, least_across, lookup, stored
from ...core.shapes import padded
from ...core.streams import Purpose, Stream
from ...core.types import Floats, Table
from ...statistics.choice import FAR
from ...statistics.linear import LinearStatistic
from ...statistics.sums import Duel, Sums

_SLACK = 8  # units: covers the rounding of shifts and constants, and the tolerance of ties
_PILOT_DATASETS = 32
_LATER_COST = 4  # of each contender after the first, which is refined in a narrow pass
_LEAST_GROUP, _MOST_GROUPS = 8, 16  # of a block's lanes, whose number is a power of two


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


class Rough(NamedTuple):
    whole: Array  # (datasets, hypotheses)
    accepted: Array
    part: Callable[[Array, Any], Array]  # the fractions' total, of one hypothesis for each indexed dataset


class Focus(eqx.Module):
    slopes: Table
    constants: Table  # (slopes, hypotheses)
    margin: Table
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
        # The mean of the fractions' total stands in for it.
        constants = np.maximum(constants + slopes[:, None] * (mean - rough_mean), -FAR)
        return Focus(
            slopes.astype(np.int32),
            np.rint(padded(constants, rows, -FAR, axis=1)).astype(np.int32),
            np.int32(_margin(n, len(mean), depth) + _SLACK),
            statistic.only_choice,
        )

    def deciding(self, rough: Rough, duel: Duel, stream: Stream) -> Sums:
        """The first contender of each dataset holds its place until a later one beats it in a duel."""
        lanes, none = len(rough.accepted), self.constants.shape[1]
        lane = lax.iota(jnp.int32, lanes)

        def shortfalls(whole: Array, some: slice) -> Array:
            totals = whole[:, some].astype(jnp.int32)
            sides = (slope * totals + self.constants[side, some] for side, slope in enumerate(self.slopes))
            return -functools.reduce(jnp.maximum, sides)

        def contender_after(name: Array, whole: Array, limit: Array) -> Array:
            def later(some: slice) -> Array:
                names = lax.iota(jnp.int32, none)[some]
                close = shortfalls(whole, some) <= limit[:, None]
                return jnp.where(close & (names > name[:, None]), names, none)

            return least_across(later, none)

        def named(names: Array, parts: Array, datasets: Array, accepted: Array) -> Sums:
            whole = lookup(rough.whole.ravel(), datasets * rough.whole.shape[1] + names).astype(jnp.int32)
            return Sums(whole, parts, accepted, names=names)

        def duel_a_few(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            """Few datasets have a second contender, so a pass takes one from each group of lanes."""
            waiting, holders, parts = state
            queue = jnp.where(waiting < none, lane, lane + lanes)
            datasets = least(queue.reshape(-1, min(lanes // _LEAST_GROUP, _MOST_GROUPS))) % lanes
            holder, name = holders[datasets], waiting[datasets]
            rival = jnp.where(name < none, name, holder)
            names = jnp.stack([holder, rival])
            both = jnp.stack([parts[datasets], rough.part(rival, datasets)])
            words, _ = stream.pairs_at(Purpose.TIES, names, datasets)
            wins = (rival == holder) | duel(named(names, both, datasets, names >= 0), words)
            whole = stored(lambda: rough.whole[datasets])
            return (
                waiting.at[datasets].set(contender_after(name, whole, limit[datasets])),
                holders.at[datasets].set(jnp.where(wins, rival, holder)),
                parts.at[datasets].set(jnp.where(wins, both[1], both[0])),
            )

        limit = least_across(functools.partial(shortfalls, rough.whole), none) + self.margin
        first = contender_after(jnp.full_like(limit, -1), rough.whole, limit)
        second = contender_after(first, rough.whole, limit)
        if self.only_choice:  # a lone contender's exact total changes nothing; any other first meets itself
            start = jnp.where(second < none, first, none), first, jnp.zeros_like(first, jnp.float32)
        else:
            start = second, first, rough.part(first, ...)
        _, holders, parts = lax.while_loop(lambda state: state[0].min() < none, duel_a_few, start)
        return named(holders[None], parts[None], lane, rough.accepted)
