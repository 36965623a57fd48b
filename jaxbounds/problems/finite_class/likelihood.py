"""The likelihood ratio of a mixture of tilts, from a dataset's total losses.

With shares in proportion to the Chernoff bounds, whose sum is C, the ratio is C / Σ exp(score), where a
component's score is multipliers · (totals − targets). On the event one score is at least 0.
"""

import functools

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ...core.arrays import lookup, stored, total
from ...core.shapes import bucket, coarse_bucket, few_shapes, power_of_two
from ...core.types import Table
from ...statistics.sums import Sums, SumsSampler
from .tilting import Component

# Scores are float32 sums of terms that are centred in integers first.
RELATIVE_ROUNDING = 2e-5
_FEATURE_NS, _COMPONENT_NS = 0.4, 1.0
_MOST_UNROLLED = 24


class Likelihood(eqx.Module):
    hypotheses: Table  # (features, components): the anchor, then the rivals
    multipliers: Table
    targets: Table  # whole units
    constants: Table

    @staticmethod
    def of(components: list[Component], source: SumsSampler) -> "Likelihood":
        features = max(len(component.targets) for component in components)
        shape = power_of_two(features), bucket(len(components))
        if few_shapes.get():
            shape = coarse_bucket(features, 4), coarse_bucket(max(len(components), min(source.rows, 128)), 32)
        hypotheses, multipliers, targets = np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape)
        for index, (_, (anchor, rivals, by), goals) in enumerate(components):
            shift = np.concatenate([[source.mean[anchor]], source.origin[anchor] - source.origin[rivals]])
            hypotheses[: len(by), index] = [anchor, *rivals]
            multipliers[: len(by), index] = by * source.unit
            targets[: len(by), index] = np.where(by == 0, 0, goals / source.unit + shift)
        constants = (multipliers * (np.round(targets) - targets)).sum(0)
        constants[len(components) :] = -np.inf
        whole = np.round(targets).astype(np.int64).astype(np.int32)
        return Likelihood(hypotheses, multipliers.astype(np.float32), whole, constants.astype(np.float32))

    @property
    def attempt_ns(self) -> float:
        return float(self.hypotheses.size * _FEATURE_NS + len(self.constants) * _COMPONENT_NS)

    def weight(self, sums: Sums) -> Array:
        """The ratio over C. It is cut at 1, which matters only on events that were found negligible."""

        def feature(totals: Array, index: int) -> Array:
            own = lookup(totals, self.hypotheses[index])
            return own - lookup(totals, self.hypotheses[0]) if index else own

        scores = self.constants[:, None]
        for index in range(len(self.hypotheses)):
            excess = (feature(sums.whole, index) - self.targets[index][:, None]).astype(jnp.float32)
            if sums.part is not None:
                excess += feature(sums.part, index)
            scores += self.multipliers[index][:, None] * excess
        terms = stored(lambda: jnp.exp(scores))
        # The CPU backend reduces floats several times slower than it adds a few rows.
        summed = functools.reduce(lax.add, terms) if len(terms) <= _MOST_UNROLLED else total(terms)
        return 1 / jnp.maximum(summed, 1)
