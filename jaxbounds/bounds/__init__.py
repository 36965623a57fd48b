"""Bounds: formulas over a problem's declared facts. They simulate nothing.

Every bound of the catalogue is an attribute of this package.

>>> import jaxbounds as jb
>>> round(jb.bounds.hoeffding_erm.radius(jb.NoisyThreshold(p=0.8, thresholds=101), n=1000, delta=0.05), 5)
0.12338
"""

from .base import Bound
from .catalogue import CATALOGUE, applicable
from .catalogue import as_bound as as_bound
from .covers import threshold_cover
from .empirical import empirical_bernstein

__all__ = ["CATALOGUE", "Bound", "applicable", "empirical_bernstein", "threshold_cover"]


def __getattr__(name: str) -> Bound:
    if name in CATALOGUE:
        return CATALOGUE[name]
    raise AttributeError(f"no bound is named {name!r}. Choose from: {', '.join(CATALOGUE)}")


def __dir__() -> list[str]:
    return [*__all__, *CATALOGUE]
