"""Points at 16 random bits each, counted as they are read from a table.

A law is split exactly into the whole 2⁻¹⁶ths of each weight, which fill the table, and what is left over.
The table's other entries stand for a miss, and the caller draws each missed point from the leftover law.
"""

from collections.abc import Iterator

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from .arrays import added_at, lookup
from .shapes import bucket
from .streams import Purpose, Stream
from .types import Floats, Ints, Table

_BITS = 16
ENTRIES = 2**_BITS
MOST_COUNTED = np.iinfo(np.uint8).max


def _entries(weights: Floats) -> Floats:
    """Each outcome's share of the table. Something is always left over, so that the rest is a law."""
    return np.maximum(np.ceil(weights * ENTRIES) - 1, 0)


def leftover(weights: Floats) -> Floats:
    return weights - _entries(weights) / ENTRIES


def chance_of_miscount(n: int, weights: Floats, most_misses: Ints | int) -> Floats:
    """A bound on the chance of more misses than each limit, or of a count that does not fit its byte."""
    most = min(MOST_COUNTED, n)
    overflow = len(weights) * special.bdtrc(most, n, min(weights.max(), 1))
    return overflow + special.bdtrc(np.minimum(most_misses, most), n, leftover(weights).sum())


class HalfWords(eqx.Module):
    table: Table  # a miss is one past the last outcome
    outcomes: int = eqx.field(static=True)
    most_n: int = eqx.field(static=True)

    @staticmethod
    def of(n: int, weights: Floats) -> "HalfWords":
        entries = _entries(weights).astype(int)
        table = np.repeat(np.arange(len(weights) + 1), [*entries, ENTRIES - entries.sum()])
        return HalfWords(table.astype(np.uint16), len(weights), bucket(n))

    def counts(self, stream: Stream, n: Table, lanes: int) -> Array:
        """Among each dataset's n points, in bytes: a row for each outcome, and a last one for the misses.

        A word serves two datasets, so `lanes` must be even.
        """
        words = stream.words(Purpose.CELLS, self.most_n, lanes // 2)

        def decoded(word: Array, column: Array) -> Iterator[tuple[Array, Array]]:
            for half, bits in enumerate((word % ENTRIES, word >> _BITS)):
                outcome = lookup(self.table, bits).astype(jnp.uint32)
                yield outcome * lanes + 2 * column + half, jnp.ones_like(word)

        none = jnp.zeros_like(words, jnp.uint8, ((self.outcomes + 1) * lanes,))
        return added_at(none, words, decoded, n).reshape(-1, lanes)
