"""What is kept of a block of datasets: one short float32 row, summed on the host in float64."""

from abc import abstractmethod

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .arrays import lookup
from .codes import MAJOR_LIMIT, Code
from .samplers import Draws
from .shapes import coarse_bucket, few_shapes, padded, power_of_two
from .types import Floats, Table

_FEW_BINS = 16


class Tally(eqx.Module):
    @abstractmethod
    def row(self, draws: Draws) -> Array: ...


class Exceedances(Tally):
    """How many datasets reach each edge or, under a tilt, the sums of their weights and squared weights."""

    edges: Code  # ascending; one fewer than a power of two

    @staticmethod
    def of(edges: Code) -> "Exceedances":
        bins = len(edges.minor) + 1
        size = (coarse_bucket(bins, 64) if few_shapes.get() else power_of_two(max(bins, 4))) - 1
        major = None if edges.major is None else padded(edges.major, size, MAJOR_LIMIT)
        return Exceedances(Code(major, padded(edges.minor, size, np.nan)))

    def row(self, draws: Draws) -> Array:
        weight = jnp.where(draws.accepted, jnp.float32(1) if draws.weight is None else draws.weight, 0)
        terms = weight[None] if draws.weight is None else jnp.stack([weight, weight * weight])
        bins = len(self.edges.minor) + 1
        if bins <= _FEW_BINS:
            reached = draws.code.reaches(jax.tree.map(lambda part: part[:, None], self.edges))
            return jnp.where(reached, terms[:, None], 0).sum(-1).ravel()
        passed = jnp.zeros(weight.shape, jnp.int32)
        for level in reversed(range(bins.bit_length() - 1)):
            probe = passed + (2**level - 1)
            edge = Code(*(None if part is None else lookup(part, probe) for part in self.edges))
            passed = jnp.where(draws.code.reaches(edge), probe + 1, passed)
        histogram = jnp.stack([jnp.zeros(bins, jnp.float32).at[passed].add(term) for term in terms])
        return lax.cumsum(histogram[:, 1:], axis=1, reverse=True).ravel()

    def sums(self, totals: Floats) -> Floats:
        """The totals by edge: one row, or two under a tilt."""
        return totals.reshape(-1, len(self.edges.minor))


class Moments(Tally):
    """The sum and the sum of squares of (value − centre) / width."""

    centre: Table
    width: Table

    def row(self, draws: Draws) -> Array:
        scaled = jnp.where(draws.accepted, (draws.value - self.centre) / self.width, 0)
        return jnp.stack([scaled.sum(), (scaled * scaled).sum()])


class Values(Tally):
    """Every attempt's value, and then whether each is accepted. Its rows are not to be summed."""

    def row(self, draws: Draws) -> Array:
        return jnp.concatenate([draws.value, draws.accepted.astype(jnp.float32)])

    @staticmethod
    def accepted(rows: np.ndarray) -> np.ndarray:
        values, accepted = np.hsplit(rows, 2)
        return values[accepted > 0]
