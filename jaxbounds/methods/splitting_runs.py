"""A tail from independent runs of splitting."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import numpy as np
from scipy import special

from ..core.errors import Unavailable
from ..core.loop import Totals, run
from ..core.samplers import Sampler
from ..core.streams import Stream
from ..problems.climbing import Climbable
from .evidence import Evidence, Limits
from .question import Effort, Question
from .splitting_ladder import Ladder, Stalled, piloted
from .splitting_moves import RunMoments

METHOD = "splitting"
_LEAST_RUNS = 8
_FIRST_STOP = 24  # runs; fewer would too often stop on a variance that is low by chance
# Parts of a dataset, and datasets in a run. The second serves events that are very deep or abrupt.
_SETTINGS = ((32, 256), (128, 2048))
_LEAST_STANDING = 0.1
_LEAST_SURVIVORS = 8
_PLAIN_REACH = 1500
_LEAST_HITS = 30
_MOST_BYTES = 2**28  # of one run's population


@dataclass(frozen=True)
class Replicated(Evidence):
    """Sums over independent runs, each an unbiased estimate of the probability over exp(log_scale)."""

    guarantee: ClassVar[str] = "asymptotic"
    runs: int
    lanes: int
    total: float
    squares: float
    extinct: int  # runs that never reached the event; they count as 0 in the sums
    log_scale: float
    least_variance: float

    @property
    def effective_sample_size(self) -> Any:
        """Counted in runs."""
        return self.total**2 / self.squares

    def log_limits(self, alpha: float) -> Limits:
        """Student's interval on the log scale, which allows for the runs' skew to the right."""
        mean = self.total / self.runs
        variance = max((self.squares / mean**2 - self.runs) / (self.runs - 1), self.least_variance)
        # The second term matters only when every dataset was in the event, so that the runs agree.
        reach = -special.stdtrit(self.runs - 1, alpha / 2) * np.sqrt(variance / self.runs)
        reach += np.log(2 / alpha) / (self.runs * self.lanes)
        value = np.log(mean) + self.log_scale
        return Limits(*np.minimum([value, value - reach, value + reach], 0).tolist())


@dataclass(frozen=True)
class Climb:
    """Splitting for one question and effort."""

    question: Question
    effort: Effort
    plain: Sampler

    @staticmethod
    def of(question: Question, effort: Effort) -> "Climb":
        plain = question.problem.literal_sampler(question.n, question.statistic)
        if not isinstance(plain.kernel, Climbable):
            raise Unavailable("splitting needs a finite class or a learner: this problem offers no score")
        return Climb(question, effort, plain)

    @property
    def cap(self) -> int:
        return self.effort.cap(self.plain.dataset_ns)

    @property
    def least_plain_probability(self) -> float:
        """Down to here, plain simulation is worth its cost for its better guarantee."""
        assert isinstance(self.plain.kernel, Climbable)
        sweep_cost = self.plain.kernel.climber(0.0, 0.0, _SETTINGS[0][0]).sweep_cost()
        return max(1 / (_PLAIN_REACH * sweep_cost), _LEAST_HITS / self.cap)

    def _afford(self, run_datasets: int) -> int:
        """How many runs the cap allows."""
        if self.cap < _LEAST_RUNS * run_datasets:
            raise Unavailable(f"splitting needs datasets of at least {_LEAST_RUNS * run_datasets:,} here")
        return self.cap // run_datasets

    def _tally(self, cut: float) -> RunMoments:
        cuts = np.array([cut])
        return RunMoments(self.plain.scale.edges(self.question.blurred(cuts, self.plain.blur_at(cuts))))

    def _ladder(self, cut: float, parts: int, lanes: int, stream: Stream, log_floor: float) -> Ladder:
        assert isinstance(self.plain.kernel, Climbable)
        self._afford(lanes)
        climber = self.plain.kernel.climber(cut, 2 * float(self.plain.blur_at(np.array(cut))), parts)
        part = jax.eval_shape(lambda climber: climber.draw_part(stream, np.int32(0), 1), climber)
        size = climber.count * sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(part))
        if size * lanes > _MOST_BYTES:
            raise Unavailable(
                f"a run of splitting would hold {size * lanes:,} bytes; the limit is {_MOST_BYTES:,}"
            )
        return piloted(climber, self._tally(cut).edge, lanes, stream, self.cap // _LEAST_RUNS, log_floor)

    def ladder(self, cut: float, stream: Stream, log_floor: float = -np.inf) -> Ladder:
        try:
            ladder = self._ladder(cut, *_SETTINGS[0], stream.child(1), log_floor)
        except Stalled:
            return self._ladder(cut, *_SETTINGS[1], stream.child(2), log_floor)
        survivors = ladder.lanes * min([*ladder.shares, ladder.hits or 1])
        if ladder.stood >= _LEAST_STANDING and survivors >= _LEAST_SURVIVORS:
            return ladder
        return self._ladder(cut, *_SETTINGS[1], stream.child(2), log_floor)

    def tail(
        self,
        cut: float,
        stream: Stream,
        enough: Callable[[Replicated], bool] | None,
        log_floor: float = -np.inf,
    ) -> Replicated:
        """The pilot gives up on an event that is rarer than exp(`log_floor`)."""
        ladder = self.ladder(cut, stream, log_floor)
        most_runs = self._afford(ladder.datasets)

        def evidence(totals: Totals) -> Replicated:
            runs, (total, squares, lived) = totals.datasets // ladder.lanes, totals.sums.tolist()
            sums = (total, squares, runs - int(lived), ladder.log_reached, ladder.least_variance)
            return Replicated(METHOD, runs * ladder.datasets, runs, ladder.lanes, *sums)

        def stop(totals: Totals) -> bool:
            found = evidence(totals)
            assert enough is not None
            return found.runs >= _FIRST_STOP and (_failed(found) or enough(found))

        attempt_ns = self.plain.dataset_ns * ladder.datasets / ladder.lanes
        sampler = Sampler(ladder.kernel(), self.plain.scale, ladder.lanes, attempt_ns)
        datasets = most_runs * ladder.lanes
        found = evidence(run(sampler, self._tally(cut), stream.child(3), datasets, stop if enough else None))
        if _failed(found):
            raise Unavailable(
                f"splitting died out in {found.extinct} of {found.runs} runs, so it has no estimate"
            )
        return found


def _failed(found: Replicated) -> bool:
    return 2 * found.extinct > found.runs
