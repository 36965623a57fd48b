"""Label noise that depends on x."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arguments import real
from ...core.binomial import EPSILON
from ...core.errors import InputError
from ...core.types import Floats
from .functions import evaluated, name_of


class NoiseForm(ABC):
    """A margin 2p − 1 that depends on the distance from θ*, and so moves with it."""

    @abstractmethod
    def margin_at(self, distance: Floats) -> Floats: ...

    def _check_positive(self, **limits: float) -> None:
        for name, most in limits.items():
            vars(self)[name] = value = real(name, getattr(self, name))
            if not 0 < value <= most:
                limit = f" and at most {most:g}" if most < np.inf else ""
                raise InputError(f"{name} must be above 0{limit}, got {value:g}")


@dataclass(frozen=True)
class Massart(NoiseForm):
    """A margin that stays away from 0: 2p(x) − 1 = margin + (far − margin)·min(|x − θ*| / width, 1).

    >>> import jaxbounds as jb
    >>> round(jb.NoisyThreshold(p=Massart(0.2), thresholds=None).facts().best_risk, 9)
    0.2
    """

    margin: float
    far: float = 1.0
    width: float = 1.0

    def __post_init__(self) -> None:
        self._check_positive(margin=1, far=1, width=np.inf)

    def margin_at(self, distance: Floats) -> Floats:
        return self.margin + (self.far - self.margin) * np.minimum(distance / self.width, 1)


@dataclass(frozen=True)
class Tsybakov(NoiseForm):
    """A margin that vanishes at θ*: 2p(x) − 1 = far·min(|x − θ*| / width, 1)^(κ − 1), for κ ≥ 1.

    For uniform X the excess risk grows like |θ − θ*|^κ, and ERM's falls like n^(−κ / (2κ − 1)).

    >>> import jaxbounds as jb
    >>> round(jb.NoisyThreshold(p=Tsybakov(kappa=2), thresholds=None).facts().best_risk, 9)
    0.25
    """

    kappa: float = 2.0
    far: float = 1.0
    width: float = 1.0

    def __post_init__(self) -> None:
        self._check_positive(kappa=np.inf, far=1, width=np.inf)
        if self.kappa < 1:
            raise InputError(f"kappa must be at least 1, got {self.kappa:g}")

    def margin_at(self, distance: Floats) -> Floats:
        return self.far * np.minimum(distance / self.width, 1) ** (self.kappa - 1)


def margins(noise: Any, x: Floats, theta_star: float) -> tuple[Floats, float]:
    """2p(x) − 1 for a form or a user's function, and the rounding that it carries."""
    if isinstance(noise, NoiseForm):
        return noise.margin_at(abs(x - theta_star)), EPSILON
    p, precision = evaluated("p", noise, x)
    if (bad := abs(p - 0.75) > 0.25 + 4 * precision).any():
        raise InputError(
            f"p must lie in [0.5, 1], got {p[bad][0]:g} at x = {x[bad][0]:g}: "
            "it is the chance that the label is kept, not that it is +1"
        )
    return np.clip(2 * p - 1, 0, 1), precision


def describe_noise(noise: Any) -> str:
    return repr(noise) if isinstance(noise, NoiseForm) else name_of(noise)
