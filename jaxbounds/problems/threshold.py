"""Thresholds on [−1, 1] with noisy labels."""

import dataclasses
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arguments import is_traced, one_of, precision_of, real, reals, whole
from ..core.binomial import EPSILON
from ..core.caching import remembered
from ..core.errors import InputError, Unavailable
from ..core.lattices import merge_close
from ..core.samplers import Sampler
from ..core.types import Table
from ..statistics.base import Statistic
from ..statistics.ties import TIE_RULES
from .continuum.literal import sorting_sampler
from .continuum.offers import Continuum, built_in
from .exact_law import ExactLaw
from .facts import Facts
from .finite import FiniteProblem
from .finite_class.walk import WalkModel
from .line.grid import grid_model
from .line.marginals import Marginal
from .line.noise import NoiseForm, describe_noise, margins
from .line.sides import Line
from .line.traced import TracedLine

MAX_THRESHOLDS = 10**6 + 1


class NoisyThreshold(FiniteProblem):
    """X lies in [−1, 1]. The label is +1 where X ≥ θ*, and is flipped with probability 1 − p.

    Hypothesis θ predicts +1 where x ≥ θ, with 0-1 loss; its excess risk is the integral of 2p − 1 over the
    mass of X between θ and θ*. `thresholds` is an array, a count for an even grid with both ends, or None
    for the whole interval. `p` is a number, a function of x, `Massart` or `Tsybakov`. X is uniform unless
    `marginal` gives a continuous `scipy.stats` distribution or a distribution function.

    >>> NoisyThreshold(p=0.8, theta_star=0.0, thresholds=101).facts().hypotheses
    101
    >>> import jaxbounds as jb
    >>> round(jb.tail(NoisyThreshold(p=0.8, thresholds=None), n=200, t=0.01).probability, 8)
    0.22373992
    """

    p: Table  # None where it depends on x
    theta_star: Table
    thresholds: Table  # None on the continuum
    ties: str = eqx.field(static=True)
    noise: Any = eqx.field(static=True)
    marginal: Marginal | None = eqx.field(static=True)
    precision: float = eqx.field(static=True, repr=False)

    def __init__(
        self,
        p: Any = 0.8,
        theta_star: Any = 0.0,
        thresholds: Any = 101,
        ties: str = "lowest",
        marginal: Any = None,
    ) -> None:
        if callable(p) or isinstance(p, NoiseForm):
            margins(p, np.linspace(-1, 1, 257), 0.0)  # raises if its values are not chances to keep a label
            self.p, self.noise = None, p
        else:
            self.p, self.noise = p if is_traced(p) else _checked_p(p), None
        self.theta_star = theta_star if is_traced(theta_star) else _checked_star(theta_star)
        given = thresholds is None or is_traced(thresholds)
        self.thresholds = thresholds if given else _grid(thresholds)
        self.ties = one_of("ties", ties, TIE_RULES)
        self.marginal = None if marginal is None else Marginal.of(marginal)
        self.precision = EPSILON if given or np.ndim(thresholds) == 0 else precision_of(thresholds)

    def describe(self) -> str:
        parts = [
            f"p = {float(self.p):g}" if self.noise is None else f"p = {describe_noise(self.noise)}",
            f"θ* = {float(self.theta_star):g}",
            *([] if self.marginal is None else [f"marginal: {self.marginal.name}"]),
            "every threshold in [−1, 1]"
            if self.thresholds is None
            else f"{len(self.thresholds):,} thresholds",
            f"ties: {self.ties}",
        ]
        text = f"Noisy threshold: {', '.join(parts)}"
        if self.approximation():
            text += f"\nθ* is not among the thresholds: the approximation error is {self.approximation():.6g}"
        return text

    @remembered
    def _line(self) -> Line:
        """The law of a point. Its knots are the thresholds; points that differ by rounding are made equal."""
        noise = _checked_p(self.p) if self.noise is None else self.noise
        theta_star = _checked_star(self.theta_star)
        if self.thresholds is None:
            return Line(noise, theta_star, self.marginal)
        points = np.append(reals("thresholds", self.thresholds), [theta_star, -1.0, 1.0])
        merged = merge_close(points, 2 * self.precision)
        merged[merged == merged[-1]] = 1.0
        return Line(noise, float(merged[-3]), self.marginal, merged[:-3])

    def traced_line(self) -> TracedLine:
        return TracedLine(self.p, self.noise, jnp.asarray(self.theta_star, jnp.float32), self.marginal)

    def build_model(self) -> WalkModel:
        if self.thresholds is None:
            raise Unavailable("the continuum of thresholds is not a finite class")
        return grid_model(self._line(), self.precision)

    def approximation(self) -> float:
        line = self._line()
        return 0.0 if line.knots is None else float(line.excess(line.offsets(line.knots)).min())

    def draw_losses(self, key: Array) -> Array:
        x, positive = self.traced_line().draw(key)
        return ((x >= jnp.asarray(self.thresholds, jnp.float32)) != positive).astype(jnp.float32)

    def true_risks(self) -> tuple[Array, Array]:
        least, excess = self.traced_line().risks(jnp.asarray(self.thresholds, jnp.float32))
        return least + excess, excess.min()

    def facts(self) -> Facts:
        line = self._line()
        declared = line.facts(star_in_class=line.knots is None or bool((line.knots == line.theta_star).any()))
        return dataclasses.replace(self._offers().facts(), loss_range=(0.0, 1.0), thresholds=declared)

    def _offers(self) -> Any:
        """A grid makes the offers of any finite class; the continuum makes its own."""
        return Continuum(self._line(), self.ties) if self.thresholds is None else super()

    def literal_sampler(self, n: int, statistic: Statistic) -> Sampler:
        if self.thresholds is None:
            return sorting_sampler(self, n, built_in(statistic))
        return super().literal_sampler(n, statistic)

    @remembered
    def sampler(self, n: int, statistic: Statistic, tolerance: float) -> Sampler:
        return self._offers().sampler(n, statistic, tolerance)

    @remembered
    def tilted_sampler(self, n: int, statistic: Statistic, cut: float) -> Sampler | None:
        return self._offers().tilted_sampler(n, statistic, cut)

    @remembered
    def exact_law(self, n: int, statistic: Statistic) -> ExactLaw:
        return self._offers().exact_law(n, statistic)

    def span(self, n: int, statistic: Statistic) -> tuple[float, float]:
        return self._offers().span(n, statistic)

    def log_ceiling(self, n: int, statistic: Statistic, cut: float) -> float:
        return self._offers().log_ceiling(n, statistic, cut)

    def rules_out(self, n: int, statistic: Statistic, cut: float) -> bool:
        return self.thresholds is not None and super().rules_out(n, statistic, cut)


def _checked_p(p: Any) -> float:
    p = real("p", p)
    if not 0.5 < p <= 1:
        raise InputError(f"p must be above 0.5 and at most 1, got {p:g}")
    return p


def _checked_star(theta_star: Any) -> float:
    return float(_on_line("theta_star", real("theta_star", theta_star)))


def _on_line(name: str, points: Any) -> Any:
    if np.any(np.abs(points) > 1 + 4 * EPSILON):
        raise InputError(f"{name} must lie in [-1, 1], got {np.ravel(points)[np.abs(points).argmax()]:g}")
    return np.clip(points, -1, 1)


def _grid(thresholds: Any) -> Table:
    points = reals("thresholds", thresholds)
    if points.ndim == 0:
        count = whole("thresholds", points, 2, MAX_THRESHOLDS)
        points = (2 * np.arange(count) - (count - 1)) / (count - 1)
    if points.ndim != 1 or not 1 <= len(points) <= MAX_THRESHOLDS:
        raise InputError(f"thresholds must be a count or a list of 1 to {MAX_THRESHOLDS:,} numbers")
    points = _on_line("thresholds", points)
    points.setflags(write=False)
    return points
