"""A law with thousands of values, condensed to a few that have the same exponential moments.

The m-point Gauss–Radau rule with a node at the top of the range matches 2m − 2 moments, and its error on
exp(λx) has a known sign: for λ ≥ 0 the condensed law's mean of it is never the smaller. So a Chernoff bound
stays true, and for λ·width up to `STEEPEST` it is the same to rounding. Two points give Bennett's inequality.
"""

import numpy as np

from ..core.laws import FiniteLaws, Laws
from ..core.slabs import slabs
from ..core.types import Floats

STEEPEST = 40.0
_NODES = 16
_LEAST_VALUES = 128
# The top's weight is what the other nodes leave, so it is known only to this much.
_WEIGHT_ERROR = 1e-15
_LIGHTEST = 1e-7


def condensed(laws: Laws) -> FiniteLaws | None:
    """The laws of (X − high)/width on few values; None where that would not pay, or would lose digits."""
    if not isinstance(laws, FiniteLaws) or len(laws.values) < _LEAST_VALUES:
        return None
    if laws.weights.min(where=laws.weights > 0, initial=1) < _LIGHTEST:
        return None
    values, weights = np.broadcast_arrays(laws.values, laws.weights)
    width = np.where(laws.high > laws.low, laws.high - laws.low, 1)
    parts = [
        _recurrence(
            np.clip((values[:, each] - laws.high[each]) / width[each], -1, 0).T.copy(), weights[:, each].T
        )
        for each in slabs(len(width), len(values))
    ]
    jacobi, mass = (np.concatenate(each) for each in zip(*parts, strict=True))
    nodes, vectors = np.linalg.eigh(jacobi)
    nodes = np.clip(nodes, -1, -1e-12)
    shares = mass[:, None] * vectors[:, 0] ** 2 / -nodes
    top = np.maximum(1 - shares.sum(1), 0) + _WEIGHT_ERROR
    return FiniteLaws(np.vstack([nodes.T, np.zeros_like(top)]), np.vstack([shares.T, top]))


def _recurrence(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """By Lanczos's method, the Jacobi matrix of each row's measure −x·weights, and that measure's mass."""
    current = np.sqrt(np.where(values < -1e-12, -values * weights, 0), order="C")
    previous, norm = np.zeros_like(current), np.sqrt(np.vecdot(current, current))
    jacobi, mass = np.zeros((len(values), _NODES, _NODES)), norm**2
    for index in range(_NODES):
        current *= (1 / np.maximum(norm, 1e-100))[:, None]
        following = values * current
        if index:
            jacobi[:, index, index - 1] = norm  # eigh reads the lower triangle
            following -= norm[:, None] * previous
        jacobi[:, index, index] = diagonal = np.vecdot(following, current)
        following -= diagonal[:, None] * current
        previous, current, norm = current, following, np.sqrt(np.vecdot(following, following))
    return jacobi, mass
