"""The true radius, inf{t : P(statistic > t) ≤ δ}, from tails measured on a grid of t.

Short pilot runs narrow the window that holds the radius; a fresh run then measures a fine grid across it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.loop import Totals, run
from ..core.samplers import Sampler
from ..core.types import Floats
from .evidence import KnownQuantity, Limits, Quantity, Sampled, is_narrow
from .question import Effort, Question
from .ranges import spread
from .sampled_tails import ROOM, TailRun

_FINE_POINTS, _FAR_POINTS = 214, 40
_MOST_PILOTS = 12
# A window misses the radius with at most this probability, which is taken from the call's own budget.
_PILOT_ALPHA = 1e-13
_PILOT_HITS, _LEAST_PILOT, _LONGEST_PILOT = 500, 2**13, 2**17
_FIRST_HEADROOM = np.log(1e3)  # a tilt's ceiling is seldom this many times the truth


@dataclass(frozen=True)
class Bracket(Quantity):
    """Tails at ascending points, inside a window [low, high] that holds the radius."""

    delta: float
    low: float
    high: float
    points: Floats
    next_values: Floats  # the least value that the statistic can take above each point
    tails: Sampled

    def limits(self, alpha: float) -> Limits:
        value, lower, upper = self.tails.log_limits(max(alpha - _MOST_PILOTS * _PILOT_ALPHA, alpha / 2))
        log_delta = np.log(self.delta)
        # Points are tested in order from each end, so only the two beside the radius can mislead.
        below = int(np.cumprod(lower > log_delta).sum())
        above = int(np.cumprod(upper[::-1] <= log_delta).sum())
        high = self.points[-above] if above else self.high
        low = min(self.next_values[below - 1], high) if below else self.low
        estimate = np.append(self.points, self.high)[int((value > log_delta).sum())]
        return Limits(float(np.clip(estimate, low, high)), float(low), float(high))


class _Window(NamedTuple):
    """The radius is in [low, high]. The grid is fine from `start` to `focus`, and sparse from there on."""

    low: float
    start: float
    focus: float
    high: float


def _grid(sampler: Sampler, question: Question, window: _Window, effort: Effort) -> Floats:
    margin = max(question.rounding, sampler.blur)
    _, first, focus, last = window
    if np.isinf(focus - first):
        least, most = spread(sampler, question, effort)
        first = first if np.isfinite(first) else min(least, focus)
        focus = focus if np.isfinite(focus) else max(most, first + abs(first))
    if np.isfinite(last):
        far = focus + (last - focus) * np.geomspace(1e-9, 1, _FAR_POINTS)
    else:
        far = focus + max(focus - first, abs(focus)) * np.geomspace(1e-2, 1e6, _FAR_POINTS)
    far = sampler.scale.next_above(far[far > focus])
    fine = sampler.scale.grid(first - margin, focus + margin, _FINE_POINTS)
    points = np.concatenate([[first], fine, far[far <= last + margin]])
    return np.unique(np.where(abs(points) <= margin, 0.0, points))


def _measure(
    method: str,
    sampler: Sampler,
    question: Question,
    delta: float,
    window: _Window,
    effort: Effort,
    datasets: int,
    enough: Callable[[Bracket], bool] | None,
) -> Bracket:
    low, high, points = window.low, window.high, _grid(sampler, question, window, effort)
    cuts = question.blurred(question.cuts(points), sampler.blur_at(points))
    tails = TailRun.of(method, sampler, cuts, ROOM)
    next_values = np.maximum(sampler.scale.next_above(cuts), points)

    def bracket(totals: Totals) -> Bracket:
        evidence = tails.evidence(totals, sequential=enough is not None)
        return Bracket(
            method, totals.datasets, evidence.guarantee, delta, low, high, points, next_values, evidence
        )

    stop = None if enough is None else lambda totals: enough(bracket(totals))
    return bracket(run(sampler, tails.tally, effort.stream, datasets, stop))


def _pilot_datasets(sampler: Sampler, delta: float) -> int:
    log_needed = np.log(_PILOT_HITS) - np.log(delta) + (sampler.log_ceiling or 0.0)
    return int(np.exp(np.clip(log_needed, np.log(_LEAST_PILOT), np.log(_LONGEST_PILOT))))


def sampled_radius(
    method: str,
    sampler_from: Callable[[float], Sampler | None],
    question: Question,
    delta: float,
    effort: Effort,
    guess: Callable[[float], tuple[float, float]] = lambda headroom: (-np.inf, np.inf),
) -> Quantity:
    """`sampler_from(t)` serves tails from t up, and is None if nothing passes t.

    `guess(headroom)` gives a t whose sampler's ceiling is that many nats over δ, and a t past the radius.
    """
    (low, high), focus, headroom = question.span, np.inf, _FIRST_HEADROOM
    for stage in range(_MOST_PILOTS):
        start, limit = guess(headroom)
        high = max(min(high, limit), low)
        start = min(max(low, start), high)
        if (sampler := sampler_from(start)) is None:
            high, start, headroom = start, low, 2 * headroom
            continue
        window = _Window(low, start, min(focus, high) if focus > start else high, high)
        datasets = min(_pilot_datasets(sampler, delta), effort.cap(sampler.dataset_ns) // 8 + 1)
        pilot = _measure(
            method, sampler, question, delta, window, effort.child(100 + stage), datasets, lambda _: False
        )
        _, low, high = pilot.limits(_PILOT_ALPHA)
        # Estimates place the grid where a pilot is too short to prove anything. Only limits are kept as such.
        shortfall = np.log(delta) - pilot.tails.log_limits(_PILOT_ALPHA).value[0]
        if low < start and shortfall > -1:
            start, headroom = low, headroom + (min(shortfall, headroom) + 2) * 1.5**stage
            continue
        start = max(start, low)
        unseen = pilot.points[(pilot.tails.total == 0) & (pilot.points > start)].min(initial=np.inf)
        focus = min(3 * unseen - 2 * start, high)
        if np.isfinite(focus) and not 0 < focus - start < (window.focus - window.start) / 8:
            break

    if (sampler := sampler_from(start)) is None:  # so the start is the lower limit
        return KnownQuantity(method, 0, "finite-sample", low, low, low)
    rel_error = effort.rel_error
    enough = None if rel_error is None else lambda found: is_narrow(found.limits(effort.alpha), rel_error)
    # On a lattice the radius can sit at a jump that no run settles, so the default effort is modest.
    cap = effort.datasets or effort.cap(sampler.dataset_ns * 30)
    window = _Window(low, start, float(np.clip(focus, start, high)), high)
    return _measure(method, sampler, question, delta, window, effort, cap, enough)
