"""Shells of thresholds, by their mass d from θ*, and the chance that ERM lands in one."""

import math

import numpy as np

from ..core.types import Floats
from ..problems.facts import Facts
from .level import Level
from .numerics import bennett_rate


def shell_rate(p: float, near: Floats, far: Floats) -> Floats:
    """Bennett's exponent for ERM landing where near ≤ d ≤ far, on one side.

    There every ℓ(θ) − ℓ(θ*) is at least a function that is +1 with probability p·near and −1 with
    probability q·far, so that function's sample mean must be at most 0.
    """
    up, down = p * near, (1 - p) * far
    mean = np.maximum(up - down, 0)
    return np.where(mean > 0, bennett_rate(up + down - mean**2, mean + (p < 1), mean), 0.0)


def noise_of(facts: Facts) -> tuple[float, float]:
    """p, and ln(p/q): how much farther than its near edge a shell's far edge may lie."""
    assert facts.thresholds is not None and facts.thresholds.p is not None
    p = facts.thresholds.p
    return p, math.log1p((2 * p - 1) / (1 - p)) if p < 1 else math.inf


def stretches(facts: Facts, level: Level) -> tuple[Floats, Floats]:
    """For each t, d = t/h, and where the two sides end: at 0 for one with no threshold in the event."""
    assert facts.thresholds is not None
    margin = 2 * noise_of(facts)[0] - 1
    ends = [np.where(level.includes(margin * mass), mass, 0.0) for mass in facts.thresholds.sides]
    return np.clip(level.t / margin, 1e-300, 1), np.stack(ends, axis=-1)
