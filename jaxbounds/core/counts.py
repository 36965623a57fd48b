"""Exact multinomial counts, drawn as independent Poisson cells and then brought to a total of n.

Given their total, independent Poisson counts are multinomial. There are two exact ways to reach n:

- leave one big outcome undrawn, give it the remainder r, and accept in proportion to Pois(r; its mean);
- aim a little under n, reject a total that overshoots or falls far short, and top up point by point.

With no cells at all, the second is plain drawing of points. In place of cells, `core.half_words` may count
nearly all n points, and leave its misses to the top-up. `core.count_plans` picks and builds.
"""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax

from .alias import AliasTables
from .arrays import added_at, columns_of, stored, total
from .half_words import HalfWords
from .remainder import Remainder
from .streams import Purpose, Stream
from .types import Table

PACKED_BITS = 16
_UNUSED = -1
MOST_PACKED = 2 ** (PACKED_BITS - 1) - 1
_MOST_COMPARED = 64  # bytes of counts, up to which comparing each point with every row beats a scatter
_MOST_BESIDE_A_BYTE = 2**24  # places that leave a point's code a whole byte, which is quicker to read


def point_bits(rows: int) -> int:
    return (2 * rows - 1).bit_length()


class Counts(NamedTuple):
    """The counts of 2 × rows outcomes. With a `split`, outcome rows + k is in row k, above so many bits.

    Counts in bytes have a spare last row, since cutting it off would take a pass.
    """

    stored: Array
    split: Table | int | None

    def halves(self) -> tuple[Array, Array]:
        if self.split is None:
            return self.stored[: len(self.stored) // 2], self.stored[len(self.stored) // 2 :]
        return self.stored & ((1 << self.split) - 1), self.stored >> self.split

    def with_room(self) -> Array:
        """Split at `PACKED_BITS`, so that more points can be added."""
        first, second = self.halves()
        return stored(lambda: first | second << PACKED_BITS)

    def differences(self, dtype: type) -> Array:
        if self.stored.dtype != jnp.uint8:
            return stored(lambda: jnp.subtract(*self.halves()).astype(dtype))
        # A row of bytes can be too short for the CPU's vectors.
        flat, size = self.stored.ravel(), len(self.stored) // 2 * self.stored.shape[1]
        differences = stored(lambda: flat[:size].astype(dtype) - flat[size : 2 * size].astype(dtype))
        return differences.reshape(-1, self.stored.shape[1])

    def total(self) -> Array:
        if self.split is None:
            return total(self.stored)
        return total(self.stored, lambda rows: jnp.add(*Counts(rows, self.split).halves()))


class CountKernel(eqx.Module):
    """Counts of 2 × rows outcomes, under one law or a mixture of several."""

    n: Table
    tables: AliasTables
    cells: Table | None  # handles by (row, component)
    least: Table | None  # by (row, component): the count that a draw of 0 stands for
    split: Table | None  # in its place, when one draw holds both counts of a row: the bits of the first
    points: Table | None  # the handle of each component's law of one point, shape (1, components)
    remainder: Remainder | None
    half_words: HalfWords | None
    components: Table | None  # the handle of the law of the component
    rows: int = eqx.field(static=True)
    most_points: int = eqx.field(static=True)
    points_per_draw: int = eqx.field(static=True)
    packed: bool = eqx.field(static=True)

    def draw_component(self, stream: Stream, lanes: int) -> Array | None:
        if self.components is None:
            return None
        return self.tables.draw(stream, Purpose.COMPONENT, jnp.asarray(self.components), (1, lanes))[0]

    def draw_points(self, stream: Stream, lanes: int, component: Array | None) -> Array:
        return self._points(self._point_draws(stream, lanes, component))

    def _point_draws(self, stream: Stream, lanes: int, component: Array | None) -> Array:
        assert self.points is not None
        shape = (-(-self.most_points // self.points_per_draw), lanes)
        return self.tables.draw(stream, Purpose.POINTS, self.points, shape, component)

    def _points(self, draws: Array) -> Array:
        if self.points_per_draw == 1:
            return draws
        bits = point_bits(self.rows)
        shifts = bits * lax.broadcasted_iota(jnp.int32, (self.points_per_draw, 1, 1), 0)
        return ((draws[None] >> shifts) & (2**bits - 1)).reshape(-1, draws.shape[1])[: self.most_points]

    def draw(self, stream: Stream, lanes: int) -> tuple[Array, Array]:
        """The count of each outcome, and which datasets are accepted."""
        if not self.packed:
            counts, accepted = self._draw(stream, lanes, lambda cells: cells.stored, 0)
            return counts[: 2 * self.rows].astype(jnp.int32), accepted
        counts, accepted = self._draw(stream, lanes, Counts.with_room, 2**PACKED_BITS)
        return jnp.concatenate(Counts(counts, PACKED_BITS).halves()), accepted

    def draw_differences(self, stream: Stream, lanes: int, dtype: type) -> tuple[Array, Array]:
        """The count of outcome k less that of rows + k, modulo `dtype`, and which datasets are accepted."""
        return self._draw(stream, lanes, lambda cells: cells.differences(dtype), -1)

    def _draw(
        self, stream: Stream, lanes: int, kept: Callable[[Counts], Array], second: int
    ) -> tuple[Array, Array]:
        """Outcome rows + k adds `second` to row k of what is kept; if that is 0, it has its own row."""
        component = self.draw_component(stream, lanes)
        cells, missing = self._first_counts(stream, lanes, component)
        counts = kept(cells)
        if self.remainder is None:
            topped_up = self._topped_up(counts, self._point_draws(stream, lanes, component), missing, second)
            return topped_up, (missing >= 0) & (missing <= self.most_points)
        row, share = self._place(jnp.asarray(self.remainder.outcome), second)
        added = (share * missing).astype(counts.dtype)
        filled = lax.dynamic_update_index_in_dim(counts, counts[row] + added, row, 0)
        return filled, self.remainder.accepts(stream, missing, component)

    def _first_counts(self, stream: Stream, lanes: int, component: Array | None) -> tuple[Counts, Array]:
        """And how many points each dataset still misses."""
        if self.half_words is not None:
            counts = self.half_words.counts(stream, self.n, lanes)
            return Counts(counts, None), counts[-1].astype(jnp.int32)
        shape = (self.rows if self.packed else 2 * self.rows, lanes)
        if self.cells is None:
            none = Counts(jnp.zeros(shape, jnp.int32), PACKED_BITS if self.packed else None)
            return none, jnp.full(lanes, self.n)
        drawn = self.tables.draw(stream, Purpose.CELLS, self.cells, shape, component)
        cells = Counts(drawn if self.packed else drawn + columns_of(self.least, component), self.split)
        return cells, self.n - cells.total()

    def _place(self, outcomes: Array, second: int) -> tuple[Array, Array]:
        """The row that stores each outcome, and what one point adds to it."""
        moved = (outcomes >= self.rows) & (second != 0)
        return jnp.where(moved, outcomes - self.rows, outcomes), jnp.where(moved, second, jnp.int32(1))

    def _topped_up(self, counts: Array, draws: Array, missing: Array, second: int) -> Array:
        """With the first `missing` points of each dataset added."""
        lanes = len(missing)

        def outcomes() -> Array:
            order = lax.broadcasted_iota(jnp.int32, (self.most_points, lanes), 0)
            return jnp.where(order < missing, self._points(draws), _UNUSED)

        if len(counts) * counts.dtype.itemsize <= _MOST_COMPARED:
            return counts + self._compared(
                stored(lambda: outcomes().astype(counts.dtype)), len(counts), second
            )
        bits = 8 if counts.size <= _MOST_BESIDE_A_BYTE else 2

        def codes() -> Array:
            """A point's place, above `bits` for what it adds: 0, 1, −1, or 2 for another `second`."""
            points = outcomes()
            row, share = self._place(jnp.maximum(points, 0), second)
            adds = jnp.where(points == _UNUSED, 0, jnp.minimum(share, 2)) & (2**bits - 1)
            place = row * lanes + lax.iota(jnp.int32, lanes)
            return place.astype(jnp.uint32) << bits | adds.astype(jnp.uint32)

        def decoded(code: Array, _: Array) -> list[tuple[Array, Array]]:
            low = code.astype(jnp.int32)
            if second > 0:
                return [(code >> bits, (low & 1) + (low & 2) * (second // 2))]
            return [(code >> bits, low << (32 - bits) >> (32 - bits))]

        used = jnp.minimum(self.n, self.most_points)
        # In a `shard_map`, a loop's start must vary over the same axes as its end.
        counts += jnp.zeros_like(draws, counts.dtype, ())
        return added_at(counts.ravel(), stored(codes), decoded, used).reshape(counts.shape)

    def _compared(self, outcomes: Array, rows: int, second: int) -> Array:
        """What these points add to each of so many rows."""

        def added_by(points: Array) -> Array:
            row = lax.broadcasted_iota(points.dtype, (rows, 1), 0)
            firsts, seconds = (
                (points[:, None] == row + start).astype(points.dtype) for start in (0, self.rows)
            )
            return firsts + second * seconds

        return total(outcomes, added_by)
