"""A statistic's value on the device. Its law is continuous but for atoms where θ is θ* or an end.

A float32 cannot say on which side of an atom a cut lies, so the host moves each edge to the right side.
"""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.arrays import lookup
from ...core.codes import Code, Plain, Scale, Wide
from ...core.types import Floats, Table
from ...statistics.linear import LinearStatistic

_TINY = np.finfo(np.float32).tiny
PLACE_ROUNDING = 2e-5  # of a probability, from places on the line that are float32


def place_rounding(log_ceiling: float) -> float:
    """The same under a tilt: the deeper the tail, the steeper it is."""
    return PLACE_ROUNDING * (1 + max(-log_ceiling, 0) / 10)


def select(condition: Array, new: Any, old: Any) -> Any:
    return jax.tree.map(lambda first, second: jnp.where(condition, first, second), new, old)


@dataclass(frozen=True)
class Atoms(Scale):
    """`smooth`, with atoms whose minor codes are these numbers rounded to float32."""

    smooth: Plain | Wide
    minors: Floats

    def edges(self, cuts: Floats) -> Code:
        major, minor = self.smooth.edges(cuts)
        if isinstance(self.smooth, Wide) and major is not None:
            cuts = (cuts - self.smooth.origin) / self.smooth.step - major
        for atom in self.minors:
            rounded = np.float32(atom)
            above = np.nextafter(rounded, np.float32(2)) if rounded else _TINY
            minor = np.where(cuts < atom, np.minimum(minor, rounded), np.maximum(minor, above))
        return Code(major, minor)


class Values(eqx.Module):
    """The statistic at a threshold that is given by a node and by how much more excess risk it has."""

    whole: Table  # (slopes, nodes): n·(the statistic − origin) where the total loss is 0
    fraction: Table  # its remainder; for a statistic of θ̂ alone, the statistic itself
    gain: Table  # by slope, of that for each unit of excess risk
    origin: Table
    step: Table
    slopes: tuple[int, ...] = eqx.field(static=True)

    @staticmethod
    def of(statistic: LinearStatistic, n: int, least_risk: float, excesses: Floats) -> tuple["Values", Scale]:
        """`excesses` are the nodes', from one end of the line to the other."""
        slopes = np.array(statistic.slopes)[:, None]
        # Values crowd about θ*'s lattice when the margin vanishes there, so it gets the finest codes.
        origin, step = -max(statistic.slopes) * least_risk, 1.0 if statistic.only_choice else 1 / n
        gain = (statistic.gap_weight - slopes) / step
        constants = gain * excesses + (-slopes * least_risk - origin) / step
        whole = np.round(constants) * (not statistic.only_choice)
        fraction = constants - whole
        smooth = Plain() if statistic.only_choice else Wide(origin, step)
        tables = (whole.astype(np.int32), fraction.astype(np.float32), gain[:, 0].astype(np.float32))
        atoms = fraction[:, [0, int(excesses.argmin()), -1]].ravel()
        return Values(*tables, np.float32(origin), np.float32(step), statistic.slopes), Atoms(smooth, atoms)

    def code(self, side: int, node: Array, further: Array, losses: Array) -> Code:
        """For one of the slopes, given the threshold's total loss."""
        return self.raised(side, node, self.gain[side] * further, losses)

    def raised(self, side: int, node: Array, steps: Array, losses: Array) -> Code:
        """The code at a node with this total loss, raised by some steps."""
        minor = lookup(self.fraction[side], node) + steps
        if not self.slopes[side]:
            return Code(None, jnp.maximum(minor, 0))
        carry = jnp.round(minor)
        major = self.slopes[side] * losses + lookup(self.whole[side], node) + carry.astype(jnp.int32)
        return Code(major, minor - carry)

    def value(self, code: Code) -> Array:
        if code.major is None:
            return code.minor
        return self.origin + self.step * (code.major.astype(jnp.float32) + code.minor)
