"""The expectation of a statistic from one run of a sampler, plain or tilted."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from ..core.errors import Unavailable
from ..core.intervals import sequential_half_width
from ..core.loop import Totals, run
from ..core.samplers import Draws, Sampler
from ..core.tallies import Moments
from ..core.types import Table
from .evidence import Limits, Quantity, relative_error
from .question import Effort, Question
from .ranges import FLOAT32_SUMS, narrowed_span, pilot_moments, spread
from .stopping import stopping_rule

_LEAST_WIDTH, _MOST_WIDTH = 1e-18, 1e30  # the device's values are float32
_RANGE_DATASETS = 12  # the range adds about this many widths, over the datasets, to a half-width
_NARROWING_NS = 2e9  # what the range may cost a run before a narrower one is worth finding
_LOG_CLIPPED = np.log(1e-24)
# A short run that has met no rare, large value looks precise. An unbounded mean gets at least this work.
_UNBOUNDED_NS = 2e8


class _Terms(Moments):
    """Moments of weight × (value − origin), once the value is clipped."""

    origin: Table
    ends: Table

    def row(self, draws: Draws) -> Array:
        value = jnp.clip(draws.value, self.ends[0], self.ends[1]) - self.origin
        return super().row(draws._replace(value=value if draws.weight is None else value * draws.weight))

    @staticmethod
    def of(centre: float, width: float, ends: tuple[float, float] = (-np.inf, np.inf)) -> "_Terms":
        return _Terms(*(np.array(each, np.float32) for each in (0, width, centre, ends)))


@dataclass(frozen=True)
class Mean(Quantity):
    """Sums of (value − centre) / width. The width is the terms' range, if that is finite."""

    total: float
    squares: float
    centre: float
    width: float
    low: float
    high: float
    bias: float

    def limits(self, alpha: float) -> Limits:
        mean, square = self.total / self.datasets, self.squares / self.datasets
        if self.guarantee == "asymptotic":
            # Values that never varied say nothing of how far a rare one might be.
            variance, freedom = square - mean**2, self.datasets - 1
            varied = freedom and variance > FLOAT32_SUMS * square
            half_width = (
                -special.stdtrit(freedom, alpha / 2) * np.sqrt(variance / freedom) if varied else np.inf
            )
        else:
            half_width = sequential_half_width(self.total, self.squares, self.datasets, alpha)
        half_width = self.width * (half_width + FLOAT32_SUMS * np.sqrt(square)) + self.bias
        value = self.centre + self.width * mean
        return Limits(*np.clip([value, value - half_width, value + half_width], self.low, self.high).tolist())


def _range_is_costly(sampler: Sampler, question: Question, centre: float, effort: Effort) -> bool:
    """Whether a bounded statistic's span so dwarfs its mean that it would set the length of the run."""
    if effort.rel_error is None:
        return False
    width = question.span[1] - question.span[0]
    size = abs(pilot_moments(sampler, _Terms.of(centre, width), effort)[0]) + abs(centre) / width
    return bool(_RANGE_DATASETS * sampler.dataset_ns > _NARROWING_NS * effort.rel_error * size)


def sampled_mean(method: str, sampler: Sampler, question: Question, effort: Effort) -> Mean:
    """A tilted sampler must serve every value above the least."""
    (low, high), (first, last) = question.span, spread(sampler, question, effort)
    if not _LEAST_WIDTH <= last - first <= _MOST_WIDTH:
        raise Unavailable(f"{question.statistic.name} spans {last - first:g}, which float32 cannot average")
    bounded, tilted = np.isfinite(high - low), sampler.log_ceiling is not None
    centre = low if tilted else float(np.clip(0, low, high) if bounded else (first + last) / 2)
    log_ceiling, clipped = sampler.log_ceiling or 0.0, 0.0
    if bounded and _range_is_costly(sampler, question, centre, effort):
        first, last = narrowed_span(question, _LOG_CLIPPED + log_ceiling)
        first, last = min(first, centre), max(last, centre + _LEAST_WIDTH)
        clipped = 2 * (high - low) * np.exp(_LOG_CLIPPED)
    width = (last - first) + FLOAT32_SUMS * (last - first + abs(centre))
    terms = _Terms.of(centre, width, (first, last) if bounded else (-np.inf, np.inf))
    guarantee, ceiling = "finite-sample" if bounded else "asymptotic", float(np.exp(log_ceiling))
    bias = ceiling * (width * sampler.bias + sampler.blur + FLOAT32_SUMS * abs(centre) + clipped)
    cap = effort.cap(sampler.dataset_ns)
    least_datasets = 0 if bounded else min(_UNBOUNDED_NS / sampler.dataset_ns, cap)

    def evidence(totals: Totals) -> Mean:
        total, squares = totals.sums.tolist()
        error = bias + sampler.relative_bias * ceiling * width * np.sqrt(squares / totals.datasets)
        return Mean(
            method, totals.datasets, guarantee, total, squares, centre, ceiling * width, low, high, error
        )

    def error(totals: Totals) -> float:
        early = totals.datasets < least_datasets
        return np.inf if early else relative_error(evidence(totals).limits(effort.alpha))

    return evidence(run(sampler, terms, effort.stream, cap, stopping_rule(error, effort, cap)))
