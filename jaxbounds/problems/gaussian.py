"""Hypotheses whose losses are jointly normal."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arguments import is_traced, one_of, precision_of, reals
from ..core.binomial import EPSILON
from ..core.errors import InputError
from ..core.samplers import Sampler
from ..core.types import Floats, Table
from ..statistics.base import Statistic
from ..statistics.linear import LinearStatistic
from ..statistics.ties import TIE_RULES
from .facts import Facts
from .finite import FiniteProblem
from .normals.model import NormalModel
from .normals.sampling import standard_normal
from .normals.spread import Spread
from .normals.support import out_of_reach
from .parameters import LARGEST_LOSS, frozen, number_list, numbers
from .resolution import RANGE_ROUNDING, require_resolvable

MAX_MEANS = 5000


class GaussianLosses(FiniteProblem):
    """One observation's losses are Normal(means, covariance): unbounded, and sub-Gaussian with proxy σⱼ².

    `covariance` is a matrix, which may be singular. One variance, or a list of them, makes the losses
    independent. With two hypotheses, ERM errs with probability Φ(−√n·Δ / the deviation of their difference):

    >>> import jaxbounds as jb
    >>> round(jb.tail(GaussianLosses([0, 0.1], [[1, 0.5], [0.5, 1]]), n=100, t=0).probability, 9)
    0.158655254
    """

    means: Table
    covariance: Table
    ties: str = eqx.field(static=True)

    def __init__(self, means: Any, covariance: Any = 1.0, ties: str = "lowest") -> None:
        self.means, self.ties = number_list("means", means, MAX_MEANS), one_of("ties", ties, TIE_RULES)
        if not is_traced(means):
            if abs(self.means).max() > LARGEST_LOSS:
                raise InputError(f"means must lie within ±{LARGEST_LOSS:g}")
            require_resolvable(np.asarray(self.means)[None], np.ones(1), lambda _, column: f"means[{column}]")
        count, traced = len(self.means), is_traced(covariance)
        given = numbers("covariance", covariance)
        if given.shape not in ((), (count,), (count, count)):
            raise InputError(
                f"covariance must be a {count} × {count} matrix, {count} variances or one, "
                f"got shape {given.shape}"
            )
        xp: Any = jnp if traced else np
        matrix: Table = given if given.ndim == 2 else xp.diag(xp.broadcast_to(given, (count,)))
        self.covariance = matrix if traced else frozen(_checked(matrix, precision_of(covariance)))

    def describe(self) -> str:
        laws = self.model.losses
        return (
            f"Gaussian losses: {len(laws.mean):,} hypotheses, with means from {laws.mean.min():g} to "
            f"{laws.mean.max():g} and variances up to {laws.variance.max():g}, ties: {self.ties}"
        )

    def build_model(self) -> NormalModel:
        means = reals("means", self.means)
        rounding = RANGE_ROUNDING * np.ptp(means) + 2 * EPSILON * abs(means).max()
        return NormalModel(means, Spread(np.asarray(self.covariance, np.float64)), float(rounding))

    def facts(self) -> Facts:
        matrix = np.asarray(self.covariance, np.float64)
        independent = bool(np.count_nonzero(matrix) == np.count_nonzero(np.diag(matrix)))
        return dataclasses.replace(
            super().facts(),
            proxies=np.diag(matrix),
            normal=True,
            independent=independent,
        )

    def rules_out(self, n: int, statistic: Statistic, cut: float) -> bool:
        if not (isinstance(statistic, LinearStatistic) and statistic.at_erm):
            return super().rules_out(n, statistic, cut)
        model, (slope,) = self.model, statistic.slopes
        assert isinstance(model, NormalModel)
        return out_of_reach(model.gaps, model.spread, n, slope, cut - statistic.offset(model.gaps, 0.0))

    def tilted_sampler(self, n: int, statistic: Statistic, cut: float) -> Sampler | None:
        return None if self.rules_out(n, statistic, cut) else super().tilted_sampler(n, statistic, cut)

    def draw_losses(self, key: Array) -> Array:
        covariance = jnp.asarray(self.covariance, jnp.float32)
        scales = jnp.sqrt(jnp.diag(covariance))
        divisors = jnp.where(scales > 0, scales, 1)
        sizes, directions = jnp.linalg.eigh(covariance / divisors / divisors[:, None])
        sizes = jnp.where(sizes > 2.0**-21 * sizes[-1], sizes, 0)  # the rest is float32's rounding of 0
        normals = standard_normal(*jax.random.bits(key, (2, len(scales)), jnp.uint32))
        noise = jnp.dot(directions, jnp.sqrt(sizes) * normals, precision="highest")
        return self.true_risks()[0] + scales * noise

    def true_risks(self) -> tuple[Array, Array]:
        return jnp.asarray(self.means, jnp.float32), jnp.float32(0)


def _checked(matrix: Floats, precision: float) -> Floats:
    """The matrix, once it is seen to be symmetric and positive semi-definite to within its precision."""
    variances = np.diag(matrix)
    odd = (variances != 0) & ((variances < 1 / LARGEST_LOSS) | (variances > LARGEST_LOSS))
    if odd.any():
        raise InputError(
            f"covariance gives hypothesis {odd.argmax()} the variance {variances[odd][0]:g}; "
            f"it must be 0 or lie between {1 / LARGEST_LOSS:g} and {LARGEST_LOSS:g}"
        )
    limits, tolerance = np.sqrt(np.outer(variances, variances)), 64 * precision
    for excess, fault in (
        (abs(matrix - matrix.T) - tolerance * limits, "must be symmetric, but differs from its mirror image"),
        (
            abs(matrix) - (1 + tolerance) * limits,
            "must be positive semi-definite, but has a correlation past ±1",
        ),
    ):
        if excess.max() > 0:
            row, column = divmod(int(excess.argmax()), len(matrix))
            raise InputError(f"covariance {fault} at [{row}][{column}]")
    spread = Spread((matrix + matrix.T) / 2)
    if spread.common is not None and spread.common[0] >= 0:
        return spread.matrix
    rebuilt = spread.factor @ spread.factor.T
    mismatch = abs(rebuilt - spread.matrix) - len(matrix) * tolerance * limits
    if mismatch.max() > 0:
        least = np.linalg.eigvalsh(spread.matrix)[0]
        raise InputError(f"covariance must be positive semi-definite, but has the eigenvalue {least:.3g}")
    # A singular matrix in float32 is indefinite in float64, and its tilts would have no least bound.
    return spread.matrix if precision == EPSILON or spread.factor.shape[1] == len(matrix) else rebuilt
