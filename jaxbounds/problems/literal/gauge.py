"""The units in which losses are added up, so that ties are found at any scale and offset.

A gauge is fitted to a few draws, and only affects rounding: a loss that those draws missed is still counted.
"""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.arguments import precision_of, reals
from ...core.lattices import lattice_step
from ...core.types import Bools, Floats, Table
from ...statistics.choice import PART_ROUNDING

_MOST_STEPS = 2**15  # up to this many, a slab's sum of whole steps is exact in float32
_FEW_VALUES = 4096


class Gauge(eqx.Module):
    """A loss is origin + unit × its reading. On a lattice, readings are whole numbers."""

    origin: Table
    unit: Table
    snap: Table | None  # readings this close to a whole number are that number
    most_slack: Table  # under one step on a lattice
    negative: Table  # for each hypothesis, the mean of the readings' negative part
    error: Table  # how far origin + unit × reading may be from the loss that was meant
    limits: Table | None  # a loss outside these reads as NaN

    @staticmethod
    def fitted(losses: np.ndarray, loss_range: tuple[float, float] | None = None) -> "Gauge":
        """From some losses on the host, of shape (observations, hypotheses)."""
        precision, stored, losses = precision_of(losses), losses, _as_meant(losses)
        origin = losses.flat[abs(losses).argmin()]
        step = _step(losses, precision)
        if step is None and losses.min() <= 0 <= losses.max():
            origin = np.float64(0)
        unit = step or 1.0
        readings = (losses - origin) / unit
        drift = abs((stored - stored.dtype.type(origin)) / unit - np.round(readings)).max()
        discrete = step is not None or not np.ptp(losses)
        rounded = discrete and not _is_short(np.unique(losses)[:_FEW_VALUES]).all()
        snap = np.float32(4 * drift + 2.0**-22 * abs(readings).max()) if step and step != 1 else None
        return Gauge(
            np.float64(origin),
            np.float32(unit),
            snap,
            np.float32(0.25 if step else np.inf),
            np.maximum(-readings, 0).mean(0).astype(np.float32),
            np.float64(2 * precision * abs(origin) * rounded),
            None if loss_range is None else allowed_losses(loss_range),
        )

    @staticmethod
    def traced(losses: Array) -> "Gauge":
        """From traced losses. It knows only the lattice of whole numbers."""
        origin = jnp.clip(0, losses.min(), losses.max())
        readings = (losses - origin).astype(jnp.float32)
        whole = (readings == jnp.round(readings)).all() & (abs(readings).max() <= _MOST_STEPS)
        most_slack = jnp.where(whole, np.float32(0.25), np.float32(np.inf))
        return Gauge(
            origin, np.float32(1), None, most_slack, jnp.maximum(-readings, 0).mean(0), np.float32(0), None
        )

    def read(self, losses: Array) -> Array:
        readings = (losses - jnp.asarray(self.origin, losses.dtype)).astype(jnp.float32)
        if self.snap is not None:
            readings = readings * (1 / self.unit)
            readings = jnp.where(
                abs(readings - jnp.round(readings)) <= self.snap, jnp.round(readings), readings
            )
        if self.limits is None:
            return readings
        low, high = jnp.asarray(self.limits, losses.dtype)
        return jnp.where((losses >= low) & (losses <= high), readings, jnp.nan)

    def slack(self, totals: Array, n: Array) -> Array:
        """How far above the least of the (hypotheses, datasets) totals each may be, and still tie."""
        size = abs(totals) + 2 * n * self.negative[:, None]
        return jnp.minimum(PART_ROUNDING * size, self.most_slack)


def allowed_losses(loss_range: tuple[float, float]) -> Floats:
    """The declared range, with room for the rounding of a float32 loss."""
    low, high = loss_range
    room = PART_ROUNDING * (high - low) + 2.0**-23 * max(abs(low), abs(high))
    return np.array([low - room, high + room])


def _is_short(values: Floats) -> Bools:
    """Whether each has so few digits, binary or decimal, that it was surely meant as it stands."""
    whole = (values == np.round(values)) & (abs(values) <= 2**24)
    return (
        whole | (np.frexp(values)[0] * 2**18 % 1 == 0) | (np.char.mod("%.6g", values).astype(float) == values)
    )


def _as_meant(losses: np.ndarray) -> Floats:
    """In float64. Where there are few distinct values, the float32 nearest to 0.3 is read as 0.3."""
    values, places = np.unique(losses, return_inverse=True)
    if len(values) > _FEW_VALUES:
        return losses.astype(np.float64)
    return np.where(_is_short(values.astype(np.float64)), values, reals("loss", values))[places]


def _step(losses: Floats, precision: float) -> float | None:
    """The step of a lattice that holds the losses, to their own rounding."""
    heights = losses - losses.min()
    width = float(heights.max())
    if not width:
        return None
    if width <= _MOST_STEPS and (heights == np.round(heights)).all():
        return 1.0
    # Losses in float64 are often computed from float32 numbers.
    rounding = 4 * precision * abs(losses).max(0) + 2.0**-22 * heights.max(0)
    step = lattice_step(heights, min(float(rounding.max()), width * 2.0**-14))
    if step is None:
        return None
    # One hypothesis with huge losses must not make the others' look like rounding.
    drift = abs(heights - step * np.round(heights / step)).max(0)
    return step if (drift <= 4 * rounding).all() else None


def ordinary_size(values: Floats) -> float:
    """The size of the largest value, leaving out any that dwarf most of the others."""
    sizes = abs(values[values != 0])
    return float(min(sizes.max(), 256 * np.quantile(sizes, 0.1, method="lower"))) if sizes.size else 0.0
