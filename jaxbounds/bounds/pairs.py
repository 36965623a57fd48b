"""The chance that one sample mean strays, and that two do at once, for normal or two-valued losses.

A variable is one hypothesis's loss or its negative. Chances of pairs are never too low.
"""

import functools
import math
from typing import Any

import numpy as np
from scipy.special import gammaln, log_ndtr, ndtr, owens_t

from ..core.types import Floats, Ints
from .coins import Coins
from .numerics import bennett_rate, log_sum

_SHALLOW = 35.0  # standard deviations within which Owen's T does not underflow
_WINDOW = 34.0  # a binomial's values beyond exp(−this) are charged in full
_NEGLIGIBLE = 20.0  # as is a pair that is this much less likely than the single events
_CALL_CELLS = 2**13
_MOST_CELLS = 2**23  # for the exact chances of the pairs at one t


def normal_pairs(first: Floats, second: Floats, correlation: Floats) -> Floats:
    """ln P(X ≥ first, Y ≥ second) for standard normals: by Owen's T function, or deeper, by X + Y."""
    x, y, rho = first, second, np.clip(correlation, -1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        together = np.where(x + y > 0, log_ndtr(-(x + y) / np.sqrt(2 + 2 * rho)), 0.0)
    logs = np.minimum(log_ndtr(-np.maximum(x, y)), together)
    plain = (np.maximum(abs(x), abs(y)) < _SHALLOW) & (abs(rho) < 1 - 1e-12)
    x, y, rho = (np.where(each[plain] == 0, 1e-100, each[plain]) for each in (x, y, rho))
    root, halves = np.sqrt(1 - rho**2), (ndtr(-x) + ndtr(-y)) / 2
    both = halves - owens_t(x, (y - rho * x) / (x * root)) - owens_t(y, (x - rho * y) / (y * root))
    logs[plain] = np.minimum(logs[plain], np.log(np.maximum(both - (x * y < 0) / 2, 0) + 1e-11 * halves))
    return logs


def coin_pairs(
    n: int, coins: Coins, needed: Floats, log_singles: Floats, pairs: tuple[Ints, Ints], covariance: Floats
) -> Floats:
    """ln P(both coins of a pair show the heads needed).

    The likeliest pairs are summed exactly, until that has cost too much or they outweigh the single events.
    The others are charged the less likely of the two events, or Bennett's bound on the two coins' sum.
    """
    j, k = pairs
    heads, tails = coins.heads, coins.tails
    shared = covariance / np.maximum(coins.step[j] * coins.step[k], 1e-300)
    rise, variance = needed / n - heads, heads * tails
    spread = np.maximum(variance[j] + variance[k] + 2 * shared, 0) + 1e-15
    together = -n * bennett_rate(spread, tails[j] + tails[k], np.maximum(rise[j] + rise[k], 0))
    logs = np.minimum(
        np.minimum(log_singles[j], log_singles[k]), np.where(rise[j] + rise[k] > 0, together, 0)
    )
    log_all = np.logaddexp.reduce(log_singles)
    mattering = np.flatnonzero((logs > log_all - _NEGLIGIBLE) & (needed[j] > 0) & (needed[k] > 0))
    order = mattering[np.argsort(-logs[mattering], kind="stable")]
    a, b = j[order], k[order]
    # The covariance is known to about 1e-16, and more heads on the second coin only raise the chance.
    after_heads = np.clip(heads[b] + (shared[order] + 1e-15) / heads[a], 0, 1)
    after_tails = np.clip(heads[b] - (shared[order] - 1e-15) / tails[a], 0, 1)
    last = _last_counts(n, heads, tails, needed)[a]
    questions = np.column_stack([last, heads[a], after_heads, after_tails, needed[a], needed[b]])
    count = _affordable(questions, (last - needed[a]) ** 2 + 8 * n + _CALL_CELLS)
    log_seen = log_sum(np.append(logs[order[count:]], -np.inf))
    for pair, question in zip(order[:count], questions[:count].tolist(), strict=True):
        if log_seen > log_all:
            break
        logs[pair] = min(logs[pair], _both(n, *question))
        log_seen = np.logaddexp(log_seen, logs[pair])
    return logs


def _affordable(questions: Floats, cells: Floats) -> int:
    """How many of the first rows can be answered, if one that repeats costs nothing."""
    firsts = np.unique(questions @ np.sqrt([2, 3, 5, 7, 11, 13]), return_index=True)[1]
    return int(np.searchsorted(np.bincount(firsts, cells[firsts], len(cells)).cumsum(), _MOST_CELLS))


def _last_counts(n: int, heads: Floats, tails: Floats, first: Floats) -> Floats:
    """A count past which Bin(n, heads) has next to none of its chance of reaching `first`."""
    start = np.minimum(np.maximum(first, np.ceil(n * heads)), n)
    # From there on, each step lowers the log of the mass by `slope`, and by `bend` more than the last did.
    slope = np.log(np.clip((start + 1) * tails / np.maximum((n - start) * heads, 1e-200), 1, 1e200))
    bend = 1 / np.minimum(np.minimum((n + 1) / 4, 2 * start + 64), n - start + 1)
    return np.minimum(start + np.ceil((np.sqrt(slope**2 + 2 * bend * _WINDOW) - slope) / bend) + 1, n)


def _log_masses(factorials: Floats, counts: Ints, trials: Any, p: float) -> Floats:
    """Binomial masses from a table of ln k!: quick, and good to about n·1e-14."""
    misses = np.maximum(trials - counts, 0)
    logs = factorials[trials] - factorials[counts] - factorials[misses]
    logs += counts * math.log(max(p, 1e-300)) + misses * (math.log1p(-p) if p < 1 else -700)
    return np.where(counts <= trials, logs, -np.inf)


@functools.lru_cache(maxsize=4096)
def _both(n: int, last: float, heads: float, after_heads: float, after_tails: float, *needed: float) -> float:
    """Given s heads of the first coin, the second shows Bin(s, `after_heads`) + Bin(n − s, `after_tails`)."""
    (first, second), last, factorials = map(int, needed), int(last), gammaln(np.arange(1.0, n + 2))

    def masses(counts: Ints, trials: Any, p: float) -> Floats:
        return np.exp(np.maximum(_log_masses(factorials, counts, trials, p), -300))

    # All s share `first` draws after heads and n − `last` after tails. The rest are split between the two.
    size = 1 << (n + 1).bit_length()
    waves = [
        np.fft.rfft(masses(np.arange(m + 1), m, p), size)
        for m, p in ((first, after_heads), (n - last, after_tails))
    ]
    reaches = np.append(np.cumsum(np.fft.irfft(waves[0] * waves[1], size)[n::-1])[::-1], 0)
    rest = np.arange(last - first + 1)
    enough = reaches[np.clip(second - rest - rest[:, None], 0, n + 1)]
    given = np.vecdot(
        masses(rest, rest[:, None], after_heads) @ enough, masses(rest, rest[::-1, None], after_tails)
    )
    logs = _log_masses(factorials, first + rest, n, heads)
    # Masses fall past `last`, so that one is charged for each count left.
    beyond = logs[-1] + math.log(n - last) if last < n else -math.inf
    return float(log_sum(np.append(logs + np.log(given.clip(0) + 1e-13 * (100 + n)), beyond)))
