"""A finite set of thresholds, as a walk over the cells between them."""

import numpy as np

from ...core.binomial import EPSILON
from ...core.lattices import merge_close
from ..finite_class.walk import WalkModel
from .sides import QUADRATURE_ERROR, Line


def grid_model(line: Line, precision: float) -> WalkModel:
    """The thresholds are the line's knots, and are known to this relative precision."""
    assert line.knots is not None
    ends, positions = np.unique(line.knots, return_inverse=True)
    offsets = np.maximum.accumulate(line.offsets(np.concatenate([[-1], ends, [1]])))
    kept, flipped = [], []
    for sign, side in zip((-1, 1), line.sides, strict=True):
        distances = np.maximum(sign * offsets, 0)
        masses = abs(np.diff(distances))
        if line.marginal is None:  # equal cells then share one table
            masses = merge_close(masses, 2 * EPSILON)
            masses *= side.mass / (masses.sum() or 1)
        flipped.append(abs(np.diff(side.flipped(distances))) if line.p is None else (1 - line.p) * masses)
        kept.append(np.maximum(masses - flipped[-1], 0) if line.p is None else line.p * masses)
    up, down = kept[1] + flipped[0], kept[0] + flipped[1]
    up[0], down[0] = up[0] + down[-1], down[0] + up[-1]
    plain = line.p is not None and line.marginal is None
    rounding = (32 * EPSILON if plain else QUADRATURE_ERROR) + 2 * precision
    return WalkModel(up[:-1], down[:-1], positions, rounding)
