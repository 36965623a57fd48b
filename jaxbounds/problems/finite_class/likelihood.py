"""The likelihood ratio of a mixture of tilts, from a dataset's total losses.

With shares in proportion to the Chernoff bounds, whose sum is C, the ratio is C / Σ exp(score), where a
component's score is multipliers · (totals − targets). On the event one score is at least 0.
"""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.arrays import lookup, stored, total
from ...core.shapes import coarse_bucket, power_of_two
from ...core.types import Table
from ...statistics.sums import Sums, SumsSampler
from .tilting import MOST_RIVALS, Component

# Scores are float32 sums of terms that are centred in integers first.
RELATIVE_ROUNDING = 2e-5
_FEATURE_NS, _COMPONENT_NS = 0.4, 1.0
_TILE_FEATURES, _TILE_SCORES = 4, 2**14
_LEAST_COMPONENTS = 512


class Likelihood(eqx.Module):
    """Its tables are read tile by tile and only as far as they are filled, so that one shape serves many."""

    hypotheses: Table  # (features, components): the anchor, then the rivals
    multipliers: Table
    targets: Table  # whole units
    constants: Table
    tiles: Table  # how many are filled along each axis
    tile: tuple[int, int] = eqx.field(static=True)

    @staticmethod
    def of(components: list[Component], source: SumsSampler, has_rivals: bool) -> "Likelihood":
        shape = MOST_RIVALS + 1 if has_rivals else 1, coarse_bucket(len(components), _LEAST_COMPONENTS)
        hypotheses, multipliers, targets = np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape)
        for index, (_, (anchor, rivals, by), goals) in enumerate(components):
            shift = np.concatenate([[source.mean[anchor]], source.origin[anchor] - source.origin[rivals]])
            hypotheses[: len(by), index] = [anchor, *rivals]
            multipliers[: len(by), index] = by * source.unit
            targets[: len(by), index] = np.where(by == 0, 0, goals / source.unit + shift)
        constants = (multipliers * (np.round(targets) - targets)).sum(0)
        constants[len(components) :] = -np.inf
        tile = (
            min(_TILE_FEATURES, shape[0]),
            min(power_of_two(_TILE_SCORES // source.lanes), _LEAST_COMPONENTS),
        )
        filled = np.array([max(len(component.targets) for component in components), len(components)])
        return Likelihood(
            hypotheses,
            multipliers.astype(np.float32),
            np.round(targets).astype(np.int64).astype(np.int32),
            constants.astype(np.float32),
            (-(-filled // tile)).astype(np.int32),
            tile,
        )

    @property
    def attempt_ns(self) -> float:
        features, components = self.tiles * self.tile
        return float(components * (features * _FEATURE_NS + _COMPONENT_NS))

    def _scores(self, sums: Sums, first: Array) -> Array:
        """Of one tile's components, from this one on."""
        hypotheses, multipliers, targets, constants = (
            lax.dynamic_slice_in_dim(table, first, self.tile[1], -1)
            for table in (self.hypotheses, self.multipliers, self.targets, self.constants)
        )

        def term(index: Array) -> Array:
            def feature(totals: Array) -> Array:
                own = lookup(totals, hypotheses[index])
                return own - jnp.where(index > 0, lookup(totals, hypotheses[0]), 0)

            excess = (feature(sums.whole) - targets[index][:, None]).astype(jnp.float32)
            return multipliers[index][:, None] * (
                excess if sums.part is None else excess + feature(sums.part)
            )

        def add_tile(number: Array, scores: Array) -> Array:
            return stored(
                lambda: sum((term(number * self.tile[0] + each) for each in range(self.tile[0])), scores)
            )

        start = jnp.zeros_like(sums.whole[0], jnp.float32) + constants[:, None]
        return lax.fori_loop(np.int32(0), self.tiles[0], add_tile, start)

    def weight(self, sums: Sums) -> Array:
        """The ratio over C. It is cut at 1, which matters only on events that were found negligible."""

        def add_tile(number: Array, summed: Array) -> Array:
            return summed + total(jnp.exp(self._scores(sums, number * self.tile[1])))

        summed = lax.fori_loop(
            np.int32(0), self.tiles[1], add_tile, jnp.zeros_like(sums.whole[0], jnp.float32)
        )
        return 1 / jnp.maximum(summed, 1)
