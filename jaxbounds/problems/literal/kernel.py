"""Totals of every hypothesis's loss, a slab of points at a time, and the statistic read from them."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from ...core.arrays import lookup
from ...core.codes import Code
from ...core.samplers import Draws, Kernel
from ...core.streams import Purpose, Stream
from ...core.types import Table
from ...statistics.base import Statistic
from ...statistics.ties import winning_rank
from ..climbing import Climber
from .climber import LiteralClimber
from .gauge import Gauge
from .survey import numbered_keys

_WRITTEN_OUT = 16


class LiteralKernel(Kernel):
    source: Any
    gauge: Gauge
    n: Table
    risks: Table  # less the gauge's origin
    approximation: Table
    offsets: Table | None  # of a linear statistic
    levels: Table | None  # their ranks, if the statistic is a function of θ̂ alone
    ranks: Table
    by_rank: Table
    statistic: Statistic = eqx.field(static=True)
    random_ties: bool = eqx.field(static=True)
    slab: int = eqx.field(static=True)  # points scored at once, so that n × M is never stored
    lanes: int = eqx.field(static=True)

    def slab_totals(self, stream: Stream, points: Array, slab: int, lanes: int) -> Array:
        """Total readings on up to `slab` points, of shape (datasets, hypotheses)."""
        losses = jax.vmap(self.source.draw_losses)(numbered_keys(stream, slab * lanes))
        readings = self.gauge.read(losses).reshape(slab, lanes, -1)
        readings = jnp.where(lax.iota(jnp.int32, slab)[:, None, None] < points, readings, 0)
        # Written out, a short sum fuses with the loss, and the slab is never stored.
        return sum(readings[1:], readings[0]) if slab <= _WRITTEN_OUT else readings.sum(0)

    def totals(self, stream: Stream, points: Array, slab: int, lanes: int) -> tuple[Array, Array]:
        """Total readings, of shape (hypotheses, datasets), and what rounding left out of them."""

        def one_slab(index: Array) -> Array:
            own = stream.block(jnp.uint32(1), index.astype(jnp.uint32))
            return self.slab_totals(own, points - index * slab, slab, lanes)

        def add(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            term = one_slab(index) + sums[1]
            total = sums[0] + term
            return total, term - (total - sums[0])

        # Shaped on a slab, so that inside a caller's shard_map it varies over the same axes.
        zero = jnp.zeros_like(one_slab(jnp.int32(0)))
        total, rest = lax.fori_loop(jnp.int32(0), (points + (slab - 1)) // slab, add, (zero, zero))
        return total.T, rest.T

    def tie_words(self, stream: Stream, lanes: int) -> Array | None:
        return stream.few_pairs(Purpose.TIES, 1, lanes)[0][0] if self.random_ties else None

    def read(self, totals: Array, rest: Array, word: Array | None) -> Draws:
        n, lanes = self.n.astype(jnp.float32), totals.shape[1]
        heights = (totals - totals.min(0)) + rest
        tied = heights - heights.min(0) <= self.gauge.slack(totals, n)
        chosen = lookup(self.by_rank, jnp.minimum(winning_rank(tied, self.ranks, word), len(self.ranks) - 1))
        value = self.checked(self._values(self.gauge.unit * (totals / n), chosen), totals)
        code = Code(None, value if self.levels is None else lookup(self.levels, chosen))
        return Draws(code, value, jnp.ones(lanes, bool))

    def _values(self, empirical: Array, chosen: Array) -> Array:
        if self.levels is not None:
            return lookup(self.offsets, chosen)
        # Built-in statistics ignore a shift of the losses, and keep more digits without it.
        shift = 0 if self.offsets is not None else jnp.asarray(self.gauge.origin, jnp.float32)
        evaluate = jax.vmap(self.statistic.evaluate, (1, None, 0, None))
        return evaluate(empirical + shift, self.risks + shift, chosen, self.approximation).astype(jnp.float32)

    @staticmethod
    def checked(values: Array, totals: Array) -> Array:
        return jnp.where(jnp.isfinite(totals).all(0), values, jnp.nan)

    def draw(self, stream: Stream) -> Draws:
        return self.read(
            *self.totals(stream, self.n, self.slab, self.lanes), self.tie_words(stream, self.lanes)
        )

    def climber(self, cut: float, blur: float, parts: int) -> Climber:
        return LiteralClimber.of(self, cut, blur, parts)
