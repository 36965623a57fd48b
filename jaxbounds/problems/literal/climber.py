"""Splitting on a finite class. A part is every hypothesis's total loss on some of the observations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.arrays import total
from ...core.samplers import Draws
from ...core.streams import Stream
from ...core.types import Table
from ...statistics.choice import PART_ROUNDING
from ...statistics.linear import LinearStatistic
from ..climbing import Climber, part_sizes

if TYPE_CHECKING:
    from .kernel import LiteralKernel

_SCORE_ROUNDING = 1e-4
_MOST_SLAB = 16

# Total readings, and the word that settles random ties. Both add up over the parts.
Sums = tuple[Array, Array | None]


class LiteralClimber(Climber):
    """A built-in statistic jumps when θ̂ does, so its score is made of what each hypothesis still lacks.

    A hypothesis needs a deviation past the cut and, for a statistic of θ̂, the least empirical risk. Its
    shortfall is taken as a share of the one that it has when Rn = R. Every hypothesis then starts from −1
    and ends at 0, so the likeliest way to the event leads at every level, and is not lost on the way.
    """

    count: int = eqx.field(static=True)
    goal: Table
    rounding: Table
    size: int = eqx.field(static=True)
    kernel: LiteralKernel
    room: Table | None = None  # the deviation that each hypothesis needs; None for a user's statistic
    usual: Table | None = None  # its shortfall when Rn = R

    @staticmethod
    def of(kernel: LiteralKernel, cut: float, blur: float, parts: int) -> LiteralClimber:
        statistic, (size, count) = kernel.statistic, part_sizes(int(kernel.n), parts)
        if not isinstance(statistic, LinearStatistic):
            return LiteralClimber(count, np.float32(cut), np.float32(blur), size, kernel)
        room, gaps = cut - blur - np.asarray(kernel.offsets, np.float64), kernel.risks - kernel.risks.min()
        if statistic.only_choice:
            room = np.where(room <= PART_ROUNDING * abs(cut), -np.inf, np.inf)
        usual = np.maximum(np.where(np.isfinite(room), room, 0), gaps * statistic.at_erm)
        room, usual = room.astype(np.float32), np.maximum(usual, max(blur, 1e-30)).astype(np.float32)
        return LiteralClimber(count, np.float32(0), np.float32(_SCORE_ROUNDING), size, kernel, room, usual)

    def draw_part(self, stream: Stream, index: Array, lanes: int) -> Sums:
        kernel, points = self.kernel, jnp.minimum(self.size, self.kernel.n - index * self.size)
        if self.size <= _MOST_SLAB:
            return kernel.slab_totals(stream, points, self.size, lanes).T, kernel.tie_words(stream, lanes)
        return kernel.totals(stream, points, _MOST_SLAB, lanes)[0], kernel.tie_words(stream, lanes)

    def rotated(self, parts: Sums, words: Array) -> Sums:
        full = max(self.count - 1, 1)  # the last part may be short, and stays
        places = jnp.arange(self.count, dtype=jnp.uint32)[:, None]
        order = jnp.where(places < full, (places + words % full) % full, places)
        return jnp.take_along_axis(parts[0], order[:, None], axis=0, mode="promise_in_bounds"), parts[1]

    def joined(self, parts: Sums) -> Sums:
        return jax.tree.map(total, parts)

    def exchanged(self, whole: Sums, index: Array, old: Sums, new: Sums) -> Sums:
        return jax.tree.map(lambda whole, old, new: whole + (new - old), whole, old, new)

    def score(self, whole: Sums) -> Array:
        kernel, statistic, totals = self.kernel, self.kernel.statistic, whole[0]
        if self.room is None or self.usual is None or not isinstance(statistic, LinearStatistic):
            return self.read(whole).value
        n = kernel.n.astype(jnp.float32)
        step = kernel.gauge.unit / n
        deviation = step * totals - kernel.risks[:, None]
        shortfall = self.room[:, None] - jnp.stack([slope * deviation for slope in statistic.slopes]).max(0)
        if statistic.at_erm:
            shortfall = jnp.maximum(
                shortfall, step * (totals - totals.min(0) - kernel.gauge.slack(totals, n))
            )
        return kernel.checked(-(shortfall / self.usual[:, None]).min(0), totals)

    def read(self, whole: Sums) -> Draws:
        totals, word = whole
        return self.kernel.read(totals, jnp.zeros_like(totals), word)

    def sweep_cost(self) -> float:
        return 1.5
