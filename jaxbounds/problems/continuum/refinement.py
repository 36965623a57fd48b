"""Any statistic, under any noise and any tilt: draw the cells' counts, then place points in a few cells.

Counts bound the total loss throughout a cell, so most cells cannot hold the minimiser or the sup. In the
others, points are drawn from left to right, each as the least of those that remain. Nothing is sorted.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.arrays import lookup, running_total, total
from ...core.count_plans import cheapest_plan
from ...core.counts import CountKernel
from ...core.samplers import Draws, Kernel, Sampler
from ...core.shapes import bucket, padded, power_of_two
from ...core.streams import Purpose, Stream
from ...core.types import Table
from ...statistics.linear import LinearStatistic
from .cells import Cells
from .searches import MinimiserSearch, Search, Stretch, SupSearch
from .tilts import Ratio, Tilts
from .values import Values, place_rounding, select
from .variates import uniform

_STEPS_AT_ONCE = 4
_CELL_NS, _POINT_NS = 6.0, 30.0
_BLOCK_CELLS = 2**19


class Cursor(NamedTuple):
    """Where each dataset's search stands. Pairs are for the up points, then for the down points."""

    cell: Array  # past the last one when the search is over
    fresh: Array  # whether it has only just come to this cell
    place: Array
    losses: Array
    left: tuple[Array, Array]  # how many points are still to come
    room: tuple[Array, Array]  # the share of their law that lies past the next of them


class RefiningKernel(Kernel):
    counts: CountKernel
    open: Table
    search: Search
    ratio: Ratio | None
    lanes: int = eqx.field(static=True)

    def draw(self, stream: Stream) -> Draws:
        counts, accepted = self.counts.draw(stream, self.lanes)
        ups, downs = jnp.split(counts, 2)
        losses = jnp.pad(running_total(ups - downs), ((1, 0), (0, 0))) + total(downs)
        best, hopeful = self.search.begin(losses, ups, downs)
        best = self._refined(
            stream.child(2), best, hopeful & self.open[:, None] & accepted, losses, (ups, downs)
        )
        code = self.search.code(best)
        weight = None if self.ratio is None else self.ratio.weight(losses, ups, downs)
        return Draws(code, self.search.values.value(code), accepted, weight)

    def _refined(
        self, stream: Stream, best: Any, hopeful: Array, losses: Array, counts: tuple[Array, Array]
    ) -> Any:
        rows, lane = len(hopeful), lax.iota(jnp.int32, self.lanes)

        def earlier(later: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            return jnp.where(row[1], row[0], later), later

        none = jnp.zeros_like(losses[0]) + rows
        first, following = lax.scan(earlier, none, (lax.iota(jnp.int32, rows), hopeful), reverse=True)

        def advance(state: tuple[Cursor, Any], words: tuple[Array, Array]) -> tuple[tuple[Cursor, Any], None]:
            cursor, best = state
            cell = jnp.minimum(cursor.cell, rows - 1)

            def here(table: Array) -> Array:
                return lookup(table.ravel(), cell * self.lanes + lane)

            def past_next(room: Array | float, left: Array, word: Array) -> Array:
                return room * jnp.exp(jnp.log(uniform(word)) / jnp.maximum(left, 1).astype(jnp.float32))

            left = select(cursor.fresh, tuple(map(here, counts)), cursor.left)
            # A negative room marks the kind whose next point is still to be drawn.
            room = [
                jnp.where(
                    cursor.fresh | (old < 0), past_next(jnp.where(cursor.fresh, 1, -old), count, word[0]), old
                )
                for old, count, word in zip(cursor.room, left, words, strict=True)
            ]
            up, down = (
                jnp.where(left[kind] > 0, self.search.interior.place(kind, cell, 1 - room[kind]), 2)
                for kind in (0, 1)
            )
            taken = (up < down, (down <= up) & (left[1] > 0))
            rise, fall = (each.astype(jnp.int32) for each in taken)
            start, height = select(
                cursor.fresh, (jnp.float32(0), here(losses)), (cursor.place, cursor.losses)
            )
            end = jnp.minimum(jnp.minimum(up, down), 1)
            stretch = Stretch(cell, start, end, height, rise - fall, left[0] - rise, left[1] - fall)
            found, goes_on = self.search.visit(best, stretch, (words[0][1:], words[1][1:]))
            active = cursor.cell < rows
            moved = Cursor(
                jnp.where(goes_on | ~active, cursor.cell, here(following)),
                ~goes_on,
                end,
                height + stretch.step,
                (stretch.ups, stretch.downs),
                (jnp.where(taken[0], -room[0], room[0]), jnp.where(taken[1], -room[1], room[1])),
            )
            return (moved, select(active, found, best)), None

        def several(state: tuple[Array, tuple[Cursor, Any]]) -> tuple[Array, tuple[Cursor, Any]]:
            each = 1 + self.search.word_pairs
            pair = stream.block(jnp.uint32(0), state[0]).word_pairs(
                Purpose.POINTS, _STEPS_AT_ONCE * each, self.lanes
            )
            words = tuple(word.reshape(_STEPS_AT_ONCE, each, -1) for word in pair)
            return state[0] + np.uint32(1), lax.scan(advance, state[1], words)[0]  # type: ignore[arg-type]

        zero, real_zero = jnp.zeros_like(first), jnp.zeros_like(first, jnp.float32)
        cursor = Cursor(first, zero == 0, real_zero, zero, (zero, zero), (real_zero, real_zero))
        start = (zero[0].astype(jnp.uint32), (cursor, best))
        return lax.while_loop(lambda state: state[1][0].cell.min() < rows, several, start)[1][1]


def refining_sampler(
    cells: Cells, ties: str, n: int, statistic: LinearStatistic, neglected: float, tilts: Tilts | None = None
) -> Sampler:
    """`neglected` is the probability that screening leaves out, as a share of the tilts' ceiling."""
    rows = bucket(len(cells.up))
    weights = np.array([[cells.up, cells.down]]) if tilts is None else tilts.weights()
    shares = np.ones(1) if tilts is None else tilts.shares
    plan = cheapest_plan(
        n, padded(weights, rows, 0, axis=2).reshape(len(shares), -1), shares, rows * _CELL_NS
    )
    counts, bias = plan.build()
    excesses = padded(cells.excesses, rows + 1)
    values, scale = Values.of(statistic, n, cells.line.least_risk, excesses)
    interior, displacement = cells.interior(n, rows)
    search = (
        MinimiserSearch(values, interior, excesses.astype(np.float32), ties)
        if statistic.at_erm
        else SupSearch(values, interior)
    )
    lanes = int(np.clip(_BLOCK_CELLS // power_of_two(rows + plan.most_points), 4, 512))
    ratio = None if tilts is None else tilts.ratio(n, rows)
    kernel = RefiningKernel(counts, padded(cells.open, rows, False), search, ratio, lanes)
    per_cell = n * float(np.diff(cells.nodes)[cells.open].max())
    placed = min(n + rows, (per_cell + 2) * (per_cell + 8))
    log_ceiling = None if tilts is None else tilts.log_ceiling
    return Sampler(
        kernel,
        scale,
        lanes,
        plan.attempt_ns + rows * _CELL_NS + placed * _POINT_NS + (0 if ratio is None else ratio.attempt_ns),
        plan.acceptance,
        bias=bias + neglected,
        relative_bias=place_rounding(log_ceiling or 0.0) + displacement,
        log_ceiling=log_ceiling,
    )
