"""How far from θ* ERM can land.

Outwards from θ*, n·Δn is a walk that steps up with probability p. For μ ≤ ln(p/q), exp(−μ·walk) is a
supermartingale, so the walk returns to 0 beyond a distance with probability at most its mean there.
"""

import numpy as np

from ...core import poisson
from ...core.types import Floats, Ints
from ..line.sides import Side

# For the left side and the right: whether a tie rule takes the walk's first lowest point, and not its last.
FIRST_LOWEST = {
    "lowest": (False, True),
    "highest": (True, False),
    "worst": (False, False),
    "best": (True, True),
}


def walk_decay(p: float) -> float:
    """2√(pq): after k steps the walk ever returns to 0 with probability at most its k-th power."""
    return 2 * float(np.sqrt(p * (1 - p)))


def walk_shortfall(p: float) -> float:
    """1 − `walk_decay`, written so that it keeps its digits as p nears ½."""
    return (2 * p - 1) ** 2 / (1 + walk_decay(p))


def steps_to_settle(p: float, log_tolerance: float) -> int:
    """After this many steps, the walk returns to 0 with probability at most the tolerance."""
    # Written so that it keeps its digits as p nears ½.
    rate = -np.log1p(-((2 * p - 1) ** 2)) / 2 if p < 1 else np.inf
    return int(min(-log_tolerance / rate, 2**40)) + 1


def likely_counts(n: int, chance: float, stride: int = 1) -> Ints:
    """The values of a binomial count, but for a probability of CUT_MASS."""
    spread = float(poisson.stray(n * chance * max(1 - chance, 0)))
    return np.arange(int(max(n * chance - spread, 0)), int(min(n * chance + spread + 1, n)) + 1, stride)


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
