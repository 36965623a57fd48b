"""Tail probabilities from one run of a sampler, plain or tilted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.loop import Totals, run
from ..core.samplers import Sampler
from ..core.shapes import padded
from ..core.tallies import Exceedances
from ..core.types import Floats, Ints
from .evidence import Sampled, relative_half_width
from .question import Effort, Question
from .stopping import stopping_rule

_PILOT_HITS = 30
_ROUGH_SHARE = 0.003  # of the cap, which a pilot may spend, and a run before a rough value may end it
ROOM = 255  # for cuts, in default runs and radii: most are shorter than compiling another tally


@dataclass(frozen=True)
class TailRun:
    """The events "statistic > cut" under one sampler, ready to be tallied."""

    method: str
    sampler: Sampler
    tally: Exceedances
    which: Ints  # each cut's place among the tally's edges

    @staticmethod
    def of(method: str, sampler: Sampler, cuts: Floats, room: int) -> "TailRun":
        """Runs with the same `room` for cuts share a compiled kernel."""
        ascending, which = np.unique(cuts, return_inverse=True)
        ascending = padded(ascending, max(len(ascending), room))
        return TailRun(method, sampler, Exceedances.of(sampler.scale.edges(ascending)), which)

    @staticmethod
    def passing(method: str, sampler: Sampler, question: Question, cuts: Floats, effort: Effort) -> "TailRun":
        """For cuts that have not yet been moved by the sampler's rounding."""
        room = ROOM if effort.is_default else 0
        return TailRun.of(method, sampler, question.blurred(cuts, sampler.blur_at(cuts)), room)

    def evidence(self, totals: Totals, sequential: bool, bet: Floats | None = None) -> Sampled:
        total, *squares = self.tally.sums(totals.sums)[:, self.which]
        return Sampled(
            self.method,
            totals.datasets,
            total,
            squares[0] if squares else None,
            self.sampler.log_ceiling or 0.0,
            sequential,
            self.sampler.bias,
            self.sampler.relative_bias,
            bet,
        )


def sampled_tails(method: str, sampler: Sampler, question: Question, cuts: Floats, effort: Effort) -> Sampled:
    tails = TailRun.passing(method, sampler, question, cuts, effort)
    cap, rel_error = effort.cap(sampler.dataset_ns), effort.rel_error
    bet = None if rel_error is None else np.minimum(rel_error * _mean_over_variance(tails, effort, cap), 0.5)

    def evidence(totals: Totals) -> Sampled:
        return tails.evidence(totals, sequential=rel_error is not None, bet=bet)

    def errors(totals: Totals) -> Floats:
        return relative_half_width(evidence(totals).log_limits(effort.alpha))

    def excused(totals: Totals) -> Any:
        tried = totals.datasets >= _ROUGH_SHARE * cap
        return tried and effort.is_rough_enough(evidence(totals).log_limits(effort.alpha))

    enough = stopping_rule(errors, effort, cap, excused)
    return evidence(run(sampler, tails.tally, effort.stream, cap, enough))


def pilot_tails(
    method: str, sampler: Sampler, question: Question, cuts: Floats, datasets: int, effort: Effort
) -> Sampled:
    """A run of fixed length, to steer another. It needs a stream of its own."""
    tails = TailRun.passing(method, sampler, question, cuts, effort)
    return tails.evidence(run(sampler, tails.tally, effort.stream, datasets), sequential=False)


def _mean_over_variance(tails: TailRun, effort: Effort, cap: int) -> Floats:
    """Of the terms that a run adds up. It is 1 for rare hits; for weights, an independent pilot tells."""
    if tails.sampler.log_ceiling is None:
        return np.ones(len(tails.which))

    def enough(totals: Totals) -> bool:
        return bool(tails.evidence(totals, True).effective_sample_size.min() >= _PILOT_HITS)

    totals = run(tails.sampler, tails.tally, effort.stream.child(2), int(_ROUGH_SHARE * cap) + 1, enough)
    pilot = tails.evidence(totals, sequential=True)
    assert pilot.squares is not None
    return np.maximum(pilot.total / np.maximum(pilot.squares, 1e-30), 1)
