"""The joint law of independent 0-1 losses, and its tilts."""

import numpy as np
from scipy.special import expit, logit

from ...core.lattices import merge_close
from ...core.laws import FiniteLaws
from ...core.types import Floats, Ints
from ...statistics.sums import SumsSampler
from ..exact_law import ExactLaw, Setting
from ..finite_class.contrasts import contrasts
from ..finite_class.model import LossModel, Mixture, TiltFamily
from .erm_law import ErmLaw
from .sampling import binomial_sums
from .sup_law import SupLaw


class BinomialModel(LossModel):
    step = 1.0

    def __init__(self, risks: Floats, rounding: float) -> None:
        self.risks, self.rounding = risks, rounding
        self.gaps = merge_close(risks - risks.min(), rounding)
        self.losses = FiniteLaws(np.array([[0.0], [1.0]]), np.array([1 - risks, risks]))
        best, least = risks.argmin(), risks.min()
        chances = np.array(
            [least * (1 - risks), least * risks + (1 - least) * (1 - risks), (1 - least) * risks]
        )
        chances[:, best] = 0, 1, 0
        self.excess_losses = FiniteLaws(np.array([[-1.0], [0.0], [1.0]]), chances)

    def covariance(self) -> Floats:
        return np.diag(self.losses.variance)

    def restricted(self, keep: Ints, relative: bool) -> "BinomialModel":
        return BinomialModel(self.risks[keep], self.rounding)

    def exact_law(self, setting: Setting) -> ExactLaw:
        return (ErmLaw if setting.statistic.at_erm else SupLaw)(self.risks, setting)

    def tilt_family(self, anchor: int, rivals: Ints) -> "BinomialTilts":
        return BinomialTilts(self.risks, anchor, rivals)

    def sums_sampler(self, n: int, mixture: Mixture | None, depth: float) -> SumsSampler:
        changes = []
        for anchor, rivals, multipliers in mixture.tilts if mixture else []:
            family = self.tilt_family(anchor, rivals)
            changes.append((family.members, family.log_odds(multipliers)))
        return binomial_sums(n, self.risks, changes, mixture.shares if mixture else np.ones(1))


class BinomialTilts(TiltFamily):
    """A tilt keeps the losses independent, and adds to the log odds of the anchor and its rivals."""

    def __init__(self, risks: Floats, anchor: int, rivals: Ints) -> None:
        self.members, self._matrix = contrasts(anchor, rivals)
        self._all, self._anchor, self._rivals = risks, anchor, rivals
        self._risks = risks[self.members]
        self.widths = abs(self._matrix).max(1)
        rarer = np.minimum(self._risks, 1 - self._risks)
        self.least_log_mass = float(np.log(rarer[rarer > 0]).sum())

    def log_odds(self, multipliers: Floats) -> Floats:
        """Of each member's loss, under the tilt."""
        return logit(self._risks) + multipliers @ self._matrix

    def cumulants(self, multipliers: Floats) -> tuple[float, Floats, Floats]:
        slopes, risks, odds = multipliers @ self._matrix, self._risks, self.log_odds(multipliers)
        with np.errstate(divide="ignore"):
            steep = np.logaddexp(np.log1p(-risks), np.log(risks) + slopes)
        # This form keeps the digits that a large n multiplies.
        gentle = np.log1p(risks * np.expm1(np.clip(slopes, -1, 1)))
        log_mass = np.where(abs(slopes) < 1, gentle, steep).sum() - multipliers[0] * self._all[self._anchor]
        mean = self._matrix @ expit(odds)
        mean[0] -= self._all[self._anchor]
        return float(log_mass), mean, (self._matrix * expit(odds) * expit(-odds)) @ self._matrix.T

    def tilted_risks(self, multipliers: Floats) -> Floats:
        risks = self._all.copy()
        risks[self.members] = expit(self.log_odds(multipliers))
        return risks

    def least_leads(self) -> Floats:
        return np.ones(len(self._rivals))
