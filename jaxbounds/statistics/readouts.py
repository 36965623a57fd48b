"""From a block's total losses to the statistic's code."""

import functools
from abc import abstractmethod
from operator import itemgetter

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arrays import greatest, least_finite, lookup
from ..core.codes import Code, Lattice, Levels, Plain, Scale, Wide
from ..core.laws import Laws
from ..core.shapes import padded
from ..core.streams import Stream
from ..core.types import Floats, Table
from .base import Statistic
from .choice import FAR, PART_ROUNDING, Choice
from .linear import LinearStatistic
from .sensitivity import sensitivity
from .sums import Sums, SumsSampler


class Readout(eqx.Module):
    choice: eqx.AbstractVar[Choice | None]

    @abstractmethod
    def read(self, sums: Sums, stream: Stream) -> tuple[Code, Array]:
        """The statistic's code, and its value in float32."""

    def duel(self, pair: Sums, words: Array) -> Array:
        """A `Duel`, for a statistic that one hypothesis decides."""
        assert self.choice is not None
        return self.choice.duel(pair, words)


class ChoiceReadout(Readout):
    """A statistic that is a function of θ̂ alone."""

    choice: Choice
    levels: Table
    values: Table

    def read(self, sums: Sums, stream: Stream) -> tuple[Code, Array]:
        index, _ = self.choice.chosen(sums, stream)
        return Code(None, lookup(self.levels, index)), lookup(self.values, index)


class DeviationReadout(Readout):
    """A statistic of deviations: in steps, slope × total + a constant with a whole and a fractional part."""

    choice: Choice | None  # None takes the sup
    whole: Table  # (slopes, hypotheses)
    fraction: Table  # on a lattice, the fraction's rank
    fractions: Table | None
    origin: Table
    step: Table
    slopes: Table
    key_bits: Table | None  # if given, one maximum of steps << bits | the fraction's rank finds the sup

    def read(self, sums: Sums, stream: Stream) -> tuple[Code, Array]:
        if self.choice is not None:
            _, sums = self.choice.chosen(sums, stream)
        if self.key_bits is not None:
            scale = 1 << jnp.asarray(self.key_bits)
            key = -sums.least_of(-scale * self.slopes, -scale * self.whole - self.fraction.astype(jnp.int32))
            top, minor = key >> self.key_bits, (key & (scale - 1)).astype(jnp.float32)
        else:
            top, minor = self._largest(sums)
        fraction = minor if self.fractions is None else lookup(self.fractions, minor.astype(jnp.int32))
        return Code(top, minor), self.origin + self.step * (top.astype(jnp.float32) + fraction)

    def duel(self, pair: Sums, words: Array) -> Array:
        if self.choice is not None:
            return super().duel(pair, words)
        first, second = (jax.tree.map(itemgetter(np.s_[row : row + 1]), pair) for row in (0, 1))
        return Code(*self._largest(second)).reaches(Code(*self._largest(first)))

    def _largest(self, sums: Sums) -> tuple[Array, Array]:
        wholes, fractions = ([sums.by_row(side) for side in table] for table in (self.whole, self.fraction))
        majors = [slope * sums.whole + whole for slope, whole in zip(self.slopes, wholes, strict=True)]
        top = greatest(functools.reduce(jnp.maximum, majors))
        minors = [
            jnp.where(major == top, minor, -1)
            if sums.part is None
            else (major - top).astype(jnp.float32) + (slope.astype(jnp.float32) * sums.part + minor)
            for slope, major, minor in zip(self.slopes, majors, fractions, strict=True)
        ]
        minor = -least_finite(-functools.reduce(jnp.maximum, minors))
        if self.fractions is None:
            return top + jnp.round(minor).astype(jnp.int32), minor - jnp.round(minor)
        return top, minor


class GeneralReadout(Readout):
    """Any statistic, from float32 risks."""

    choice: Choice
    risks: Table
    mean: Table
    step: Table
    approximation: Table
    statistic: Statistic = eqx.field(static=True)

    def read(self, sums: Sums, stream: Stream) -> tuple[Code, Array]:
        count = len(self.risks)
        totals = sums.whole.astype(jnp.float32) + (0 if sums.part is None else sums.part)
        empirical = self.risks[:, None] + self.step * (totals[:count] - self.mean[:, None])
        chosen, _ = self.choice.chosen(sums, stream)
        evaluate = jax.vmap(self.statistic.evaluate, (1, None, 0, None))
        value = evaluate(empirical, jnp.asarray(self.risks), chosen, self.approximation).astype(jnp.float32)
        return Code(None, value), value


def general_readout(
    statistic: Statistic, source: SumsSampler, choice: Choice, n: int, losses: Laws, approximation: float
) -> tuple[Readout, Scale, float]:
    """The readout, its scale and its blur."""
    risks, step = losses.mean, source.unit / n
    error = PART_ROUNDING * max(abs(risks).max(), abs(source.mean).max() * step, step)
    blur = sensitivity(statistic, risks, approximation, np.sqrt(losses.variance / n), error)
    single = functools.partial(np.asarray, dtype=np.float32)
    readout = GeneralReadout(
        choice, single(risks), single(source.mean), single(step), single(approximation), statistic
    )
    return readout, Plain(), blur


def linear_readout(
    statistic: LinearStatistic, source: SumsSampler, choice: Choice, n: int, offsets: Floats
) -> tuple[Readout, Scale, float]:
    """The readout, its scale and its blur."""
    if statistic.only_choice:
        values, levels = np.unique(offsets, return_inverse=True)
        tables = (padded(table, source.rows).astype(np.float32) for table in (levels, offsets))
        return ChoiceReadout(choice, *tables), Levels(values), 0.0
    origin, step = float(offsets.max()), source.unit / n
    slopes = np.array(statistic.slopes)[:, None]
    constants = padded(
        np.maximum((offsets - origin) / step, -FAR) - slopes * source.mean, source.rows, axis=1
    )
    scale: Scale
    if source.part_size is None:
        whole = np.floor(constants)
        fractions, ranks = np.unique(constants - whole, return_inverse=True)
        fraction, table = ranks.reshape(whole.shape), padded(fractions, whole.size).astype(np.float32)
        scale, blur = Lattice(origin, step, fractions), 0.0
    else:
        whole = np.round(constants)
        fraction, table = constants - whole, None
        scale, blur = Wide(origin, step), step * (PART_ROUNDING * (1 + source.part_size) + source.part_noise)
    readout = DeviationReadout(
        choice if statistic.at_erm else None,
        whole.astype(np.int64).astype(np.int32),
        fraction.astype(np.float32),
        table,
        np.float32(origin),
        np.float32(step),
        np.array(statistic.slopes, np.int32),
        None if statistic.at_erm else source.key_bits(whole.size, abs(whole).max()),
    )
    return readout, scale, blur
