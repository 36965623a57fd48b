"""Estimating a mean on a grid, under squared loss."""

import dataclasses
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.spatial.distance import cdist

from ..core.arguments import is_traced, one_of, reals
from ..core.binomial import EPSILON
from ..core.errors import InputError
from ..core.types import Floats, Table
from ..statistics.ties import TIE_RULES
from .facts import Convexity, Facts
from .finite import FiniteProblem
from .finite_class.matrix import MatrixModel
from .parameters import LARGEST_LOSS, checked_weights, draw_outcome, frozen, numbers
from .reading.sheet import require_size
from .resolution import require_resolvable
from .table import table_model


class SquaredLoss(FiniteProblem):
    """ℓ(θ, Z) = ‖θ − Z‖², where Z is one of `outcomes`, drawn by `weights`, and θ one of `hypotheses`.

    Outcomes and hypotheses are numbers, or rows of coordinates. R(θ) = ‖θ − EZ‖² + R*, with R* = E‖Z − EZ‖²,
    so the approximation error is the squared distance from EZ to the nearest hypothesis.

    >>> coin = SquaredLoss(outcomes=[0, 1], weights=[0.7, 0.3], hypotheses=[0, 0.25, 0.5, 0.75, 1])
    >>> round(coin.facts().approximation, 12)
    0.0025
    """

    outcomes: Table
    weights: Table
    hypotheses: Table
    ties: str = eqx.field(static=True)

    def __init__(
        self, outcomes: Any, weights: Any = None, hypotheses: Any = None, ties: str = "lowest"
    ) -> None:
        self.outcomes, self.hypotheses = _points("outcomes", outcomes), _points("hypotheses", hypotheses)
        if self.outcomes.shape[1] != self.hypotheses.shape[1]:
            raise InputError(
                f"outcomes have {self.outcomes.shape[1]} coordinates, "
                f"but hypotheses have {self.hypotheses.shape[1]}"
            )
        require_size(len(self.outcomes), len(self.hypotheses), "the table of outcomes × hypotheses")
        self.weights = checked_weights(weights, len(self.outcomes))
        self.ties = one_of("ties", ties, TIE_RULES)

    def describe(self) -> str:
        approximation = self.approximation()
        return (
            f"Squared loss: {len(self.outcomes):,} outcomes and {len(self.hypotheses):,} hypotheses "
            f"in dimension {self.outcomes.shape[1]}, ties: {self.ties}\n"
        ) + (
            f"Misspecified: the mean is no hypothesis, and the approximation error is {approximation:.6g}"
            if approximation
            else "Well specified: the mean is one of the hypotheses"
        )

    def _on_host(self) -> tuple[Floats, Floats, Floats, float]:
        """The possible outcomes, their weights, the hypotheses, and the rounding in a distance."""
        weights, hypotheses = np.asarray(self.weights, np.float64), reals("hypotheses", self.hypotheses)
        outcomes = reals("outcomes", self.outcomes)[weights > 0]
        size = max(np.linalg.norm(points, axis=1).max() for points in (outcomes, hypotheses))
        return outcomes, weights[weights > 0] / weights.sum(), hypotheses, float(2 * EPSILON * size)

    def build_model(self) -> MatrixModel:
        outcomes, weights, hypotheses, rounding = self._on_host()
        losses = cdist(outcomes, hypotheses, "sqeuclidean")
        possible = np.flatnonzero(self.weights)
        require_resolvable(
            losses,
            weights,
            lambda row, column: f"the loss of hypotheses[{column}] on outcomes[{possible[row]}]",
        )
        return table_model(losses, weights, EPSILON + rounding / (np.sqrt(losses.max()) or np.inf))

    def approximation(self) -> float:
        outcomes, weights, hypotheses, rounding = self._on_host()
        mean = (weights * (outcomes - outcomes[0]).T).sum(1)
        nearest = float(((hypotheses - outcomes[0] - mean) ** 2).sum(1).min())
        return nearest if nearest > (8 * rounding) ** 2 else 0.0

    def facts(self) -> Facts:
        largest = float(self.model.losses.high.max())
        convexity = Convexity(2.0, 2 * largest**0.5, largest, well_specified=self.approximation() == 0)
        return dataclasses.replace(super().facts(), convexity=convexity)

    def _centred(self) -> tuple[Array, Array]:
        """Outcomes and hypotheses, moved near 0 before float32 rounds them."""
        origin = self.outcomes[0]
        if is_traced((self.outcomes, self.hypotheses)):
            origin = jnp.asarray(origin, jnp.float32)
            return jnp.float32(self.outcomes) - origin, jnp.float32(self.hypotheses) - origin
        return jnp.float32(self.outcomes - origin), jnp.float32(self.hypotheses - origin)

    def draw_losses(self, key: Array) -> Array:
        outcomes, hypotheses = self._centred()
        return ((hypotheses - outcomes[draw_outcome(key, self.weights)]) ** 2).sum(1)

    def true_risks(self) -> tuple[Array, Array]:
        (outcomes, hypotheses), weights = self._centred(), jnp.asarray(self.weights, jnp.float32)
        mean = (weights[:, None] * outcomes).sum(0)
        excess = ((hypotheses - mean) ** 2).sum(1)
        return excess + (weights[:, None] * (outcomes - mean) ** 2).sum(), excess.min()


def _points(name: str, points: Any) -> Table:
    array = numbers(name, points)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must be a list of numbers or of points, got shape {array.shape}")
    if not is_traced(array) and abs(array).max() > LARGEST_LOSS**0.5:
        raise InputError(f"{name} must lie within ±{LARGEST_LOSS**0.5:g}")
    return frozen(array.reshape(len(array), -1))
