"""Arithmetic that formulas share: sums in log space, flat memory, and tuning a free parameter."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.types import Floats

_SLAB = 2**18
_GRID = np.linspace(0, 1, 9)


def log_sum(logs: Floats) -> Floats:
    """ln Σ exp over the last axis. Tuning calls this thousands of times, and SciPy's costs 20 times more."""
    top = logs.max(-1, keepdims=True)
    top[~np.isfinite(top)] = 0
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).sum(-1)) + top[..., 0]


def in_slabs(function: Callable[[Floats], Floats], points: Floats, cells: int) -> Floats:
    """Apply a function that needs `cells` numbers for each point to a few points at a time."""
    rows = max(_SLAB // cells, 1)
    parts = [function(points[start : start + rows]) for start in range(0, len(points), rows)]
    return np.concatenate(parts) if parts else np.empty(0)


def tuned(objective: Callable[[Floats], Floats], low: Any, high: Any, rounds: int = 8) -> Floats:
    """Where in each [low, high] the objective is least, by grids that close in on their best point.

    The objective gets one more axis than the limits have. If it has several dips one may be missed, which
    costs a bound some tightness and never its truth.
    """
    low, high = (each[..., None] for each in np.broadcast_arrays(low, high))
    for _ in range(rounds):
        grid = low + (high - low) * _GRID
        best = objective(grid).argmin(-1)[..., None]
        low, high = (
            np.take_along_axis(grid, np.clip(best + step, 0, len(_GRID) - 1), -1) for step in (-1, 1)
        )
    return np.take_along_axis(grid, best, -1)[..., 0]


def phi(u: Floats) -> Floats:
    """(1 + u)·ln(1 + u) − u for u ≥ −1, by its series where the two terms cancel."""
    small = np.clip(u, -0.01, 0.01)
    series = small**2 * np.polyval([(-1) ** k / (k * (k - 1)) for k in range(8, 1, -1)], small)
    return np.where(abs(u) < 0.01, series, (1 + u) * np.log1p(np.maximum(u, 2.0**-53 - 1)) - u)


def bennett_rate(variance: Floats, reach: Floats, t: Floats) -> Floats:
    """(v/c²)·φ(ct/v) for t > 0, and inf for a variable that never passes its mean."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        u = np.minimum(reach * t / variance, 1e300)
        return np.where((variance > 0) & (reach > 0), t / reach * (phi(u) / np.maximum(u, 1e-300)), np.inf)
