"""What was measured for one bound at one point, before an error budget turns it into a verdict."""

from dataclasses import dataclass

from ..methods.evidence import Evidence, Quantity


@dataclass(frozen=True)
class Measurement:
    """Plain data besides `evidence` and `quantity`, so that it can be stored and judged again later."""

    bound: str
    statistic: str
    n: int
    # "tail": P(statistic > t). "mean": its expectation. "failure": P(a data-dependent bound fails).
    kind: str = "tail"
    side: str = "upper"
    strict: bool = True
    distribution_dependent: bool = False
    t: float | None = None  # given `delta`, the bound's radius
    delta: float | None = None
    claim: float | None = None  # ln of a bound on a probability; a bound on a mean as it is
    evidence: Evidence | None = None  # of the event; None for a mean
    quantity: Quantity | None = None  # the true radius, or the true mean
    converged: bool = True  # False if a run stopped short of `rel_error`
    rounding: float = 0.0  # values of the statistic that differ by less than this are equal
    unmet: str | None = None  # the assumption that fails, if one does; nothing is measured then
    note: str = ""
    unresolved: bool = False  # whether the formula underflowed, so that `claim` is only a limit on it
