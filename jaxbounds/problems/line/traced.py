"""A labelled point's law in float32, for the literal path. p and θ* may be traced."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.arrays import lookup
from .marginals import Marginal
from .noise import NoiseForm, margins

_PANELS = 2**14


def _interpolated(x: Array, values: Any) -> Array:
    """Between values at even points of [−1, 1], which need no search."""
    values, panels = jnp.asarray(values, jnp.float32), len(values) - 1
    place = jnp.clip((x + 1) * (panels / 2), 0, panels)
    panel = jnp.minimum(place.astype(jnp.int32), panels - 1)
    low, high = lookup(values, panel), lookup(values, panel + 1)
    return low + (place - panel.astype(jnp.float32)) * (high - low)


@dataclass(frozen=True)
class TracedLine:
    """Functions of x are tabulated on the host, so they need not be written in JAX."""

    p: Any  # None where `noise` is given
    noise: Any
    theta_star: Array
    marginal: Marginal | None

    def mass_below(self, x: Array) -> Array:
        return (x + 1) / 2 if self.marginal is None else _interpolated(x, self.marginal.table[1])

    def quantile(self, mass: Array) -> Array:
        if self.marginal is None:
            return 2 * mass - 1
        x, below = (jnp.asarray(each, jnp.float32) for each in self.marginal.table)
        return jnp.interp(mass, below, x)

    def flip_chance(self, x: Array) -> Array:
        if self.noise is None:
            return jnp.asarray(1 - self.p, jnp.float32)
        points = np.linspace(-1, 1, _PANELS + 1)
        if isinstance(self.noise, NoiseForm):
            # By the root of the distance from θ*, for finer panels close to it.
            points, x = (points + 1) ** 2 / 2, jnp.sqrt(2 * abs(x - self.theta_star)) - 1
        return _interpolated(x, (1 - margins(self.noise, points, 0.0)[0]) / 2)

    def draw(self, key: Array, shape: tuple[int, ...] = ()) -> tuple[Array, Array]:
        """Points, and whether each one's label is +1."""
        place, noise = jax.random.bits(key, (2, *shape), jnp.uint32)
        x = jnp.minimum(self.quantile((place >> 8).astype(jnp.float32) * 2.0**-24), 1 - 2.0**-24)
        return x, (x >= self.theta_star) != (noise < (self.flip_chance(x) * 2.0**32).astype(jnp.uint32))

    def risks(self, thresholds: Array) -> tuple[Array, Array]:
        """R*, and each threshold's excess over it."""
        if self.noise is None:
            flip = self.flip_chance(thresholds)
            return flip, (1 - 2 * flip) * abs(self.mass_below(thresholds) - self.mass_below(self.theta_star))
        x = jnp.linspace(-1, 1, _PANELS + 1, dtype=jnp.float32)
        gains = jnp.diff(self.mass_below(x)) * (1 - 2 * self.flip_chance((x[1:] + x[:-1]) / 2))
        running = jnp.pad(jnp.cumsum(gains), (1, 0))
        excess = abs(_interpolated(thresholds, running) - _interpolated(self.theta_star, running))
        return (1 - running[-1]) / 2, excess
