"""How far from θ* ERM can land.

Outwards from θ*, n·Δn is a walk that steps up with probability p. For μ ≤ ln(p/q), exp(−μ·walk) is a
supermartingale, so the walk returns to 0 beyond a distance with probability at most its mean there.
"""

import numpy as np

from ...core.types import Floats
from ..line.sides import Side


def half_log_odds(kept: Floats, flipped: Floats) -> Floats:
    """The multiplier that makes labels fair; a large one stands in where none is flipped."""
    return np.maximum(np.log(np.maximum(kept, 1e-300) / np.maximum(flipped, 1e-30 * kept + 1e-300)) / 2, 0)


def log_beyond(side: Side, n: int, distances: Floats) -> Floats:
    """An upper bound on ln P(a minimiser lies further than each distance on this side)."""
    flips, masses = np.diff(side.flips), np.diff(side.distances)
    # Panels too light for their differences to hold digits set no limit.
    limits = np.where(masses > 1e-14, 2 * half_log_odds(masses - flips, flips), np.inf)
    least_beyond = np.append(np.minimum.accumulate(limits[::-1])[::-1], np.inf)
    panel = np.searchsorted(side.distances, distances, side="right") - 1
    flipped = side.flipped(distances)
    mu = np.minimum(half_log_odds(distances - flipped, flipped), least_beyond[np.maximum(panel, 0)])
    change = (distances - flipped) * np.expm1(-mu) + flipped * np.expm1(mu)
    return np.where(distances < side.mass, n * np.log1p(np.clip(change, -1 + 1e-16, 0)), -np.inf)


def reach(side: Side, n: int, log_tolerance: float) -> tuple[float, float]:
    """A distance that ERM passes with probability at most the tolerance, and the log of that bound."""
    distances = side.mass * np.geomspace(1e-11, 1, 1000)
    logs = log_beyond(side, n, distances)
    first = int(np.argmax(logs <= log_tolerance))
    return float(distances[first]), float(logs[first])
