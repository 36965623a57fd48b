"""Sups under constant noise, up to a few thousand points: every point, in order, from exponential spacings.

Points go in groups of eight, whose labels are the bits of one draw. Only the groups' totals are summed along
the line; the eight members of every group are then handled in one fused pass.
"""

import functools
import itertools
from collections.abc import Iterator

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.alias import RESOLUTION, AliasTables, index_tables
from ...core.arrays import least_finite, running_total, stored, total
from ...core.samplers import Draws, Kernel, Sampler
from ...core.shapes import bucket, lanes_for
from ...core.streams import Purpose, Stream
from ...core.types import Table
from ...statistics.linear import LinearStatistic
from ..line.sides import Line
from .values import PLACE_ROUNDING, Values, select
from .variates import spacing

_GROUP = 8
_MOST_POINTS = 5119  # past this, cells are cheaper
_POINT_NS = 3.2


def _offsets(starts: Array, spacings: Array) -> Iterator[Array]:
    """Each member's signed distance from θ*. It is cheaper to work out in each pass than to store."""
    return itertools.islice(itertools.accumulate(spacings, initial=starts), 1, None)


class Spacings(Kernel):
    """Arrays are by (group, dataset); `spacings` has one of those for each member."""

    n: Table
    star: Table  # the mass left of θ*
    drift: Table  # how fast the expected total loss rises with the mass from θ*, as the statistic weighs it
    tables: AliasTables
    flips: Table  # the handle of the law of a group's flips
    values: Values  # at the left end, θ* and the right end
    groups: int = eqx.field(static=True)
    lanes: int = eqx.field(static=True)

    def _points_before(self) -> Array:
        return _GROUP * lax.iota(jnp.int32, self.groups)[:, None]

    def _lengths(self, spacings: Array) -> Array:
        # There is one more spacing than points: the last reaches the right end.
        last = self.n - self._points_before()
        used = [jnp.where(member <= last, each, 0) for member, each in enumerate(spacings)]
        return functools.reduce(lax.add, used)

    def _ups(self, flips: Array, starts: Array, spacings: Array) -> Array:
        """One bit for each member: whether its label is +1."""
        offsets = enumerate(_offsets(starts, spacings))
        on_right = sum((offset >= 0).astype(jnp.int32) << member for member, offset in offsets)
        # Rounding may put a point on θ*, but never past an end.
        return flips ^ jnp.where(self.star < 1, on_right, 0)

    def _extremes(self, losses: Array, ups: Array, drift: Array, starts: Array, spacings: Array) -> Array:
        """The least and, negated, the greatest deviation halfway through a member's step, as one complex."""
        height, low, high = losses.astype(jnp.float32), jnp.float32(np.inf), jnp.float32(-np.inf)
        for member, offset in enumerate(_offsets(starts, spacings)):
            half = jnp.where(ups & 1 << member == 0, jnp.float32(-0.5), jnp.float32(0.5))
            # A comparison with NaN is false. The CPU backend's own `minimum` is slow, as it passes NaN on.
            here = jnp.where(
                member < self.n - self._points_before(), height + half - drift * abs(offset), np.nan
            )
            low, high = jnp.where(here < low, here, low), jnp.where(here > high, here, high)
            height += 2 * half
        return lax.complex(low, -high)

    def draw(self, stream: Stream) -> Draws:
        words = stream.words(Purpose.POINTS, _GROUP * self.groups, self.lanes)
        spacings = stored(lambda: spacing(words)).reshape(_GROUP, self.groups, self.lanes)
        lengths = stored(lambda: self._lengths(spacings))
        reached = running_total(lengths)
        starts = reached - lengths - self.star * reached[-1]

        real = (1 << jnp.clip(self.n - self._points_before(), 0, _GROUP)) - 1
        flips = real & self.tables.draw(stream, Purpose.CELLS, self.flips, (self.groups, self.lanes))
        ups = stored(lambda: real & self._ups(flips, starts, spacings))
        counts = lax.population_count(ups)
        ups_so_far = running_total(counts)
        at_nodes = (self.n - ups_so_far[-1], total(lax.population_count(flips)), ups_so_far[-1])

        def extremes() -> Array:
            # The total loss before each group is measured from that at the left end.
            losses = 2 * (ups_so_far - counts) - self._points_before()
            return self._extremes(losses, ups, self.drift / reached[-1], starts, spacings)

        both, codes, zero = stored(extremes), [], jnp.zeros(self.lanes, jnp.float32)
        for side, slope in enumerate(self.values.slopes):
            codes += [
                self.values.code(side, jnp.int32(node), zero, each) for node, each in enumerate(at_nodes)
            ]
            at_points = 0.5 - least_finite(both.real if slope < 0 else both.imag)
            codes.append(self.values.raised(side, jnp.int32(1), at_points, at_nodes[0]))
        best = functools.reduce(lambda best, code: select(code.reaches(best), code, best), codes)
        return Draws(best, self.values.value(best), jnp.ones(self.lanes, bool))


def spacings_sampler(line: Line, n: int, statistic: LinearStatistic) -> Sampler | None:
    """None where cells must serve instead."""
    if line.p is None or statistic.at_erm or n > _MOST_POINTS:
        return None
    flips = np.bitwise_count(np.arange(2**_GROUP)).astype(int)
    tables, handles = index_tables([(1 - line.p) ** flips * line.p ** (_GROUP - flips)])
    values, scale = Values.of(statistic, n, line.least_risk, line.landmarks)
    rows = bucket(2 * max(n + 1, 16)) // 2  # a multiple of the group, with little padding at a small n
    lanes, star = lanes_for(rows), np.float32(line.sides[0].mass)
    # A statistic with two slopes has no weight on the gap.
    drift = np.float32(n * (2 * line.p - 1) * (1 - statistic.slopes[0] * statistic.gap_weight))
    return Sampler(
        Spacings(np.int32(n), star, drift, tables, handles[0], values, rows // _GROUP, lanes),
        scale,
        lanes,
        rows * _POINT_NS,
        bias=rows * 2**_GROUP * RESOLUTION,
        relative_bias=PLACE_ROUNDING * (1 + n / 250),
    )
