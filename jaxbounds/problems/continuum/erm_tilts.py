"""Tilts for statistics of θ̂.

If θ̂ lies in a cell, it beats every node between there and θ*. Those constraints add up to a sum of
multiplier × (flipped − kept) over the cells on the way, for any multipliers that grow outwards. The best make
the labels fair, pooled where the margin falls. For the gap, θ̂'s lower bracket must also be small.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy.optimize import isotonic_regression

from ...core.shapes import bucket, padded
from ...core.types import Floats, Ints, Table
from ...statistics.linear import LinearStatistic
from .cells import Cells
from .screening import half_log_odds
from .tilts import Ratio, Tilts, bracket, coin_chernoff

# Any multiplier gives a valid bound, and the best of these is within 0.02% of the least exponent.
_PULLS = np.append(0, np.geomspace(1e-5, 40, 600))


class MatrixRatio(Ratio):
    exponents: Table  # (routes, up cells then down cells)
    usual: Table  # counts, taken off in integers so that the float32 product stays small
    constants: Table

    def scores(self, losses: Array, ups: Array, downs: Array) -> Array:
        counts = (jnp.concatenate([ups, downs]) - self.usual[:, None]).astype(jnp.float32)
        return jnp.matmul(self.exponents, counts, precision=lax.Precision.HIGHEST) + self.constants[:, None]

    @property
    def attempt_ns(self) -> float:
        return 0.05 * self.exponents.size + len(self.usual)


@dataclass(frozen=True)
class ErmTilts(Tilts):
    """On each route, the total of its exponents over the points reaches its target."""

    all_exponents: Floats
    targets: Floats

    @staticmethod
    def of(cells: Cells, n: int, statistic: LinearStatistic, cut: float) -> "ErmTilts":
        if statistic.slopes == (1,):
            return _many_flips(cells, n, cut)
        count, furthest = len(cells.up), np.maximum(cells.excesses[:-1], cells.excesses[1:])
        log_bounds, exponents, targets = np.full(count, -np.inf), np.zeros((count, 2, count)), np.zeros(count)
        most_losses = np.ceil(n * (cells.line.least_risk + furthest - cut)) - 1
        possible = furthest > cut if statistic.only_choice else most_losses >= 0
        pulls = _PULLS[:1] if statistic.only_choice else _PULLS
        for cell in np.flatnonzero(possible & cells.open).tolist():
            log_bounds[cell], pull, exponents[cell] = _winning(cells, n, cell, pulls, most_losses[cell])
            targets[cell] = -pull * most_losses[cell]
        return ErmTilts(cells, log_bounds, exponents, targets)

    def exponents(self) -> Floats:
        return self.all_exponents[self.kept]

    def ratio(self, n: int, rows: int) -> MatrixRatio:
        exponents, usual = self.exponents(), np.round(n * np.tensordot(self.shares, self.weights(), 1))
        constants, routes = np.tensordot(exponents, usual) - self.targets[self.kept], bucket(len(self.kept))
        return MatrixRatio(
            padded(padded(exponents, rows, 0, axis=2), routes, 0).reshape(routes, -1).astype(np.float32),
            padded(usual, rows, 0, axis=1).ravel().astype(np.int32),
            padded(constants, routes, -np.inf).astype(np.float32),
        )


def _many_flips(cells: Cells, n: int, cut: float) -> ErmTilts:
    """The reverse gap is at most θ*'s own deviation, so one route serves."""
    right = np.arange(len(cells.up)) >= cells.star
    least = np.array([cells.line.least_risk])
    target = np.floor(n * (least + cut)) + 1
    log_bound, multiplier = coin_chernoff(n, least, target)
    return ErmTilts(cells, log_bound, multiplier * np.array([[~right, right]]), multiplier * target)


def _winning(
    cells: Cells, n: int, cell: int, pulls: Floats, most_losses: float
) -> tuple[float, float, Floats]:
    """One cell's route: its log bound, the multiplier that pulls its loss down, and its exponents."""
    masses, right = np.array([cells.up, cells.down]), cell >= cells.star
    between: Ints = np.arange(cells.star, cell) if right else np.arange(cells.star - 1, cell, -1)
    kept_kind, flipped_kind = (0, 1) if right else (1, 0)
    kept, flipped = masses[kept_kind, between], masses[flipped_kind, between]
    noise = isotonic_regression(flipped / (kept + flipped), weights=kept + flipped, increasing=False).x
    fair = half_log_odds(1 - noise, noise)

    # A pull does part of the work of winning: only the cells whose `fair` is above half of it need more.
    lower, first = bracket(cell, masses.shape[1], upper=False), np.searchsorted(fair, pulls / 2)

    def pushed(by_cell: Floats) -> Floats:
        """For each pull, the sum over those cells."""
        return np.append(np.cumsum(by_cell[::-1])[::-1], 0)[first]

    plain, made_fair = pushed(kept + flipped), pushed(kept * np.exp(-fair) + flipped * np.exp(fair))
    losing = (lower * masses).sum() - pushed(kept)
    outermost = np.maximum(fair.max(initial=0) - pulls / 2, 0)
    change = losing * np.expm1(-pulls) + made_fair * np.exp(-pulls / 2) - plain
    change += masses[flipped_kind, cell] * np.expm1(outermost)
    log_bounds = n * np.log1p(np.maximum(change, -1 + 1e-15)) + pulls * most_losses
    best = int(log_bounds.argmin())

    exponents, push = -pulls[best] * lower, np.maximum(fair - pulls[best] / 2, 0)
    exponents[kept_kind, between] -= push
    exponents[flipped_kind, between] += push
    exponents[flipped_kind, cell] += outermost[best]
    # The weights rest on this bound, so it is worked out again from the exponents that are used.
    change = (masses * np.expm1(exponents)).sum()
    log_mass = np.log1p(change) if change > -0.5 else np.log((masses * np.exp(exponents)).sum())
    return float(n * log_mass + pulls[best] * most_losses), float(pulls[best]), exponents
