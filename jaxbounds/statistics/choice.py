"""ERM on a block of datasets' total losses."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..core.arrays import least, least_finite, lookup
from ..core.shapes import padded
from ..core.streams import Purpose, Stream
from ..core.types import Ints, Table
from .sums import Sums, SumsSampler
from .ties import winning_rank

# Lifts a total out of contention without overflowing.
FAR = 2**30
# Two float32 sums are equal when they differ by less than this share of their size.
PART_ROUNDING = 2.0**-21


class Choice(eqx.Module):
    """Finds θ̂."""

    ranks: Table  # each hypothesis's place in the order of preference
    by_rank: Table
    lift: Table  # origins, less the least of them
    lift_part: Table | None
    noise: Table
    key_bits: Table | None  # if given, one minimum of height << bits | rank finds both
    random: bool = eqx.field(static=True)

    @staticmethod
    def of(source: SumsSampler, ranks: Ints, random: bool) -> "Choice":
        lift = np.minimum(source.origin - source.origin.min(), FAR)
        part = None if source.part_size is None else padded(lift % 1, source.rows).astype(np.float32)
        ranks = np.concatenate([ranks, np.arange(len(ranks), source.rows)])
        bits = None if random else source.key_bits(source.rows, lift.max())
        return Choice(
            ranks.astype(np.int32),
            np.argsort(ranks).astype(np.int32),
            padded(np.floor(lift), source.rows, FAR if bits is None else None).astype(np.int32),
            part,
            np.float32(source.part_noise),
            bits,
            random,
        )

    def chosen(self, sums: Sums, stream: Stream) -> tuple[Array, Sums]:
        """The index of θ̂, and its named row of the totals."""
        if sums.names is not None and len(sums.names) == 1:  # it has won its duels
            return sums.names[0], sums
        if self.key_bits is not None:
            scale = 1 << jnp.asarray(self.key_bits)
            key = sums.least_of(scale[None], (scale * self.lift + self.ranks)[None])
            index = lookup(self.by_rank, key & (scale - 1))
            whole = (key >> self.key_bits) - lookup(self.lift, index)
            return index, Sums(whole[None], None, sums.accepted, names=index[None])
        lanes = len(sums.accepted)
        word = stream.words(Purpose.TIES, 1, lanes)[0] if self.random else None
        index = lookup(self.by_rank, winning_rank(self._tied(sums), jnp.asarray(self.ranks), word))
        place = index[None] * lanes + lax.iota(jnp.int32, lanes)[None]
        part = None if sums.part is None else lookup(sums.part.ravel(), place)
        return index, Sums(lookup(sums.whole.ravel(), place), part, sums.accepted, names=index[None])

    def duel(self, pair: Sums, words: Array) -> Array:
        """Where ERM would take the second of two. Random ranks give each of several ties an equal chance."""
        ranks = words if self.random else pair.by_row(self.ranks)
        return winning_rank(self._tied(pair), ranks, None) == ranks[1]

    def _tied(self, sums: Sums) -> Array:
        height = sums.whole + sums.by_row(self.lift)
        if sums.part is None or self.lift_part is None:
            return height == least(height)
        fine = (height - least(height)).astype(jnp.float32) + (sums.part + sums.by_row(self.lift_part))
        lowest = least_finite(fine)
        return fine - lowest <= PART_ROUNDING * (abs(sums.part) + abs(lowest)) + self.noise
