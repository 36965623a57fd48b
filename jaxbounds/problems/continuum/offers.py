"""What the continuum offers the methods."""

from dataclasses import dataclass

import numpy as np

from ...core.binomial import EPSILON
from ...core.errors import Unavailable
from ...core.samplers import Sampler
from ...statistics.base import Statistic
from ...statistics.linear import LinearStatistic
from ..exact_law import ExactLaw
from ..facts import Facts
from ..line.sides import Line
from .ballot import BallotLaw
from .kolmogorov import OneSidedLaw, TwoSidedLaw
from .label_walks import walks_sampler
from .planning import cells_sampler, find_tilts, tilted_cells_sampler
from .screening import log_beyond
from .spacings import spacings_sampler
from .tilted_walks import tilted_walks_sampler
from .tilts import LOG_USELESS_CEILING

_ROUNDING = 4 * EPSILON
_PLAIN_TOLERANCE = 1e-12


def built_in(statistic: Statistic) -> LinearStatistic:
    if not isinstance(statistic, LinearStatistic):
        raise Unavailable(
            f"the statistic {statistic.name} reads every hypothesis's risk, so it needs a grid of thresholds"
        )
    return statistic


@dataclass(frozen=True)
class Continuum:
    line: Line
    ties: str

    def facts(self) -> Facts:
        return Facts(best_risk=self.line.least_risk, rounding=_ROUNDING)

    def sampler(self, n: int, statistic: Statistic, tolerance: float) -> Sampler:
        statistic = built_in(statistic)
        return (
            walks_sampler(self.line, self.ties, n, statistic, tolerance)
            or spacings_sampler(self.line, n, statistic)
            or cells_sampler(self.line, self.ties, n, statistic, tolerance)
        )

    def tilted_sampler(self, n: int, statistic: Statistic, cut: float) -> Sampler | None:
        statistic = built_in(statistic)
        if walks := tilted_walks_sampler(self.line, self.ties, n, statistic, cut):
            return walks
        tilts, log_outside = find_tilts(self.line, n, statistic, cut)
        if tilts.log_total == -np.inf:
            return None
        if tilts.log_total > LOG_USELESS_CEILING:
            return self.sampler(n, statistic, _PLAIN_TOLERANCE)
        return tilted_cells_sampler(tilts, log_outside, self.ties, n, statistic)

    def exact_law(self, n: int, statistic: Statistic) -> ExactLaw:
        line, statistic = self.line, built_in(statistic)
        left, right = (side.mass for side in line.sides)
        # Without noise the least Rn is 0, so the gap is the excess.
        of_excess = statistic.only_choice or (statistic.at_erm and statistic.slopes == (-1,) and line.p == 1)
        if of_excess and line.p is not None and self.ties != "random":
            return BallotLaw(n, line.p, (left, right), self.ties, _ROUNDING)
        if not statistic.at_erm and line.p == 1 and min(left, right) == 0:
            law = TwoSidedLaw if len(statistic.slopes) > 1 else OneSidedLaw
            return law(n, 1 + statistic.gap_weight, _ROUNDING)
        raise Unavailable(
            f"no exact law of {statistic.name} is known here: the continuum has one for the excess when p is "
            "constant and ties are not random, and for the sups when p = 1 and θ* is at an end"
        )

    def span(self, n: int, statistic: Statistic) -> tuple[float, float]:
        line, statistic = self.line, built_in(statistic)
        least, largest = line.least_risk, float(line.landmarks.max())
        if not statistic.at_erm:
            # The two ends' empirical risks add up to 1, and so do their true ones.
            highs = {1: 1 - least, -1: least + (1 + statistic.gap_weight) * largest}
            highest = max(highs[slope] for slope in statistic.slopes)
            return statistic.gap_weight * largest * (least > 0), highest
        if least == 0:  # the minimisers are one interval, which holds θ*
            left, right = (side.mass for side in line.sides)
            largest = {"lowest": left, "highest": right, "best": 0.0}.get(self.ties, largest)
        if statistic.only_choice:
            return 0.0, largest
        low, high = least - (least > 0) * (n // 2) / n, least + largest
        return (low, high) if statistic.slopes == (-1,) else (-high, -low)

    def log_ceiling(self, n: int, statistic: Statistic, cut: float) -> float:
        statistic = built_in(statistic)
        if not statistic.only_choice:
            tilts, log_outside = find_tilts(self.line, n, statistic, cut)
            return float(np.logaddexp(tilts.log_total, log_outside))
        if cut < 0:
            return 0.0
        return float(np.logaddexp(*(log_beyond(side, n, side.distance_at(cut)) for side in self.line.sides)))
