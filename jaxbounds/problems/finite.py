"""Problems with a finite class. A subclass gives its `LossModel`, and gets facts and samplers from it."""

from abc import abstractmethod

import numpy as np
from jax import Array
from scipy.special import logsumexp

from ..core.caching import remembered
from ..core.errors import Unavailable
from ..core.samplers import Sampler
from ..statistics.base import Statistic
from ..statistics.linear import LinearStatistic
from .base import Problem
from .exact_law import ExactLaw, Setting
from .facts import Facts
from .finite_class.mixtures import Contest, Routes
from .finite_class.model import LossModel
from .finite_class.samplers import plain_sampler, tilted_sampler
from .literal.sampling import literal_sampler


class FiniteProblem(Problem):
    @abstractmethod
    def build_model(self) -> LossModel: ...

    @abstractmethod
    def draw_losses(self, key: Array) -> Array:
        """Every hypothesis's float32 loss on one fresh observation. Can be traced."""

    @abstractmethod
    def true_risks(self) -> tuple[Array, Array]:
        """Every hypothesis's float32 risk, and the approximation error. Can be traced."""

    def approximation(self) -> float:
        """R(θ̄) − R*."""
        return 0.0

    @remembered
    def contest(self) -> Contest:
        return Contest(self.build_model(), self.ties)

    @property
    def model(self) -> LossModel:
        return self.contest().model

    @remembered
    def facts(self) -> Facts:
        model = self.model
        losses = model.losses
        low, high = float(losses.low.min()), float(losses.high.max())
        return Facts(
            hypotheses=len(losses.mean),
            loss_range=(low, high) if np.isfinite(high - low) else None,
            best_risk=float(losses.mean.min()),
            approximation=self.approximation(),
            losses=losses,
            excess_losses=model.excess_losses,
            covariance=model.covariance,
            rounding=model.rounding,
        )

    def literal_sampler(self, n: int, statistic: Statistic) -> Sampler:
        return literal_sampler(self, len(self.true_risks()[0]), n, statistic)

    @remembered
    def sampler(self, n: int, statistic: Statistic, tolerance: float) -> Sampler:
        return plain_sampler(self.contest(), self.approximation(), n, statistic, tolerance)

    @remembered
    def tilted_sampler(self, n: int, statistic: Statistic, cut: float) -> Sampler | None:
        if not isinstance(statistic, LinearStatistic):
            raise Unavailable(f"no tilt is known for the statistic {statistic.name}")
        return tilted_sampler(self._routes(n, statistic, cut), self.approximation())

    @remembered
    def exact_law(self, n: int, statistic: Statistic) -> ExactLaw:
        if not isinstance(statistic, LinearStatistic):
            raise Unavailable(f"no exact law is known for the statistic {statistic.name}")
        ranks = None if self.ties == "random" else self.contest().ranks
        offsets = statistic.offset(self.model.gaps, self.approximation())
        return self.model.exact_law(Setting(n, statistic, offsets, ranks))

    def span(self, n: int, statistic: Statistic) -> tuple[float, float]:
        if not isinstance(statistic, LinearStatistic):
            return super().span(n, statistic)
        laws, offsets = self.model.losses, statistic.offset(self.model.gaps, self.approximation())
        below, above, none = laws.low - laws.mean, laws.high - laws.mean, np.zeros_like(offsets)
        ends = {0: (none, none), 1: (below, above), -1: (-above, -below)}
        lows, highs = offsets + np.max([ends[slope] for slope in statistic.slopes], axis=0)
        if len(statistic.slopes) > 1:  # the larger of a deviation and its negative
            lows = offsets
        if statistic.at_erm:
            return float(lows[self.contest().can_win].min()), float(highs[self.contest().can_win].max())
        return float(lows.max()), float(highs.max())

    def log_ceiling(self, n: int, statistic: Statistic, cut: float) -> float:
        if not isinstance(statistic, LinearStatistic):
            return 0.0
        return float(logsumexp(self._routes(n, statistic, cut).log_bounds))

    @remembered
    def rules_out(self, n: int, statistic: Statistic, cut: float) -> bool:
        return isinstance(statistic, LinearStatistic) and self._routes(n, statistic, cut).impossible()

    def _routes(self, n: int, statistic: LinearStatistic, cut: float) -> Routes:
        return Routes(
            self.contest(), statistic, n, cut - statistic.offset(self.model.gaps, self.approximation())
        )
