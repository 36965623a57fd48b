"""A checked question and the effort to spend on it."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arguments import MAX_DATASETS, fraction, sample_count, whole
from ..core.errors import InputError
from ..core.streams import Stream
from ..core.types import Floats, Key
from ..problems.base import Problem
from ..statistics.base import Statistic
from ..statistics.linear import LinearStatistic, as_statistic
from .evidence import Limits, relative_half_width

DEFAULT_REL_ERROR = 0.05
# Without `datasets`, a run may use what the cost model prices at this much time of one CPU core.
DEFAULT_WORK_NS = 300e9
_LEAST_CAP = 10_000
TOLERANCE = 1e-12


@dataclass(frozen=True)
class Question:
    problem: Problem
    n: int
    statistic: Statistic
    strict: bool = True  # whether events are > or ≥

    @staticmethod
    def of(problem: Any, n: Any, statistic: str | Statistic, strict: Any = True) -> "Question":
        if not isinstance(strict, bool | np.bool_):
            raise InputError(f"strict must be True or False, got {strict!r:.60}")
        if not isinstance(problem, Problem):
            raise InputError(
                f"problem must be a problem such as NoisyThreshold, got a {type(problem).__name__}. "
                "Wrap a table in LossTable(...), or a file's path in LossTable.read(...)"
            )
        return Question(problem, sample_count(n), as_statistic(statistic), bool(strict))

    @cached_property
    def rounding(self) -> float:
        """In units of the loss, which only the built-in statistics share."""
        return self.problem.facts().rounding if isinstance(self.statistic, LinearStatistic) else 0.0

    @cached_property
    def span(self) -> tuple[float, float]:
        return self.problem.span(self.n, self.statistic)

    @property
    def uncertainty(self) -> float:
        return self.problem.uncertainty(self.n, self.statistic)

    def log_ceiling(self, cut: float) -> float:
        return self.problem.log_ceiling(self.n, self.statistic, cut)

    def cuts(self, t: Floats) -> Floats:
        """Move each t just off the values that it is within rounding of, so that the event is "> cut"."""
        return np.nextafter(self.blurred(t, max(self.rounding, 1e-300)), np.inf if self.strict else -np.inf)

    def blurred(self, cuts: Floats, blur: Floats | float) -> Floats:
        """Move cuts further, for arithmetic that is off by up to `blur`."""
        return cuts + blur if self.strict else cuts - blur


@dataclass(frozen=True)
class Effort:
    datasets: int | None  # alone, the size of the run; with `rel_error`, its cap
    rel_error: float | None
    alpha: float  # 1 − confidence, at which `rel_error` is judged
    stream: Stream
    is_default: bool  # whether the user left both `datasets` and `rel_error` open
    log_settled: float = -np.inf  # under this ln P, the caller needs only a rough value

    @staticmethod
    def of(datasets: Any, rel_error: Any, confidence: Any, key: Key) -> "Effort":
        if is_default := datasets is None and rel_error is None:
            rel_error = DEFAULT_REL_ERROR
        return Effort(
            None if datasets is None else whole("datasets", datasets, 1, MAX_DATASETS),
            None if rel_error is None else fraction("rel_error", rel_error),
            1 - fraction("confidence", confidence),
            Stream.of(key),
            is_default,
        )

    def child(self, index: int) -> "Effort":
        """The same effort on an independent stream. Indices below 3 are taken."""
        return dataclasses.replace(self, stream=self.stream.child(index))

    def is_rough_enough(self, logs: Limits) -> Any:
        """Whether a probability is under `log_settled`, and known to within a half."""
        return (logs.upper <= self.log_settled) & (relative_half_width(logs) <= 0.5)

    def cap(self, dataset_ns: float) -> int:
        return self.datasets or max(int(float(f"{DEFAULT_WORK_NS / dataset_ns:.0e}")), _LEAST_CAP)

    @property
    def tolerance(self) -> float:
        """The probability that a sampler may neglect: far below what the longest run could see."""
        return TOLERANCE if (self.datasets or 0) <= 10**10 else 1e-18
