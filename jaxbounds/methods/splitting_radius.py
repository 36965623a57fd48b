"""A radius by splitting: pilots find it roughly, then fresh runs confirm a point on each side of it."""

import contextlib
from dataclasses import dataclass

import numpy as np

from ..core.errors import Unavailable
from ..core.streams import Stream
from .evidence import Limits, Quantity, relative_half_width
from .question import DEFAULT_REL_ERROR
from .ranges import spread
from .splitting_ladder import Stalled
from .splitting_runs import METHOD, Climb, Replicated

_MOST_PILOTS = 40
_REACHES = (0.9, 3, 10)  # how far from the rough radius points are tried, in units of the error asked for
_TOO_CLOSE = 0.1  # a tail known to this share, and still not told from δ, is given up


@dataclass(frozen=True)
class Confirmed(Quantity):
    """The radius is at least `low` if `below` exceeds δ, and at most `high` if `above` does not."""

    delta: float
    value: float
    least: float  # the statistic's span
    most: float
    low: float
    high: float
    below: Replicated | None
    above: Replicated | None

    def limits(self, alpha: float) -> Limits:
        # Each side may have tried several points.
        alpha, log_delta = alpha / len(_REACHES), np.log(self.delta)
        low = self.low if self.below and self.below.log_limits(alpha).lower > log_delta else self.least
        high = self.high if self.above and self.above.log_limits(alpha).upper <= log_delta else self.most
        return Limits(float(np.clip(self.value, low, high)), low, high)


def _cut(climb: Climb, t: float) -> float:
    return float(climb.question.cuts(np.array(t)))


def rough_radius(climb: Climb, delta: float) -> float:
    error, log_delta = climb.effort.rel_error or DEFAULT_REL_ERROR, float(np.log(delta))
    question, scale = climb.question, climb.plain.scale
    low, high = spread(climb.plain, question, climb.effort)
    if scale.next_above(np.array(low)) > low:  # on a lattice, the least value may be the radius
        low -= 1e-3 * (high - low)
    found_high = high >= question.span[1]
    for number in range(_MOST_PILOTS):
        first = float(scale.next_above(np.array(low)))
        if found_high and high - first <= error / 4 * abs(high):
            break
        t = max((low + high) / 2, first) if found_high else high
        t = float(scale.grid(low, t, 2**20).max(initial=first))
        try:
            ladder = climb.ladder(_cut(climb, t), climb.effort.stream.child(1000 + number), log_delta)
            exceeded = ladder.hits > 0 and ladder.log_reached + np.log(ladder.hits) > log_delta
        except Stalled:
            exceeded = False
        if not exceeded:
            high, found_high = t, True
        else:
            low, high = t, high if found_high else high + 2 * (high - low)
    return high


def _confirm(climb: Climb, t: float, side: int, log_delta: float, stream: Stream) -> Replicated | None:
    """The tail at t, if it is shown to be above δ (side −1) or not (side 1)."""
    alpha = climb.effort.alpha / len(_REACHES)

    def settled(found: Replicated) -> bool:
        limits = found.log_limits(alpha)
        return not limits.lower <= log_delta < limits.upper or relative_half_width(limits) <= _TOO_CLOSE

    with contextlib.suppress(Unavailable):
        # The floor is for a t past all values, which the pilot would climb towards until its work ran out.
        found = climb.tail(_cut(climb, t), stream, settled, log_floor=3 * log_delta - 30)
        limits = found.log_limits(alpha)
        if limits.lower > log_delta if side < 0 else limits.upper <= log_delta:
            return found
    return None


def confirmed_radius(climb: Climb, delta: float, value: float) -> Confirmed:
    error, log_delta = climb.effort.rel_error or DEFAULT_REL_ERROR, float(np.log(delta))
    (least, most), scale = climb.question.span, climb.plain.scale
    points, tails = {-1: least, 1: most}, {}
    for side in points:
        for number, reach in enumerate(_REACHES):
            t = value + side * reach * error * abs(value)
            if not least <= t < most:
                break
            stream = climb.effort.stream.child(2000 + side * (number + 1))
            tails[side] = _confirm(climb, t, side, log_delta, stream)
            if tails[side]:
                # The radius is an attainable value, so the limit moves inwards to the nearest.
                if side < 0:
                    points[side] = float(scale.next_above(np.array(t)))
                else:
                    points[side] = float(scale.grid(value, t, 2**20).max(initial=value))
                break
    below, above = tails.get(-1), tails.get(1)
    if not (below or above) and least < value < most:
        raise Unavailable(f"splitting could confirm no point near the radius at delta = {delta:g}")
    datasets = max((each.datasets for each in (below, above) if each), default=0)
    return Confirmed(
        METHOD, datasets, "asymptotic", delta, value, least, most, points[-1], points[1], below, above
    )
