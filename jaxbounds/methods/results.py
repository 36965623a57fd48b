"""What `tail`, `radius` and `expectation` return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.numerals import power
from .evidence import Evidence, Quantity, is_narrow, relative_half_width

_GUARANTEES = ("exact", "finite-sample", "asymptotic")


def _shaped(values: Iterable[Any], shape: tuple[int, ...]) -> Any:
    array = np.array(list(values), np.float64).reshape(shape)
    return array if shape else float(array)


def _summary(points: Sequence[Evidence] | Sequence[Quantity]) -> dict[str, Any]:
    drawn = [point for point in points if point.datasets] or points
    return {
        "method": "+".join(dict.fromkeys(point.method for point in drawn)),
        "datasets": max(point.datasets for point in points),
        "guarantee": max((point.guarantee for point in points), key=_GUARANTEES.index),
    }


def _text(found: "TailEstimate | ValueEstimate", lines: list[str]) -> str:
    notes = [found.method]
    if found.datasets:
        notes.append(f"{found.datasets:,} datasets")
    if found.guarantee == "asymptotic":
        notes.append("asymptotic")
    if not found.converged:
        notes.append("stopped short")
    return ("\n" if len(lines) > 1 else " ").join([*lines, f"({', '.join(notes)})"])


def _line(found: "TailEstimate | ValueEstimate", value: str, lower: str, upper: str) -> str:
    if found.guarantee == "exact":
        return value if lower == upper else f"{value}, within [{lower}, {upper}]"
    return f"{value}, {100 * found.confidence:.10g}% interval [{lower}, {upper}]"


@dataclass(frozen=True, repr=False)
class TailEstimate:
    """P(statistic > t). Each t has its own interval, at the stated confidence.

    The numeric fields are shaped like `t`. Below 1e-308 the plain ones underflow to 0, and the `log10_`
    ones stay right. With no hits, `probability` is 0 and `upper` says what is known.
    """

    probability: Any
    lower: Any
    upper: Any
    log10_probability: Any
    log10_lower: Any
    log10_upper: Any
    effective_sample_size: Any  # (Σw)² / Σw² over the datasets in the event; NaN where none was drawn
    method: str  # several are joined by "+"
    datasets: int  # of the longest run
    guarantee: str  # the weakest of "exact", "finite-sample" and "asymptotic"
    confidence: float
    converged: bool  # False if any t stopped short of `rel_error`

    def __repr__(self) -> str:
        """A line for each t, and how it was found.

        >>> import jaxbounds as jb
        >>> print(jb.tail(jb.LossTable([[0], [1]]), 5000, 0.5, statistic="sup_upper", strict=False))
        7.08e-1506 (exact)
        """
        logs = np.reshape([self.log10_probability, self.log10_lower, self.log10_upper], (3, -1)).T
        lines = [
            f"no hits: at most {power(upper)}"
            if value == -np.inf < upper
            else _line(self, power(value), power(lower), power(upper))
            for value, lower, upper in logs.tolist()
        ]
        return _text(self, lines)

    @staticmethod
    def of(
        points: Sequence[Evidence], shape: tuple[int, ...], alpha: float, rel_error: float | None
    ) -> "TailEstimate":
        limits = [point.log_limits(alpha) for point in points]
        value, lower, upper = (np.array(logs, np.float64) for logs in zip(*limits, strict=True))
        # A possible event never gets an upper limit of 0.
        plain_upper = np.where(upper > -np.inf, np.maximum(np.exp(upper), 5e-324), 0)
        return TailEstimate(
            probability=_shaped(np.exp(value), shape),
            lower=_shaped(np.exp(lower), shape),
            upper=_shaped(plain_upper, shape),
            log10_probability=_shaped(value / np.log(10), shape),
            log10_lower=_shaped(lower / np.log(10), shape),
            log10_upper=_shaped(upper / np.log(10), shape),
            effective_sample_size=_shaped((point.effective_sample_size for point in points), shape),
            confidence=1 - alpha,
            converged=rel_error is None or all(relative_half_width(each) <= rel_error for each in limits),
            **_summary(points),
        )


@dataclass(frozen=True, repr=False)
class ValueEstimate:
    """A radius or an expectation, inside its interval. A radius is shaped like `delta`."""

    value: Any
    lower: Any
    upper: Any
    method: str
    datasets: int
    guarantee: str
    confidence: float
    converged: bool

    def __repr__(self) -> str:
        rows = np.reshape([self.value, self.lower, self.upper], (3, -1)).T
        return _text(self, [_line(self, *(f"{each:.4g}" for each in row)) for row in rows])

    @staticmethod
    def of(
        points: Sequence[Quantity], shape: tuple[int, ...], alpha: float, rel_error: float | None
    ) -> "ValueEstimate":
        limits = [point.limits(alpha) for point in points]
        value, lower, upper = (_shaped(each, shape) for each in zip(*limits, strict=True))
        converged = rel_error is None or all(is_narrow(each, rel_error) for each in limits)
        return ValueEstimate(
            value, lower, upper, confidence=1 - alpha, converged=converged, **_summary(points)
        )
