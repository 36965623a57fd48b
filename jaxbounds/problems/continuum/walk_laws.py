"""Under constant noise, the walk of labels outwards from θ*: up with probability p, down with q = 1 − p."""

import numpy as np

from ...core import poisson
from ...core.binomial import log_binomial_pmf, log_binomial_tail
from ...core.types import Floats, Ints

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


def fair_ballots(steps: Ints, depths: Ints) -> Floats:
    """P(a fair walk is at its lowest, at this depth, after this many steps), by ratios of neighbours."""
    size = steps[:, None] + 1
    ups = (size - 1) // 2 - np.arange(len(depths) // 2 + 1)
    ratios = np.maximum(ups + 1, 0) / (size - ups)
    ratios[:, 0] = np.exp(log_binomial_pmf(ups[:, 0], steps + 1, 0.5))
    masses = np.repeat(np.cumprod(ratios, axis=1), 2, axis=1)[:, : len(depths)]
    return np.where((size - depths) % 2 == 1, 2 * (depths + 1) / size * masses, 0)


def stays_above(p: float, steps: Ints, depths: int) -> Floats:
    """P(the walk never goes below −m), by (steps, m). By reflection, it is
    P(end ≥ −m) − (q/p)^(m + 1)·P(end ≥ m + 2)."""
    q, steps, m = 1 - p, steps[:, None], np.arange(depths)
    # Masses of the number of up steps, downwards from the fewest that end at 2 or above, and upwards.
    fewest, further = (steps + 3) // 2, np.arange(depths // 2 + 2)
    tail = np.exp(log_binomial_tail(fewest, steps, p, q))
    fewer, more = (
        np.pad(np.exp(log_binomial_pmf(ups, steps, p, q)).cumsum(1), ((0, 0), (1, 0)))
        for ups in (fewest - 1 - further, fewest + further)
    )
    ends_above = tail + np.take_along_axis(fewer, fewest - (steps - m + 1) // 2, axis=1)
    mirrored = tail - np.take_along_axis(more, (steps + m + 3) // 2 - fewest, axis=1)
    return ends_above - (q / p) ** (m + 1) * mirrored
