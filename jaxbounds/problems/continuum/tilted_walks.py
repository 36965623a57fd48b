"""Importance sampling of the excess risk under constant noise, by tilting the walks of labels.

θ̂ is further than s on one side only if that side's walk comes down to 0 in some block after the near points,
those within s. A route is a side and such a block. It tilts by exp(−μ·low), where low is the walk's least
height in the block and μ = ½ ln(p/q). That thins the near points, makes all labels fair up to the block, and
favours depth inside it. A route's share is its Chernoff bound, and a dataset's weight is one over the sum of
its side's tilts, which is at least 1 on the event.
"""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.alias import AliasTables, alias_tables
from ...core.arrays import lookup, total
from ...core.samplers import Draws, Kernel, Sampler
from ...core.shapes import lanes_for, padded
from ...core.streams import Purpose, Stream
from ...core.types import Floats, Table
from ...statistics.linear import LinearStatistic
from ..line.sides import Line
from .blocks import (
    BLOCK,
    BLOCK_NS,
    MOST_STEPS,
    Law,
    Walk,
    binomial_law,
    block_laws,
    block_starts,
    blocks_for,
    draw_each,
    fair_walk,
    looked_up,
    table_bias,
)
from .placing import Placing
from .screening import half_log_odds
from .tilts import LOG_SHARE_DROPPED, LOG_USELESS_CEILING
from .values import place_rounding
from .variates import BETA_BIAS
from .walk_laws import FIRST_LOWEST, steps_to_settle, walk_decay, walk_shortfall

_FAIR, _DEEP, _PLAIN = range(3)  # blocks before a route's own, that one, and all others
_SPARE_BITS = 6  # of a digit; two digits cover the range of the near count, even at MOST_STEPS


class TiltedWalks(Kernel):
    """Arrays of two rows hold the left side, then the right. Walks start after the near points."""

    n: Table
    tables: AliasTables
    choices: Table  # handles of the route, as 2 × block + side, and of the near count
    most_near: Table
    # The far points on the left are binomial, and are drawn in three parts so that a few tables serve every
    # near count: among each digit's worth of most_near − near points, and among n − most_near.
    left_counts: Table  # handles by (part, the route's side, digit)
    blocks: Table  # handles by (kind, side, labels in the block)
    shortened: Table  # by labels in the route's block: its Chernoff bound, over that of a full one
    pull: Table  # μ
    cut: Table
    placing: Placing
    near_rows: int = eqx.field(static=True)
    rows: int = eqx.field(static=True)
    lanes: int = eqx.field(static=True)

    def _far_counts(self, stream: Stream, side: Array, near: Array) -> Array:
        part = lax.iota(jnp.int32, 3)[:, None]
        digits = ((self.most_near - near) >> (_SPARE_BITS * part)) & (2**_SPARE_BITS - 1)
        handles = looked_up(self.left_counts, lambda: ((2 * part + side) << _SPARE_BITS) + digits)
        low_digit, high_digit, sure = draw_each(self.tables, stream, Purpose.TIES, handles)
        left = low_digit + high_digit + sure
        return jnp.stack([left, self.n - near - left])

    def _far_walks(self, stream: Stream, tilted: Array, start: Array, counts: Array) -> Walk:
        def index() -> Array:
            starts, sides = block_starts((self.rows, 2, self.lanes)), lax.iota(jnp.int32, 2)[:, None]
            kind = jnp.where(tilted, _DEEP + jnp.sign(starts - start), _PLAIN)
            return (2 * kind + sides) * (BLOCK + 1) + jnp.clip(counts - starts, 0, BLOCK)

        handles = looked_up(self.blocks, index)
        return Walk.of(draw_each(self.tables, stream, Purpose.CELLS, handles))

    def draw(self, stream: Stream) -> Draws:
        choices = jnp.broadcast_to(self.choices[:, None], (2, self.lanes))
        route, near = draw_each(self.tables, stream, Purpose.COMPONENT, choices)
        side, start = route & 1, BLOCK * (route >> 1)
        tilted = lax.iota(jnp.int32, 2)[:, None] == side

        def own(both: Array) -> Array:
            return jnp.where(side == 1, both[..., 1, :], both[..., 0, :])

        near_low, near_end = fair_walk(stream.child(2), near, self.near_rows)
        counts = self._far_counts(stream, side, near)
        walk = self._far_walks(stream, tilted, start, counts)
        lows, steps = walk.lowest(self.placing.last)
        lows, starts = lows + jnp.where(tilted, near_end, 0), jnp.where(tilted, self.cut, 0)
        placed = self.placing.place(stream, lows, steps, counts, starts, jnp.zeros_like(near))

        step_lower, count = 1 - own(self.placing.last), own(counts)
        scores = -self.pull * (own(walk.lows) + near_end + step_lower).astype(jnp.float32)
        tilts = total(jnp.where(block_starts(scores.shape) <= count, jnp.exp(scores), 0))
        weight = lookup(self.shortened, jnp.clip(count - start, 0, BLOCK)) / jnp.maximum(tilts, 1)
        # Any other dataset is outside the event, or is counted by the other side's routes.
        counted = (placed.on_right == (side == 1)) & (own(lows) + step_lower <= near_low)
        weight = jnp.where(counted & (start <= count), weight, 0)
        return Draws(placed.code, self.placing.values.value(placed.code), placed.accepted, weight)


