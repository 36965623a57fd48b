"""Mixtures of tilts for the continuum: one for each cell in which the event can happen.

Throughout a cell, a threshold's loss lies between two brackets that count none or all of the cell's points.
The event in that cell therefore implies that a sum over the cells' counts reaches a target. Tilting by that
sum gives a Chernoff bound; with shares in proportion to these, the likelihood ratio on the event is at most
their total.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import logsumexp

from ...core.arrays import total
from ...core.types import Bools, Floats, Ints
from ..finite_class.mixtures import negligible
from .cells import Cells

LOG_SHARE_DROPPED = np.log(1e-9)
LOG_USELESS_CEILING = np.log(30.0)  # past this, plain draws with weight 1 do better


class Ratio(eqx.Module):
    """The likelihood ratio over its ceiling, which is 1 / Σ exp(score)."""

    @abstractmethod
    def scores(self, losses: Array, ups: Array, downs: Array) -> Array: ...

    @property
    @abstractmethod
    def attempt_ns(self) -> float: ...

    def weight(self, losses: Array, ups: Array, downs: Array) -> Array:
        return 1 / jnp.maximum(total(jnp.exp(self.scores(losses, ups, downs))), 1)


@dataclass(frozen=True)
class Tilts(ABC):
    cells: Cells
    log_bounds: Floats  # of every route; −inf where there is none

    @cached_property
    def _screened(self) -> tuple[Ints, float]:
        dropped, log_dropped = negligible(self.log_bounds, self.log_total + LOG_SHARE_DROPPED)
        return np.flatnonzero(~dropped), log_dropped

    @property
    def log_total(self) -> float:
        return float(logsumexp(self.log_bounds))

    @property
    def kept(self) -> Ints:
        return self._screened[0]

    @property
    def log_dropped(self) -> float:
        return self._screened[1]

    @property
    def log_ceiling(self) -> float:
        return float(logsumexp(self.log_bounds[self.kept]))

    @property
    def shares(self) -> Floats:
        return np.exp(self.log_bounds[self.kept] - self.log_ceiling)

    @abstractmethod
    def exponents(self) -> Floats:
        """What one point adds to a score, by (kept route, up or down, cell)."""

    @abstractmethod
    def ratio(self, n: int, rows: int) -> Ratio: ...

    def weights(self) -> Floats:
        raised = np.array([self.cells.up, self.cells.down]) * np.exp(self.exponents())
        return raised / raised.sum((1, 2), keepdims=True)


def bracket(cell: Ints | int, count: int, upper: Bools | bool) -> Floats:
    """The least or the greatest loss of a cell's thresholds, by (…, up or down, cell of the point)."""
    before = np.asarray(cell)[..., None] - np.arange(count)
    own = (before == 0) & np.asarray(upper, bool)[..., None]
    return np.stack([(before > 0) | own, (before < 0) | own], axis=-2).astype(np.float64)


def coin_chernoff(n: int, chances: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Chernoff's bound on ln P(Bin(n, chance) ≥ target), and its multiplier, which is kept finite."""
    chances = np.clip(chances, 1e-300, 1)
    level = np.clip(targets / n, chances, np.maximum(1 - 0.01 / n, chances))
    gain = np.divide(level - chances, 1 - level, out=np.zeros_like(level), where=level > chances)
    multipliers = np.log1p(gain / chances)
    return np.where(targets > n, -np.inf, n * np.log1p(gain) - multipliers * targets), multipliers
