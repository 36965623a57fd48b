"""The device's part of a dense table's total losses: a product with counts, or a sum of the rows drawn."""

import functools
from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.arrays import group_size, lookup, stored, total
from ...core.counts import CountKernel
from ...core.streams import Stream
from ...core.types import Table
from ...statistics.sums import Duel, Sums, SumsKernel
from .focus import Focus, Rough

FLOAT32_BITS = 24
GROUP = 8  # rows that are added in the narrowest type that holds their sum


def _as_sums(totals: Array, rows: int, accepted: Array) -> Sums:
    return Sums(totals[:rows].astype(jnp.int32), totals[rows:] if len(totals) > rows else None, accepted)


def _transposed(array: Array) -> Array:
    """Moved once. XLA keeps the old order unless it is made flat, and moves it fast only on its own."""
    moved = stored(lambda: array.T)
    return stored(lambda: moved.ravel()).reshape(moved.shape)


class MatrixKernel(SumsKernel):
    counts: CountKernel
    focus: Focus | None
    fractions: Table | None  # hypotheses × outcomes, when they are left to `focus`
    rows: int = eqx.field(static=True)
    lanes: int = eqx.field(static=True)

    @abstractmethod
    def _all(self, stream: Stream) -> Sums: ...

    @abstractmethod
    def _rough(self, stream: Stream, fractions: Table) -> Rough: ...

    def draw(self, stream: Stream) -> Sums:
        assert self.focus is None, "a focused kernel has exact totals only where they decide"
        return self._all(stream)

    def deciding(self, stream: Stream, duel: Duel) -> Sums:
        if self.focus is None or self.fractions is None:
            return self.draw(stream)
        return self.focus.deciding(self._rough(stream, self.fractions), duel, stream)


class ProductKernel(MatrixKernel):
    """One float32 may hold the small losses of several hypotheses, in `fields`.

    Outcomes are then cut into pieces, each with so few points that no field overflows.
    """

    limbs: Table  # pieces × (whole units, then any fractions) × outcomes
    centre: Table
    fields: int = eqx.field(static=True)

    def _centred_counts(self, stream: Stream) -> tuple[Array, Array]:
        """By outcome and dataset, and which datasets are accepted."""
        counts, accepted = self.counts.draw(stream, self.lanes)
        return (counts - self.centre[:, None]).astype(jnp.float32), accepted

    def _unpacked(self, totals: Array) -> Array:
        bits = FLOAT32_BITS // self.fields
        shifts = bits * lax.broadcasted_iota(jnp.int32, (self.fields, 1, 1), 0)
        fields = ((piece.astype(jnp.int32) >> shifts) & (2**bits - 1) for piece in totals)
        return functools.reduce(jnp.add, fields).reshape(-1, self.lanes)[: self.rows]

    def _totals(self, centred: Array) -> Array:
        pieces = centred.reshape(len(self.limbs), -1, self.lanes)
        return jnp.matmul(self.limbs, pieces, precision=lax.Precision.HIGHEST)

    def _all(self, stream: Stream) -> Sums:
        centred, accepted = self._centred_counts(stream)
        totals = self._totals(centred)
        if self.fields > 1:
            return Sums(stored(lambda: self._unpacked(totals)), None, accepted)
        return _as_sums(totals[0], self.rows, accepted)

    def _rough(self, stream: Stream, fractions: Table) -> Rough:
        centred, accepted = self._centred_counts(stream)
        by_dataset = _transposed(centred)

        def part(chosen: Array, datasets: Any) -> Array:
            return (lookup(fractions, chosen) * by_dataset[datasets]).sum(1)

        return Rough(_transposed(self._totals(centred)[0].astype(jnp.int32)), accepted, part)


class RowSumKernel(MatrixKernel):
    """Adds up the rows of the points drawn, in the narrowest type: cheaper when there are few points."""

    table: Table  # outcomes × (whole units, then any fractions); the last row is zero
    group_type: np.dtype = eqx.field(static=True)
    total_type: np.dtype = eqx.field(static=True)

    def _summed(self, groups: Array, *before: Array) -> Array:
        """The CPU backend vectorises a sum poorly where it widens, and not at all in place."""

        def within_groups() -> Array:
            rows = (lookup(self.table, each).astype(self.group_type) for each in groups)
            return functools.reduce(jnp.add, rows)

        def across_groups() -> Array:
            return functools.reduce(jnp.add, [*before, *(each.astype(self.total_type) for each in narrow)])

        narrow = stored(within_groups)
        return stored(across_groups) if before or len(narrow) > 1 else across_groups()

    def _totals(self, points: Array) -> Array:
        """By dataset, then by the table's column."""
        size = group_size(len(points), GROUP)
        passes = points.reshape(-1, size, group_size(len(points) // size), self.lanes)
        if len(passes) == 1:
            return self._summed(passes[0])
        start = jnp.zeros_like(points, self.total_type, (self.lanes, self.table.shape[1]))
        return lax.scan(lambda totals, groups: (self._summed(groups, totals), None), start, passes)[0]

    def _points(self, stream: Stream) -> Array:
        drawn = self.counts.draw_points(stream, self.lanes, self.counts.draw_component(stream, self.lanes))
        order = lax.broadcasted_iota(jnp.int32, drawn.shape, 0)
        return stored(lambda: jnp.where(order < self.counts.n, drawn, len(self.table) - 1))

    def _all(self, stream: Stream) -> Sums:
        totals, accepted = self._totals(self._points(stream)), jnp.ones(self.lanes, bool)
        if self.total_type.kind == "f":
            return _as_sums(_transposed(totals), self.rows, accepted)
        return Sums(_transposed(totals[:, : self.rows]).astype(jnp.int32), None, accepted)

    def _rough(self, stream: Stream, fractions: Table) -> Rough:
        points = self._points(stream)

        def part(chosen: Array, datasets: Any) -> Array:
            starts = chosen * fractions.shape[1]
            return total(stored(lambda: lookup(fractions.ravel(), starts + points[:, datasets])))

        return Rough(stored(lambda: self._totals(points)), jnp.ones(self.lanes, bool), part)
