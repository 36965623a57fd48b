"""Walks outwards from θ*, up at a kept label and down at a flipped one. One draw is a block of labels."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy.special import xlogy

from ...core.alias import RESOLUTION, AliasTables
from ...core.arrays import least, lookup, running_total, stored
from ...core.binomial import log_binomial_pmf
from ...core.poisson import CUT_MASS
from ...core.shapes import bucket
from ...core.streams import Purpose, Stream
from ...core.types import Floats, Ints, Table
from .walk_laws import likely_counts

BLOCK = 32
MOST_STEPS = 2**14  # in one walk; longer ones are cheaper as cells
BLOCK_NS = 7.0
_FIELD_BITS, _STEP_BITS = 8, 15

Law = tuple[Ints, Floats]  # values, and their probabilities or weights


def _packed(net: Ints, depth: Ints, step: Ints) -> Ints:
    return (net + BLOCK) | depth << _FIELD_BITS | step << 2 * _FIELD_BITS


@functools.cache
def _paths(length: int, last: bool) -> tuple[Ints, Ints, Ints, Floats]:
    """Each (net step, depth, first or last step at that depth) of a walk, and how many paths have it."""
    if length == 0:
        zero = np.zeros(1, np.int64)
        return zero, zero, zero, np.ones(1)
    net, depth, step, paths = _paths(length - 1, last)
    net = np.append(net + 1, net - 1)
    depth, step, paths = np.tile(depth, 2), np.tile(step, 2), np.tile(paths, 2)
    depth, step = np.maximum(depth, -net), np.where(-net + last > depth, length, step)
    _, one, which = np.unique(_packed(net, depth, step), return_index=True, return_inverse=True)
    return net[one], depth[one], step[one], np.bincount(which, paths).astype(np.float64)


def _held(values: Ints, chances: Floats) -> Law:
    held = chances >= RESOLUTION / 2
    return values[held], chances[held]


def block_laws(p: float, last: bool, pull: float = 0.0) -> list[Law]:
    """The law of a block of 0 to BLOCK labels, with each probability multiplied by exp(pull × depth)."""
    laws = []
    for length in range(BLOCK + 1):
        net, depth, step, paths = _paths(length, last)
        logs = xlogy((length + net) // 2, p) + xlogy((length - net) // 2, 1 - p) + pull * depth
        laws.append(_held(_packed(net, depth, step), paths * np.exp(logs)))
    return laws


def binomial_law(n: int, p: float) -> Law:
    counts = likely_counts(n, p)
    return _held(counts, np.exp(log_binomial_pmf(counts, n, p)))


def blocks_for(steps: int) -> int:
    """How many blocks hold this many steps; past a few, one of few sizes."""
    blocks = max(-(-int(steps) // BLOCK), 1)
    return blocks if blocks <= 4 else bucket(blocks)


def table_bias(tables: AliasTables, draws: int) -> float:
    """The most that so many draws can be off by, in total variation."""
    return draws * (RESOLUTION * len(tables.entries) + CUT_MASS)


def looked_up(handles: Table, index: Callable[[], Array]) -> Array:
    """The handles at a flat index. It is stored first, or XLA would work it out one element at a time."""
    places = stored(index)
    return stored(lambda: lookup(handles.ravel(), places))


def draw_each(tables: AliasTables, stream: Stream, purpose: int, handles: Array) -> Array:
    """One draw for each handle."""
    rows = handles.reshape(-1, handles.shape[-1])
    return tables.draw(stream, purpose, rows, (rows.shape[0], rows.shape[1])).reshape(handles.shape)


def block_starts(shape: tuple[int, ...]) -> Array:
    """How many steps come before each block. Blocks lie along the first axis."""
    return BLOCK * lax.broadcasted_iota(jnp.int32, shape, 0)


class Walk(NamedTuple):
    lows: Array  # the least height in each block, its start included
    steps: Array  # at which each is reached
    end: Array  # the last height

    @staticmethod
    def of(blocks: Array) -> "Walk":
        net, depth, step = ((blocks >> _FIELD_BITS * field) & (2**_FIELD_BITS - 1) for field in range(3))
        heights = running_total(net - BLOCK)
        return Walk(heights - (net - BLOCK) - depth, block_starts(blocks.shape) + step, heights[-1])

    def lowest(self, last: Array) -> tuple[Array, Array]:
        """The least height, and the first or the last step at which it is reached."""
        # The step is packed under the height, and mirrored where the last one is wanted.
        mirror = last * (2**_STEP_BITS - 1)
        packed = least((self.lows << _STEP_BITS) | (self.steps ^ mirror))
        return packed >> _STEP_BITS, (packed & (2**_STEP_BITS - 1)) ^ mirror


def fair_walk(stream: Stream, steps: Array, rows: int) -> tuple[Array, Array]:
    """The least height and the last. Fair labels need no table: a word's bits say which are flipped."""
    words = stream.words(Purpose.CELLS, rows, len(steps))
    lengths = jnp.clip(steps - block_starts(words.shape), 0, BLOCK)
    # Past the walk's end, labels count as kept, which leaves its least height as it is.
    flips = jnp.where(lengths > 0, words >> (BLOCK - lengths).astype(jnp.uint32), 0).astype(jnp.int32)

    def depths() -> Array:
        depth = jnp.zeros_like(flips)
        for label in reversed(range(BLOCK)):
            depth = jnp.maximum(depth + 2 * (flips >> label & 1) - 1, 0)
        return depth

    nets = lengths - 2 * lax.population_count(flips)
    heights = running_total(nets)
    return least(heights - nets - stored(depths)), heights[-1]
