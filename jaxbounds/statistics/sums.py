"""A dataset's total losses, in a form that keeps ties and lattice points exact."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arrays import least, lookup
from ..core.streams import Stream
from ..core.types import Floats, Table


class Sums(NamedTuple):
    """Hypothesis j's total loss is (origin[j] + whole[j] + part[j]) units. Shapes are (hypotheses, datasets).

    Rows past the last hypothesis are padding, and repeat it. Losses on a lattice have no `part`.
    With `names`, each dataset has its own few hypotheses in the rows.
    """

    whole: Array  # int32
    part: Array | None  # float32
    accepted: Array
    least_key: Callable[[Array, Array], Array] | None = None  # a quicker way to `least_of`
    names: Array | None = None

    def by_row(self, table: Table) -> Array:
        """A table with an entry for each hypothesis, lined up with the totals."""
        return jnp.asarray(table)[:, None] if self.names is None else lookup(table, self.names)

    def least_of(self, scales: Array, offsets: Array) -> Array:
        """The least over sides s and hypotheses j of scales[s] × whole[j] + offsets[s, j]."""
        scales, offsets = scales[:, None, None], offsets[:, :, None]
        if self.least_key is not None:
            return self.least_key(scales, offsets).min(0)
        return least(functools.reduce(jnp.minimum, scales * self.whole + offsets))


# From two named rows and a random word for each of their entries: where the second decides the statistic.
Duel = Callable[[Sums, Array], Array]


class SumsKernel(eqx.Module):
    @abstractmethod
    def draw(self, stream: Stream) -> Sums: ...

    def deciding(self, stream: Stream, duel: Duel) -> Sums:
        """All totals, or else one named row: that of the hypothesis which wins every duel."""
        return self.draw(stream)


@dataclass(frozen=True)
class SumsSampler:
    kernel: SumsKernel
    rows: int  # hypotheses, with padding
    lanes: int
    unit: float  # the loss that one unit stands for
    origin: Floats
    mean: Floats  # of whole + part, under the problem's own law
    attempt_ns: float
    acceptance: float
    bias: float  # total-variation distance from the true law
    relative_bias: float = 0.0
    part_size: float | None = None  # how large a `part` gets; None on a lattice
    part_noise: float = 0.0  # rounding in a `part` that is not in proportion to its size
    most_whole: float = np.inf  # how far from zero a `whole` of an accepted dataset can be

    def key_bits(self, labels: int, offset: float) -> np.int32 | None:
        """The bits that so many labels need, if they fit in an int32 below a total plus this offset."""
        bits = (labels - 1).bit_length()
        fits = self.part_size is None and self.most_whole + offset + 1 < 2 ** (31 - bits)
        return np.int32(bits) if fits else None
