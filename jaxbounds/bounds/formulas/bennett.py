"""Bennett's inequality: the best that the Chernoff method gives from a variance and a one-sided limit."""

from ...core.types import Floats
from ..deviations import Spread
from ..numerics import bennett_rate
from .bernstein import Bernstein


class Bennett(Bernstein):
    """P(deviation ≥ t) ≤ exp(−(nv/c²)·φ(ct/v)) for each hypothesis, with φ(u) = (1 + u)·ln(1 + u) − u.

    >>> import jaxbounds as jb
    >>> round(bennett.log_tail(jb.Facts(hypotheses=1, loss_range=(0, 1), variance=0.01), n=100, t=0.06), 4)
    -7.6214
    """

    name = "bennett"
    formula = "Σ exp(−(nv/c²)·φ(ct/v)), φ(u) = (1 + u)·ln(1 + u) − u"
    source = "Bennett (1962), Probability inequalities for the sum of independent random variables"

    def rate(self, spread: Spread, t: Floats) -> Floats:
        return bennett_rate(spread.variance, spread.reach, t)


bennett = Bennett()