def _left_count_laws(n: int, near: Law, chances: Floats) -> list[list[Law]]:
    """By (part, the route's side), the laws for each digit."""
    base, spare = 2**_SPARE_BITS, int(np.ptp(near[0]))
    parts = (range(min(spare + 1, base)), range(0, spare + 1, base), [n - int(near[0][-1])])
    return [[binomial_law(size, chance) for size in part] for part in parts for chance in chances]


def tilted_walks_sampler(
    line: Line, ties: str, n: int, statistic: LinearStatistic, cut: float
) -> Sampler | None:
    """None where cells must serve instead."""
    p = line.p
    if p is None or not statistic.only_choice or ties == "random" or not 0 <= cut < line.landmarks.max():
        return None
    distance, decay = cut / (2 * p - 1), walk_decay(p)
    thinned = distance * walk_shortfall(p)
    near = binomial_law(n, distance * decay / (1 - thinned))
    most_near, rows = int(near[0][-1]), blocks_for(min(steps_to_settle(p, LOG_SHARE_DROPPED - np.log(2)), n))
    if max(BLOCK * rows, most_near) > MOST_STEPS:
        return None

    pull = float(half_log_odds(np.array(p), np.array(1 - p)))
    lasts = [not first for first in FIRST_LOWEST[ties]]
    kinds = [block_laws(kept, last, by) for kept, by in ((0.5, 0), (p, pull), (p, 0)) for last in lasts]
    deep_bounds = np.array([weights.sum() for _, weights in kinds[2 * _DEEP]])
    # A side that takes its first lowest point must go one step lower, which is exp(−μ) as likely.
    by_side = (cut < line.landmarks[::2]) * np.where(lasts, 1, np.sqrt((1 - p) / p))
    bounds = np.outer(deep_bounds[-1] * decay ** (BLOCK * np.arange(rows)), by_side).ravel()
    log_ceiling = float(n * np.log1p(-thinned) + np.log(bounds.sum())) if bounds.any() else np.inf
    if log_ceiling > LOG_USELESS_CEILING:
        return None

    on_left = np.clip((line.sides[0].mass - np.array([distance, 0])) / (1 - distance), 0, 1)
    groups = [[(np.arange(len(bounds)), bounds), near], *kinds, *_left_count_laws(n, near, on_left)]
    tables, handles = alias_tables([law for group in groups for law in group])
    choices, *by_group = np.split(handles, np.cumsum([len(group) for group in groups[:-1]]))
    placing, scale = Placing.of(line, ties, n, statistic)
    near_rows, draws = blocks_for(most_near), 5 + 2 * rows
    kernel = TiltedWalks(
        n=np.int32(n),
        tables=tables,
        choices=choices,
        most_near=np.int32(most_near),
        left_counts=np.array([padded(each, 2**_SPARE_BITS) for each in by_group[len(kinds) :]]),
        blocks=np.array(by_group[: len(kinds)]),
        shortened=np.minimum(deep_bounds / deep_bounds[-1], 1).astype(np.float32),
        pull=np.float32(pull),
        cut=np.float32(cut),
        placing=placing,
        near_rows=near_rows,
        rows=rows,
        lanes=lanes_for(2 * draws + near_rows),
    )
    unwalked = 2 * decay ** (BLOCK * rows) if n >= BLOCK * rows else 0.0
    return Sampler(
        kernel,
        scale,
        kernel.lanes,
        attempt_ns=(1.5 * draws + near_rows / 2) * BLOCK_NS + placing.attempt_ns,
        acceptance=placing.acceptance,
        bias=unwalked + table_bias(tables, draws) + BETA_BIAS,
        relative_bias=place_rounding(log_ceiling),
        log_ceiling=log_ceiling,
    )
