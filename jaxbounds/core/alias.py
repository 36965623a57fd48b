"""Discrete laws drawn by Walker's alias method, from integer tables built on the host.

A draw spends one 32-bit word. Only when that word equals its column's cut does it take a second, so
each probability is honoured to 2⁻⁶², at the cost of 32 bits.
"""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .arrays import least, lookup, stored
from .errors import Unavailable
from .shapes import power_of_two, table_bucket
from .streams import FURTHER_BITS, Stream
from .types import Floats, Ints, Table

_MASS_BITS = 62
RESOLUTION = 2.0**-_MASS_BITS
_SHIFT_BITS = 5
MAX_ENTRIES = 2 ** (31 - _SHIFT_BITS)
_OPEN = -1


def _columns(probabilities: Floats, width: int) -> tuple[Ints, Ints]:
    """Each column's own share and its alias, by pairing the running deficits with the running surpluses."""
    masses = np.zeros(width, np.int64)
    masses[: len(probabilities)] = np.rint(probabilities / probabilities.sum() / RESOLUTION)
    masses[masses.argmax()] += 2**_MASS_BITS - masses.sum()
    full = 2**_MASS_BITS // width
    light, heavy = np.flatnonzero(masses < full), np.flatnonzero(masses >= full)
    deficits = np.concatenate([[0], np.cumsum(full - masses[light])])
    surpluses = np.cumsum(masses[heavy] - full)
    alias = np.arange(width)
    alias[light] = heavy[np.searchsorted(surpluses, deficits[:-1], side="right")]
    # A heavy column gives a little more than its surplus, and takes that back from the next heavy one.
    overdrawn = deficits[np.searchsorted(deficits, surpluses)] - surpluses
    alias[heavy] = np.where(overdrawn > 0, np.roll(heavy, -1), heavy)
    masses[heavy] = (full - overdrawn) % full
    return masses, alias


class AliasTables(eqx.Module):
    """Several laws, stored end to end.

    A word's top bits pick a column. The column's entry holds its alias in those bits and its cut in the rest,
    so that a draw is one lookup. A law's handle holds its start, and how many bits are left for the cut.
    """

    entries: Table
    further_cuts: Table
    values: Table | None = None  # what each column stands for; None for its own number

    def _read(self, handles: Array, choice: Array | None, words: Array, further: Array | None) -> Array:
        first = handles[: len(words)] if choice is None else handles[: len(words), :1]
        shift = (first & (2**_SHIFT_BITS - 1)).astype(jnp.uint32)

        def place(column: Array) -> Array:
            own = first
            if choice is not None:
                row_starts = lax.broadcasted_iota(jnp.int32, (len(first), 1), 0) * handles.shape[1]
                own = lookup(handles.ravel(), row_starts + choice)
            return (own >> _SHIFT_BITS) + column.astype(jnp.int32)

        # With a choice there are two passes, so that one lookup does not wait for the other.
        apart = further is None and choice is not None
        entry = lookup(
            self.entries, stored(lambda: place(words >> shift)) if apart else place(words >> shift)
        )
        fraction, cut = words << (32 - shift), entry << (32 - shift)
        own = fraction < cut
        if further is not None:
            own |= (fraction == cut) & (further < lookup(self.further_cuts, place(words >> shift)))
        drawn = (jnp.where(own, words, entry) >> shift).astype(jnp.int32)
        if self.values is not None:
            drawn = lookup(self.values, place(drawn))
        return jnp.where(fraction == cut, _OPEN, drawn) if further is None else drawn

    def draw(
        self,
        stream: Stream,
        purpose: int,
        handles: Table,
        shape: tuple[int, int],
        choice: Array | None = None,
    ) -> Array:
        """One int32 for each element of `shape`.

        `handles` is broadcast to `shape`, but for any rows of padding. With a `choice` for each lane, it has
        a column for each choice instead, and the laws in a row must have one width.
        """
        words, handles = stream.words(purpose, *shape), jnp.atleast_2d(handles)

        def settle_next(state: tuple[Array, Array]) -> tuple[Array, Array]:
            drawn, lowest = state
            lane = lowest.argmin()
            column = stored(lambda: drawn[:, lane])  # or the CPU backend would copy all of `drawn`
            row = column.argmin()

            def own(array: Array, width: int = 1) -> Array:
                return lax.dynamic_slice(jnp.atleast_2d(array), (row, lane), (1, width))

            law = own(handles, 1 if choice is None else handles.shape[1])
            further, _ = stream.pairs_at(purpose + FURTHER_BITS, row, lane)
            settled = self._read(law, None if choice is None else own(choice), own(words), further)
            return (
                lax.dynamic_update_slice(drawn, settled, (row, lane)),
                lowest.at[lane].set(column.at[row].set(0).min()),
            )

        def lazily() -> Array:
            drawn = stored(lambda: self._read(handles, choice, words, None))
            settled, _ = lax.while_loop(
                lambda state: state[1].min() == _OPEN, settle_next, (drawn, least(drawn))
            )
            return settled

        def eagerly() -> Array:
            return self._read(handles, choice, words, stream.few_pairs(purpose + FURTHER_BITS, *shape)[0])

        return lax.platform_dependent(cpu=lazily, default=eagerly)


def index_tables(laws: Sequence[Floats]) -> tuple[AliasTables, Ints]:
    """Tables for laws given as the probabilities of 0, 1, 2, ..., and the handle of each."""
    widths = [power_of_two(max(len(law), 2)) for law in laws]
    if sum(widths) > MAX_ENTRIES:
        raise Unavailable(f"the sampler would need tables of over {MAX_ENTRIES:,} entries")
    entries = np.zeros(table_bucket(sum(widths)), np.uint64)
    handles, start = np.empty(len(laws), np.int32), 0
    for index, (law, width) in enumerate(zip(laws, widths, strict=True)):
        own, alias = _columns(law, width)
        entries[start : start + width] = alias * (2**_MASS_BITS // width) + own
        handles[index] = start << _SHIFT_BITS | (33 - width.bit_length())
        start += width
    return AliasTables(*split_words(entries << np.uint64(64 - _MASS_BITS))), handles


def alias_tables(laws: Sequence[tuple[Ints, Floats]]) -> tuple[AliasTables, Ints]:
    """The same for laws given as (non-negative int32 values, probabilities), at one more lookup a draw."""
    tables, handles = index_tables([probabilities for _, probabilities in laws])
    values = np.zeros(len(tables.entries), np.int32)
    for (own, _), start in zip(laws, handles >> _SHIFT_BITS, strict=True):
        values[start : start + len(own)] = own
    return AliasTables(tables.entries, tables.further_cuts, values), handles


def split_words(numbers: Table) -> tuple[Table, Table]:
    """The high and low words of uint64 numbers."""
    return (numbers >> np.uint64(32)).astype(np.uint32), numbers.astype(np.uint32)
