"""Array operations in the forms that XLA runs fastest. Datasets lie along the last axis."""

import functools
import math
from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .types import Table

_MOST_UNROLLED, _LEAST_VECTOR = 16, 8


def stored(make: Callable[[], Array]) -> Array:
    """`make()`, computed once and kept in memory.

    XLA's CPU backend fuses a computation into each table lookup that reads it, where it is not vectorised.
    It drops `optimization_barrier` before fusing, but it does not fuse across a branch.
    """
    make = jax.jit(make)  # traced once for its three uses

    def on_cpu() -> Array:
        result = jax.eval_shape(make)
        never = functools.partial(jnp.zeros_like, result)  # in a `shard_map`, it varies over the same axes
        return lax.cond(lax.optimization_barrier(jnp.bool_(True)), make, never)

    return lax.platform_dependent(cpu=on_cpu, default=make)


def _evidently_below(index: Table, size: int) -> Table:
    """The same indices. A mask spares each one the slower clamp that the CPU backend would add."""
    return index if size & (size - 1) else index & (size - 1)


def lookup(table: Table, index: Array) -> Array:
    """table[index], for indices known to be in range."""
    index = _evidently_below(index, len(table))
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def columns_of(table: Table, choice: Array | None) -> Array:
    """For each dataset, the column of the table that it chose. With no choice, the table has one column."""
    if choice is None:
        return jnp.asarray(table)
    return lookup(table.ravel(), lax.iota(jnp.int32, len(table))[:, None] * table.shape[1] + choice)


def added_at(
    array: Array, codes: Array, decode: Callable[[Array, Array], Iterable[tuple[Array, Array]]], rows: Table
) -> Array:
    """A flat array plus what so many rows of codes say. `decode(code, column)` gives places and amounts."""
    width = codes.shape[1]
    size = math.gcd(width, 8)

    def scattered(array: Array) -> Array:
        row, column = (lax.broadcasted_iota(jnp.uint32, codes.shape, axis) for axis in (0, 1))
        for places, amounts in decode(codes, column):
            used = jnp.where(row < jnp.uint32(rows), amounts, 0).astype(array.dtype)
            array = array.at[places].add(used, mode="promise_in_bounds", wrap_negative_indices=False)
        return array

    def unrolled(array: Array) -> Array:
        # The CPU backend's own scatter spends most of its time on the loop.
        groups = codes.reshape(-1, size)

        def add_group(group: Array, array: Array) -> Array:
            first = lax.rem(group, np.uint32(width // size)) * size
            for offset, code in enumerate(groups[group]):
                for place, amount in decode(code, first + offset):
                    place = _evidently_below(place, len(array))
                    added = lax.dynamic_slice(array, [place], [1]) + amount.astype(array.dtype)
                    array = lax.dynamic_update_slice(array, added, [place])
            return array

        return lax.fori_loop(np.uint32(0), jnp.uint32(rows) * (width // size), add_group, array)

    return lax.platform_dependent(array, cpu=unrolled, default=scattered)


def group_size(rows: int, most: int = _MOST_UNROLLED) -> int:
    """How many rows one fused pass combines: their number's largest divisor, up to `most`."""
    return max(size for size in range(1, most + 1) if rows % size == 0)


def _itself(rows: Array) -> Array:
    return rows


def _folded(
    rows: Array,
    combine: Callable[[Array, Array], Array],
    neutral: float,
    term: Callable[[Array], Array] = _itself,
) -> Array:
    """Reduce over the first axis. The CPU backend vectorises slices across datasets, a `reduce` seldom."""

    def by_slices(rows: Array, term: Callable[[Array], Array] = _itself) -> Array:
        if len(rows) == 1:
            return term(rows)[0]
        if (size := group_size(len(rows))) == 1:  # a prime
            return combine(term(rows[:1])[0], by_slices(rows[1:], term))
        return by_slices(stored(lambda: functools.reduce(combine, map(term, jnp.split(rows, size)))))

    def at_once() -> Array:
        terms = term(rows)
        return lax.reduce(terms, np.array(neutral, terms.dtype), combine, (0,))

    return lax.platform_dependent(cpu=lambda: by_slices(rows, term), default=at_once)


def total(rows: Array, term: Callable[[Array], Array] = _itself) -> Array:
    """The sum of `term(rows)`, which is not stored. It must treat each row on its own."""
    return _folded(rows, lax.add, 0, term)


def least(rows: Array) -> Array:
    return _folded(rows, lax.min, np.inf if rows.dtype.kind == "f" else np.iinfo(rows.dtype).max)


def least_finite(rows: Array) -> Array:
    """`least` of float32 numbers, none NaN, through integers in the same order: far faster on the CPU."""

    def flipped(bits: Array) -> Array:
        return bits ^ ((bits >> 31) & (2**31 - 1))

    lowest = least(flipped(lax.bitcast_convert_type(rows, jnp.int32)))
    return lax.bitcast_convert_type(flipped(lowest), jnp.float32)


def greatest(rows: Array) -> Array:
    return _folded(rows, lax.max, -np.inf if rows.dtype.kind == "f" else np.iinfo(rows.dtype).min)


def least_across(columns: Callable[[slice], Array], width: int) -> Array:
    """The least entry in each row of an array that is not stored. `columns` gives a slice of its columns."""

    def by_slices(columns: Callable[[slice], Array], width: int) -> Array:
        size = group_size(width // math.gcd(width, _LEAST_VECTOR))
        step = width // size if size > 1 else 1
        slices = [slice(start, start + step) for start in range(0, width, step)]
        lowest = stored(lambda: functools.reduce(lax.min, map(columns, slices)))
        return lowest[:, 0] if step == 1 else by_slices(lambda some: lowest[:, some], step)

    return lax.platform_dependent(
        cpu=lambda: by_slices(columns, width), default=lambda: columns(slice(width)).min(1)
    )


def running_total(rows: Array) -> Array:
    """Cumulative sum over the first axis. On the CPU a scan is several times faster than `cumsum`."""

    def step(reached: Array, row: Array) -> tuple[Array, Array]:
        return reached + row, reached + row

    return lax.platform_dependent(
        cpu=lambda: lax.scan(step, jnp.zeros_like(rows[0]), rows)[1],
        default=lambda: lax.cumsum(rows, axis=0),
    )


def lowest_point(steps: Array, scales: Array, offsets: Array) -> tuple[Array, Array]:
    """The least over j of scales × (steps[0] + … + steps[j]) + offsets[..., j, :], and the sum of all steps.

    No running total is stored: each group of rows becomes one step and one offset in a single fused pass,
    as s₀ + min(c₀, s₁ + min(c₁, …)).
    """
    if len(steps) == 1:
        return (scales * steps + offsets)[..., 0, :], steps[0]
    size = group_size(len(steps))
    size = size if size > 1 else len(steps)

    def members(array: Array) -> list[Array]:
        parts = (lax.slice_in_dim(array, first, None, size, array.ndim - 2) for first in range(size))
        return [part.astype(jnp.int32) for part in parts]

    def lowest_from_end() -> Array:
        rises, ends = [scales * step for step in members(steps)], members(offsets)
        lowest = rises[-1] + ends[-1]
        for rise, end in zip(rises[-2::-1], ends[-2::-1], strict=True):
            lowest = rise + jnp.minimum(end, lowest)
        return lowest - scales * sums

    sums = stored(lambda: functools.reduce(lax.add, members(steps)))
    return lowest_point(sums, scales, stored(lowest_from_end))
