"""Statistics of θ̂ under constant noise, at a cost that does not grow with n.

Only the order of the labels near θ* decides which point θ̂ lies at: the lowest of the two outward walks.
"""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.alias import AliasTables, alias_tables
from ...core.arrays import lookup
from ...core.poisson import stray
from ...core.samplers import Draws, Kernel, Sampler
from ...core.shapes import lanes_for, padded, power_of_two
from ...core.streams import Purpose, Stream
from ...core.types import Table
from ...statistics.linear import LinearStatistic
from ..line.sides import Line
from .blocks import (
    BLOCK,
    BLOCK_NS,
    MOST_STEPS,
    Walk,
    binomial_law,
    block_laws,
    block_starts,
    blocks_for,
    draw_each,
    looked_up,
    table_bias,
)
from .placing import Placing
from .values import PLACE_ROUNDING
from .variates import BETA_BIAS
from .walk_laws import steps_to_settle, walk_decay

_MOST_REST_ENTRIES = 2**20


class LabelWalks(Kernel):
    """Arrays of two rows hold the left side, then the right."""

    n: Table
    tables: AliasTables
    left_count: Table  # the handle of its law
    blocks: Table  # handles by (side, labels in the block), or by side where every block is full
    rest: Table | None  # handles of the flips among the labels not walked, by how many are
    placing: Placing
    rows: int = eqx.field(static=True)
    lanes: int = eqx.field(static=True)

    def _handles(self, counts: Array) -> Array:
        shape = (self.rows, 2, self.lanes)
        if self.blocks.ndim == 1:
            return jnp.broadcast_to(self.blocks[:, None], shape)
        first = (BLOCK + 1) * lax.iota(jnp.int32, 2)[:, None]
        return looked_up(self.blocks, lambda: first + jnp.clip(counts - block_starts(shape), 0, BLOCK))

    def draw(self, stream: Stream) -> Draws:
        left = draw_each(self.tables, stream, Purpose.COMPONENT, jnp.full(self.lanes, self.left_count))
        counts = jnp.stack([left, self.n - left])
        walk = Walk.of(draw_each(self.tables, stream, Purpose.CELLS, self._handles(counts)))
        lows, steps = walk.lowest(self.placing.last)
        losses = jnp.minimum(*lows)
        if self.rest is not None:
            walked = jnp.add(*jnp.minimum(counts, BLOCK * self.rows))
            flips = draw_each(self.tables, stream, Purpose.TIES, lookup(self.rest, walked))
            losses += flips + ((walked - jnp.add(*walk.end)) >> 1)
        placed = self.placing.place(stream, lows, steps, counts, jnp.zeros((2, 1), jnp.float32), losses)
        return Draws(placed.code, self.placing.values.value(placed.code), placed.accepted)


def walks_sampler(
    line: Line, ties: str, n: int, statistic: LinearStatistic, tolerance: float
) -> Sampler | None:
    """None where cells must serve instead."""
    if line.p is None or not statistic.at_erm or ties == "random":
        return None
    left_counts = binomial_law(n, line.sides[0].mass)
    counts = np.array([left_counts[0], n - left_counts[0]])
    rows = blocks_for(min(steps_to_settle(line.p, np.log(tolerance / 2)), counts.max()))
    steps = BLOCK * rows
    walked = [] if statistic.only_choice else np.unique(np.minimum(counts, steps).sum(0)).tolist()
    if steps > MOST_STEPS or (len(walked) - 1) * 2 * stray(n / 4) > _MOST_REST_ENTRIES:
        return None
    placing, scale = Placing.of(line, ties, n, statistic)
    laws = [left_counts, *(law for last in placing.last.ravel() for law in block_laws(line.p, bool(last)))]
    tables, handles = alias_tables(laws + [binomial_law(n - each, 1 - line.p) for each in walked])
    blocks, rest = handles[1 : len(laws)].reshape(2, -1), None
    if walked:
        nearest = np.searchsorted(walked, np.arange(walked[-1] + 1))
        rest = padded(handles[len(laws) :][nearest], power_of_two(2 * steps + 1))
    blocks, lanes = blocks[:, -1] if counts.min() >= steps else blocks, lanes_for(4 * rows)
    unwalked = 2 * walk_decay(line.p) ** steps if counts.max() > steps else 0.0
    return Sampler(
        LabelWalks(np.int32(n), tables, handles[0], blocks, rest, placing, rows, lanes),
        scale,
        lanes,
        attempt_ns=2 * rows * BLOCK_NS + placing.attempt_ns,
        acceptance=placing.acceptance,
        bias=unwalked + table_bias(tables, 2 * rows + 2) + BETA_BIAS,
        relative_bias=PLACE_ROUNDING,
    )
