"""The joint law of a finite class's losses, on the host in float64."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.laws import Laws
from ...core.types import Floats, Ints
from ...statistics.linear import LinearStatistic
from ...statistics.sums import SumsSampler
from ..exact_law import ExactLaw, Setting


class Tilt(NamedTuple):
    """Reweights one draw by exp(multipliers · features).

    The first feature is ℓ(anchor) − R(anchor); the others are ℓ(rival) − ℓ(anchor).
    """

    anchor: int
    rivals: Ints
    multipliers: Floats


@dataclass(frozen=True)
class Mixture:
    tilts: list[Tilt]
    shares: Floats


class TiltFamily(ABC):
    """The tilts with one anchor and one list of rivals."""

    widths: Floats  # each feature's range, or its spread if it is unbounded
    least_log_mass: float  # of an outcome; −inf if there are infinitely many

    @abstractmethod
    def cumulants(self, multipliers: Floats) -> tuple[float, Floats, Floats]:
        """ln E exp(multipliers · features), and the features' mean and covariance under that tilt."""

    @abstractmethod
    def tilted_risks(self, multipliers: Floats) -> Floats:
        """Every hypothesis's risk under the tilt, up to a common shift."""

    @abstractmethod
    def least_leads(self) -> Floats:
        """For each rival, a number that its total loss exceeds the anchor's by, if it does so at all."""


class LossModel(ABC):
    """From this, `FiniteProblem` derives facts, screening, plain sampling and importance sampling."""

    losses: Laws
    excess_losses: Laws  # of ℓ(θ) − ℓ(θ̄)
    gaps: Floats  # Δ, with values that differ only by rounding made equal
    step: float | None  # all losses lie on one lattice with this step
    rounding: float
    many_tilts: float = 100  # about how many are worth solving against all rivals

    @abstractmethod
    def covariance(self) -> Floats:
        """Of the hypotheses' losses."""

    @abstractmethod
    def restricted(self, keep: Ints, relative: bool) -> LossModel:
        """The model of some hypotheses, in this order. If `relative`, only their differences matter."""

    @abstractmethod
    def exact_law(self, setting: Setting) -> ExactLaw:
        """Raises `Unavailable` where the structure allows none."""

    @abstractmethod
    def tilt_family(self, anchor: int, rivals: Ints) -> TiltFamily: ...

    @abstractmethod
    def sums_sampler(self, n: int, mixture: Mixture | None, depth: float) -> SumsSampler:
        """Draws total losses. It may misread datasets of probability exp(−depth) under the model's law."""

    def some_outcomes(self) -> Floats:
        """The losses of a few possible observations, one to a row, if they are at hand."""
        return np.zeros((0, len(self.gaps)))

    def focused_sampler(self, n: int, depth: float, statistic: LinearStatistic) -> SumsSampler:
        """Draws total losses under the model's law. Those that cannot decide the statistic may be rough."""
        return self.sums_sampler(n, None, depth)
