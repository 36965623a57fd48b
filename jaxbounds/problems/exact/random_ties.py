"""Random ties. The chance of winning a draw against k others is 1/(k + 1) = ∫ yᵏ dy over [0, 1].

Given y, each rival loses a tie with probability y, independently of the others, which a recursion can follow.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import i0e, roots_jacobi, roots_legendre

from ...core.binomial import EPSILON
from ...core.types import Floats, Ints


class DrawRule(NamedTuple):
    """For every k, `weights` sum yᵏ to at most its integral and `over` to at least that, but for `error`."""

    points: Floats
    weights: Floats
    over: Floats
    error: float  # relative

    def shares(self, copies: Ints) -> Floats:
        """Both sets of weights, for a win by any of some identical hypotheses: (2, len(copies), points)."""
        copies = copies[:, None]
        return np.stack([self.weights, self.over])[:, None] * copies * self.points ** (copies - 1)


NO_DRAW = DrawRule(np.ones(1), np.ones(1), np.ones(1), 0.0)


def draw_count(hypotheses: int, order: float = np.inf) -> int:
    """The number of points in `draw_rule`."""
    return int(min((hypotheses + 1) // 2, 2.7 * np.sqrt(hypotheses) + 2, 2 * order))


def draw_rule(hypotheses: int, order: float = np.inf) -> DrawRule:
    """Gauss's rule, with enough points for a tie among all the hypotheses.

    If it takes fewer points, Gauss's and Radau's rules of this order, which bracket every power.
    """
    count = draw_count(hypotheses, order)
    bracketed = count == 2 * order
    points, weights = (part / 2 for part in roots_legendre(count // 2 if bracketed else count))
    points = points + 0.5
    if not bracketed:
        error = abs(hypotheses * weights @ points ** (hypotheses - 1) - 1)
        return DrawRule(points, weights, weights, error + 8 * EPSILON * hypotheses)
    inner, over = roots_jacobi(count // 2 - 1, 1, 0)
    over, none = np.append(over / (2 * (1 - inner)), order**-2.0), np.zeros(count // 2)
    points = np.concatenate([points, (inner + 1) / 2, [1]])
    return DrawRule(points, np.append(weights, none), np.append(none, over), 64 * EPSILON * count)


def draw_order(variance: float, nats: float) -> float:
    """About the order that leaves an error of exp(−nats), for a driftless walk with this variance a cell.

    The number of ties is close to geometric, with a ratio that Spitzer's formula gives.
    """
    cells = np.arange(1.0, 1000.0)
    ratio = max(-np.expm1(-(i0e(cells * variance) / cells).sum()), 1e-3)
    return float(np.ceil(nats / (2 * np.arccosh(2 / ratio - 1))) + 1)
