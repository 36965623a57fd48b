"""From one form of a bound to the others: searches along t, along δ and along n."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from ..core.binomial import EPSILON
from ..core.roots import bisect
from ..core.types import Floats

MAX_SAMPLE_SIZE = 2**62
USUAL_LOG_DELTA = math.log(1e-3)  # a δ at which every radius is taken to be defined
_FARTHEST = 1e150  # t is squared in most formulas
_SCAN = np.append(2.0 ** -np.concatenate([np.arange(1, 16) / 16, np.arange(1, 20)]), 0)


def least_t(log_tail: Callable[[float], float], log_delta: float, scale: float) -> float:
    """The least t ≥ 0 at which a falling tail is at most δ; inf if there is none. `scale` is a guess."""
    known: dict[float, float] = {}

    def surplus(t: float) -> float:
        if t not in known:
            known[t] = log_tail(t) - log_delta
        # Logarithms of tails are far from linear, and may be infinite. A plateau at δ is not a root.
        return math.asinh(min(max(known[t] / (1 - log_delta), -1e9), 1e9)) or -1e-300

    low, high, growth = 0.0, scale, 2.0
    while surplus(high) > 0:
        if high >= _FARTHEST:
            return math.inf
        low, high, growth = high, min(high * growth, _FARTHEST), min(growth * 1.5, 1e6)
    finest = scale * 1e-18
    if low == 0 and surplus(finest) < 0:
        return 0.0 if surplus(0.0) < 0 else finest
    brentq(surplus, max(low, finest), high, xtol=finest, rtol=4 * EPSILON, maxiter=500, disp=False)
    return min(t for t, above in known.items() if above <= 0)


def past_rounding(
    log_tails: Callable[[Floats], Floats], radii: Floats, log_delta: Floats, rounding: float
) -> Floats:
    """Move radii up by the little that makes B(radius) ≤ δ hold as computed.

    With ≥, a tail that drops just after an attainable value does so only once t is no longer that value.
    """
    settled, short = radii.copy(), np.flatnonzero(np.isfinite(radii))
    for relative, absolute in (
        (0, 0),
        (8 * EPSILON, 0),
        (1e-13, 0),
        (1e-13, 2 * rounding),
        (1e-7, 2 * rounding),
    ):
        tried = radii[short] + relative * abs(radii[short]) + absolute
        enough = log_tails(tried) <= log_delta[short]
        settled[short[enough]], short = tried[enough], short[~enough]
        if not short.size:
            break
    return settled


def greatest_t(log_tail: Callable[[float], float], log_delta: float, scale: float) -> float:
    """The greatest t ≥ 0 found at which a lower bound, which may rise and then fall, is above δ; or −inf."""
    high = scale
    while log_tail(high) > log_delta and high < _FARTHEST:
        high *= 4
    for low in high * _SCAN:
        if log_tail(low) > log_delta:
            return float(bisect(lambda t: np.array(log_tail(float(t)) <= log_delta), low, high, 48)[0])
        high = low
    return -math.inf


def log_delta_at(radii: Callable[[Floats], Floats], t: Floats, deepest: float, upper: bool) -> Floats:
    """ln of the least δ whose radius is at most t or, for a lower bound, of the greatest that reaches t.

    δ is searched between exp(`deepest`) and 1. Past those ends the claim is weakened, never extrapolated.
    A radius of NaN claims nothing: the search moves from there towards `USUAL_LOG_DELTA`.
    """

    def log_delta(log_depth: Floats) -> Floats:
        return np.maximum(-np.exp(log_depth), deepest)

    def passes(log_depth: Floats) -> np.ndarray:
        found = radii(log_delta(log_depth))
        return np.where(
            np.isnan(found), log_delta(log_depth) < USUAL_LOG_DELTA, found > t if upper else found >= t
        )

    shallow, deep = np.full(t.shape, math.log(1e-15)), np.full(t.shape, math.log(-deepest))
    within, past = map(log_delta, bisect(passes, shallow, deep))
    if upper:
        return np.where(radii(within) <= t, within, 0.0)
    return np.where(radii(past) >= t, past, -np.inf)


def least_n(enough: Callable[[int], bool]) -> int | float:
    """The n at which `enough` turns true; inf if it has not by 2⁶²."""
    low, high = 0, 1
    while not enough(high):
        if high >= MAX_SAMPLE_SIZE:
            return math.inf
        low, high = high, 4 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
