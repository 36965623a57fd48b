"""Any statistic, under any noise and any tilt: draw the cells' counts, then place points in a few cells.

Counts bound the total loss throughout a cell, so most cells cannot hold the minimiser or the sup. In the
others, points are drawn from left to right, so nothing is sorted.
"""

from typing import Any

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
from .cursor import Cursor
from .searches import MinimiserSearch, Search, SupSearch
from .tilts import Ratio, Tilts
from .values import Values, place_rounding, select

_STEPS_AT_ONCE = 4
_CELL_NS, _POINT_NS = 6.0, 30.0
_BLOCK_CELLS = 2**19

_State = tuple[Cursor, Any]  # and the best that its search has found


def _next_hopeful(hopeful: Array) -> tuple[Array, Array]:
    """The first hopeful cell, and the next one after each cell; the number of cells where there is none."""

    def earlier(later: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        cell, is_hopeful = row
        return jnp.where(is_hopeful, cell, later), later

    none = jnp.zeros_like(hopeful[0], jnp.int32) + len(hopeful)
    return lax.scan(earlier, none, (lax.iota(jnp.int32, len(hopeful)), hopeful), reverse=True)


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
        """The best after each dataset has walked through its hopeful cells."""
        rows, lane, pairs = len(hopeful), lax.iota(jnp.int32, self.lanes), 1 + self.search.word_pairs
        first, following = _next_hopeful(hopeful)

        def advance(state: _State, words: tuple[Array, Array]) -> tuple[_State, None]:
            cursor, best = state
            searching, cell = cursor.cell < rows, jnp.minimum(cursor.cell, rows - 1)

            def here(table: Array) -> Array:
                return lookup(table.ravel(), cell * self.lanes + lane)

            cursor = cursor._replace(cell=cell).entered(here(losses), tuple(map(here, counts)))
            cursor, stretch = cursor.advanced(self.search.interior, (words[0][0], words[1][0]))
            found, stays = self.search.visit(best, stretch, (words[0][1:], words[1][1:]))
            next_cell = jnp.where(searching, jnp.where(stays, cell, here(following)), rows)
            return (cursor._replace(cell=next_cell, fresh=~stays), select(searching, found, best)), None

        def several(numbered: tuple[Array, _State]) -> tuple[Array, _State]:
            turn, state = numbered
            own = stream.block(jnp.uint32(0), turn)
            low, high = own.word_pairs(Purpose.POINTS, _STEPS_AT_ONCE * pairs, self.lanes)
            words = low.reshape(_STEPS_AT_ONCE, pairs, -1), high.reshape(_STEPS_AT_ONCE, pairs, -1)
            return turn + np.uint32(1), lax.scan(advance, state, words)[0]

        def unfinished(numbered: tuple[Array, _State]) -> Array:
            _, (cursor, _) = numbered
            return cursor.cell.min() < rows

        start = jnp.zeros_like(first[0], jnp.uint32), (Cursor.at(first), best)
        _, (_, best) = lax.while_loop(unfinished, several, start)
        return best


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
    lanes = int(np.clip(_BLOCK_CELLS // power_of_two(plan.height), 4, 512))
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
