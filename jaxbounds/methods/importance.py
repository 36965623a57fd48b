"""Importance sampling from a problem's mixture of tilts."""

import functools

import numpy as np

from ..core.errors import Unavailable
from ..core.samplers import Sampler
from ..core.shapes import using_few_shapes
from ..core.types import Floats
from .base import Method
from .evidence import Evidence, Known, KnownQuantity, Quantity
from .monte_carlo import MonteCarlo
from .question import Effort, Question
from .ranges import falling_point
from .sampled_mean import sampled_mean
from .sampled_radius import sampled_radius
from .sampled_tails import pilot_tails, sampled_tails

# Cuts share a run while their Chernoff bounds are within this many nats of the first one's.
_SHARED_NATS = 1.0
_PILOT_DATASETS = 2**14


class Importance(Method):
    name = "importance"

    def tails(self, question: Question, cuts: Floats, effort: Effort) -> list[Evidence]:
        # Each cut has a tilt of its own, and default runs are mostly shorter than a compilation.
        with using_few_shapes(len(cuts) > 1 and effort.is_default):
            return self._tails(question, cuts, effort)

    def _tails(self, question: Question, cuts: Floats, effort: Effort) -> list[Evidence]:
        ceilings = (
            np.minimum([question.log_ceiling(cut) for cut in cuts], 0) if len(cuts) > 1 else np.zeros(1)
        )
        found: list[Evidence] = []
        while (first := len(found)) < len(cuts):
            sampler = question.problem.tilted_sampler(question.n, question.statistic, float(cuts[first]))
            if sampler is None:
                return found + [Known.settled(self.name, certain=False)] * (len(cuts) - first)
            count = int(np.cumprod(ceilings[first:] >= ceilings[first] - _SHARED_NATS).sum())
            group = cuts[first : first + count]
            # The bounds can hide a cut that is far rarer than its neighbour. A pilot finds those.
            if count > 1:
                pilot = effort.child(2**20 + first)
                totals = pilot_tails(self.name, sampler, question, group, _PILOT_DATASETS, pilot).total
                group = group[: max(int((totals > totals[0] / 8).sum()), 1)]
            run = sampled_tails(
                self.name, sampler, question, group, effort.child(3 + first) if first else effort
            )
            found += [run.at(index) for index in range(len(group))]
        return found

    def radius(self, question: Question, delta: float, effort: Effort) -> Quantity:
        log_delta = np.log(delta)
        limits = [question.span[1]]  # each t at which a ceiling was seen to be at most δ

        def sampler_from(t: float) -> Sampler | None:
            return _tilted(question, t) if t > -np.inf else MonteCarlo().sampler(question, effort)

        def noted(t: float, log_ceiling: float) -> float:
            if log_ceiling <= log_delta:
                limits.append(t)
            return log_ceiling

        def cheap(t: float) -> float:
            return noted(t, question.log_ceiling(float(question.cuts(np.array(t)))))

        def sharp(t: float) -> float:
            sampler = sampler_from(t)
            return noted(t, (sampler.log_ceiling or 0.0) + np.log1p(sampler.bias) if sampler else -np.inf)

        @functools.cache
        def guess(headroom: float) -> tuple[float, float]:
            level, start = log_delta + headroom, question.span[0]
            if level < 0:
                start = falling_point(cheap, question.span, level, 1e-6)[0]
                if sharp(start) < level - np.log(10):
                    start = falling_point(sharp, (question.span[0], start), level, 1e-3)[0]
            return start, min(limits)

        return sampled_radius(self.name, sampler_from, question, delta, effort, guess)

    def mean(self, question: Question, effort: Effort) -> Quantity:
        """The least value, plus a weighted mean of the distance above it."""
        low, high = question.span
        if not np.isfinite(high - low):
            raise Unavailable("importance sampling of a mean needs a bounded statistic; use 'mc'")
        if (sampler := _tilted(question, low)) is None:
            return KnownQuantity(self.name, 0, "exact", low, low, low)
        return sampled_mean(self.name, sampler, question, effort)


def _tilted(question: Question, t: float) -> Sampler | None:
    return question.problem.tilted_sampler(question.n, question.statistic, float(question.cuts(np.array(t))))
