"""Counter-based random words: Threefry-2x32 with 20 rounds, as in `jax.random`, written inline.

JAX lowers its own Threefry to a rolled loop on the CPU and keeps one of its two output words; this one
vectorises and keeps both. Every word has its own (key, counter), so chunking and sharding change nothing.
"""

from __future__ import annotations

import enum
import functools
import numbers
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.random import threefry2x32_p

from .arguments import whole
from .arrays import stored
from .errors import InputError
from .types import Key, Table

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)
# Counters of derived keys start here, away from those that `jax.random.split` and `fold_in` use.
_CHILD_DOMAIN = np.uint32(0xC0000000)
_ROW_BITS = 26
# Several counters at once keep a CPU busier. From so many rows on, that is worth the longer compilation.
_ABREAST, _ABREAST_FROM = 4, 96


class Purpose(enum.IntEnum):
    """Each use of a block's stream reads its own counters. There is room for 16."""

    CELLS = 0
    POINTS = 1
    ACCEPT = 2
    COMPONENT = 3
    TIES = 4


# Added to a purpose for the further bits that settle a draw which its first word leaves open.
FURTHER_BITS = 16


def threefry(key: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """Encrypt a pair of uint32 counters, held in NumPy or JAX arrays."""
    schedule = (key[0], key[1], key[0] ^ key[1] ^ _PARITY)
    first, second = first + schedule[0], second + schedule[1]
    for group in range(5):
        for rotation in _ROTATIONS[group % 2]:
            first = first + second
            second = ((second << np.uint32(rotation)) | (second >> np.uint32(32 - rotation))) ^ first
        first = first + schedule[(group + 1) % 3]
        second = second + (schedule[(group + 2) % 3] + np.uint32(group + 1))
    return first, second


def _encrypted(key: Array, first: Any, second: Array) -> tuple[Array, Array]:
    """The same function by JAX's own primitive."""
    low, high = threefry2x32_p.bind(*jnp.broadcast_arrays(key[0], key[1], first, second))
    return low, high


def _derived(key: Any, first: Any, second: Any) -> Any:
    if isinstance(key, np.ndarray):
        with np.errstate(over="ignore"):
            return np.stack(threefry(key, np.uint32(first), np.uint32(second)))
    return jnp.stack(_encrypted(key, jnp.uint32(first), jnp.uint32(second)))


class Stream(eqx.Module):
    """A source of random words."""

    key: Table  # two uint32

    @staticmethod
    def of(key: Key) -> Stream:
        """The root stream of a user's integer seed or JAX key."""
        if isinstance(key, numbers.Integral):
            words: Any = np.array(divmod(whole("key", key, 0, 2**64 - 1), 2**32), np.uint32)
        elif isinstance(key, jax.Array) and jnp.issubdtype(key.dtype, jax.dtypes.prng_key) and not key.shape:
            words = jax.random.key_data(key)
            if words.shape != (2,):
                words = jax.random.bits(key, (2,), jnp.uint32)
        elif isinstance(key, jax.Array | np.ndarray) and key.shape == (2,) and key.dtype == np.uint32:
            words = key
        elif isinstance(key, jax.Array) and not key.shape and jnp.issubdtype(key.dtype, jnp.integer):
            words = jax.random.key_data(jax.random.key(key, impl="threefry2x32"))
        else:
            raise InputError(f"key must be an integer or one JAX key, got {key!r:.60}")
        return Stream(words if isinstance(words, jax.core.Tracer) else np.asarray(words)).child(0)

    def child(self, index: int) -> Stream:
        """An independent stream, for another run or another stage of one."""
        return Stream(_derived(self.key, _CHILD_DOMAIN, index))

    def block(self, high: Array, low: Array) -> Stream:
        """The stream of one block of a run, by the two words of its number."""
        return Stream(_derived(jnp.asarray(self.key), high, low))

    def jax_key(self) -> Array:
        """A key for `jax.random`, independent of this stream's words."""
        return jax.random.wrap_key_data(jnp.asarray(self.child(1).key), impl="threefry2x32")

    def words(self, purpose: int, rows: int, lanes: int) -> Array:
        """Independent uint32 words of shape (rows, lanes). Each counter gives two neighbours."""
        key, first = jnp.asarray(self.key), np.uint32(purpose << _ROW_BITS)
        abreast = _ABREAST if rows >= _ABREAST_FROM else 1
        shape = -(-rows * lanes // (2 * abreast)), 2 * abreast

        def inline() -> Array:
            # Only in this form does the CPU backend run the rounds once for both words, and in vectors.
            start = abreast * lax.broadcasted_iota(jnp.uint32, (shape[0], 1), 0)
            words = [word for each in range(abreast) for word in threefry(key, first, start + each)]
            place = lax.broadcasted_iota(jnp.int32, shape, 1)
            return functools.reduce(
                lambda rest, at: jnp.where(place == at, words[at], rest), range(1, len(words)), words[0]
            )

        def by_primitive() -> Array:
            counters = lax.iota(jnp.uint32, shape[0] * abreast)
            return jnp.stack(_encrypted(key, first, counters), axis=1).reshape(shape)

        both = lax.platform_dependent(cpu=lambda: stored(inline), default=by_primitive)
        return both.ravel()[: rows * lanes].reshape(rows, lanes)

    def word_pairs(self, purpose: int, rows: int, lanes: int) -> tuple[Array, Array]:
        """Two independent uint32 arrays of shape (rows, lanes)."""
        words = self.words(purpose, 2 * rows, lanes)
        return words[:rows], words[rows:]

    def few_pairs(self, purpose: int, rows: int, lanes: int) -> tuple[Array, Array]:
        """Like `word_pairs`, for a purpose of their own: slower on the CPU, and quicker to compile."""
        row, lane = (lax.broadcasted_iota(jnp.uint32, (rows, lanes), axis) for axis in (0, 1))
        return self.pairs_at(purpose, row, lane)

    def pairs_at(self, purpose: int, row: Array, lane: Array) -> tuple[Array, Array]:
        """Some elements of `few_pairs`."""
        first = row.astype(jnp.uint32) + np.uint32(purpose << _ROW_BITS)
        return _encrypted(jnp.asarray(self.key), first, lane.astype(jnp.uint32))
