"""A user's learner in place of ERM."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np

from ...core.arguments import is_traced
from ...core.caching import remembered
from ...core.codes import Plain
from ...core.errors import InputError, Unavailable
from ...core.samplers import Sampler
from ...core.shapes import power_of_two
from ...core.streams import Stream
from ...core.types import Table
from ...statistics.base import Statistic
from ...statistics.choice import PART_ROUNDING
from ...statistics.linear import LinearStatistic
from ..base import Problem
from ..facts import Facts
from ..literal.gauge import allowed_losses, ordinary_size
from ..literal.sampling import BLOCK_NS
from ..literal.survey import surveyed
from .declarations import check_facts, check_risks, draws_to_check
from .learned_kernel import LearnedKernel
from .pointwise import LOSS_CALL, BlackBox, shapes_of
from .staging import Staged, a_key, staged, staged_number

MAX_DATASET_BYTES = 2**30
_BLOCK_BYTES = 2**18
_CHECKED = 4  # learned hypotheses
_CHECK_SEED = 0xC4EC_0F_1EA2


class CustomLearner(Problem):
    ties: str = eqx.field(static=True)
    sample: Staged
    best_risk: Table | None  # R*
    # Traced once n, and with it the dataset's shape, is known.
    learner: Callable[..., Any] = eqx.field(static=True)
    risk: Callable[..., Any] = eqx.field(static=True)
    loss: Callable[..., Any] | None = eqx.field(static=True)
    declared: Facts = eqx.field(static=True)

    def describe(self) -> str:
        best = "" if self.best_risk is None else f", least possible risk {float(self.best_risk):.6g}"
        return f"Custom problem: a learner in place of ERM{best}"

    def facts(self) -> Facts:
        best = None if self.best_risk is None else float(self.best_risk) + self.declared.approximation
        return dataclasses.replace(self.declared, best_risk=best, exact_erm=False)

    def _served(self, statistic: Statistic) -> LinearStatistic:
        if not (isinstance(statistic, LinearStatistic) and statistic.at_erm):
            raise Unavailable(
                f"{statistic.name} needs a finite class; a learner has excess, estimation and the two gaps"
            )
        if statistic.only_choice and self.best_risk is None:
            raise InputError(
                f"the {statistic.name} of a learner needs best_risk, the least possible risk; "
                "give best_risk=0 if `risk` returns the excess already"
            )
        if not statistic.only_choice and self.loss is None:
            raise InputError(f"the {statistic.name} of a learner needs loss")
        return statistic

    def span(self, n: int, statistic: Statistic) -> tuple[float, float]:
        low, high = self.declared.loss_range or (-np.inf, np.inf)
        if not self._served(statistic).only_choice:
            return low - high, high - low
        assert self.best_risk is not None
        offset = self._offset(self._served(statistic))
        return offset + low - float(self.best_risk), offset + high - float(self.best_risk)

    def _offset(self, statistic: LinearStatistic) -> float:
        return float(statistic.offset(-self.declared.approximation, self.declared.approximation))

    @property
    def _observation_bytes(self) -> int:
        return sum(
            math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(self.sample.result)
        )

    @remembered
    def _functions(self, n: int) -> tuple[Staged, Staged, Staged | None]:
        if n * self._observation_bytes > MAX_DATASET_BYTES:
            raise InputError(f"a learner gets its dataset whole, and at n = {n:,} that is over 1 GiB")
        observation = self.sample.result
        learner = staged("learner(key, dataset)", self.learner, a_key(), shapes_of(observation, first=n))
        loss = None if self.loss is None else staged_number(LOSS_CALL, self.loss, learner.result, observation)
        return learner, staged_number("risk(hypothesis)", self.risk, learner.result), loss

    def _kernel(self, n: int, statistic: LinearStatistic, lanes: int) -> LearnedKernel:
        limits = None if self.declared.loss_range is None else allowed_losses(self.declared.loss_range)
        best, offset = np.float64(0) if self.best_risk is None else self.best_risk, self._offset(statistic)
        return LearnedKernel(
            self.sample, *self._functions(n), best, np.float32(offset), limits, statistic, n, lanes
        )

    @remembered
    def _checked_blur(self, n: int, statistic: LinearStatistic) -> float:
        """Check the declarations on a few learned hypotheses. Returns the rounding in the statistic."""
        kernel = self._kernel(n, statistic, _CHECKED)
        with jax.ensure_compile_time_eval():
            hypotheses, found = _learned(kernel, Stream.of(_CHECK_SEED))
        risks = np.asarray(found, np.float64)
        if not np.isfinite(risks).all():
            raise InputError(
                f"risk must be finite, but a learned hypothesis has risk {risks[~np.isfinite(risks)][0]}"
            )
        blur = PART_ROUNDING * ordinary_size(np.append(risks, kernel.best_risk))
        if kernel.loss is not None:
            box = BlackBox(self.sample, kernel.loss, hypotheses)
            survey = surveyed(box, _CHECKED, draws_to_check(box.point_ns), box.point_ns)
            check_facts(survey, self.declared, "a learned hypothesis")
            check_risks(survey, self.declared, risks, blur, "a learned hypothesis")
            width = float(survey.high.max() - survey.low.min())
            if found.dtype == np.float64:
                blur = min(blur, PART_ROUNDING * width)
            elif blur > 1e-3 * width > 0:
                raise InputError("the risks are too far from 0 for float32: shift the loss, or turn on x64")
            if not statistic.only_choice:
                blur += PART_ROUNDING * width
        if self.best_risk is not None and risks.min() < self.best_risk - 16 * blur:
            raise InputError(
                f"best_risk is given as {float(self.best_risk):.8g}, "
                f"but a learned hypothesis has risk {risks.min():.8g}"
            )
        return blur

    def literal_sampler(self, n: int, statistic: Statistic) -> Sampler:
        served, (learner, risk, loss) = self._served(statistic), self._functions(n)
        point_ns = (
            2.0 + self.sample.program.ns + (0.0 if loss is None or served.only_choice else loss.program.ns)
        )
        dataset_ns = n * point_ns + learner.program.ns + risk.program.ns
        room = min(BLOCK_NS / dataset_ns, _BLOCK_BYTES / (n * self._observation_bytes))
        kernel = self._kernel(n, served, int(np.clip(power_of_two(int(room)), 1, 1024)))
        blur = 0.0 if is_traced(kernel) else self._checked_blur(n, served)
        return Sampler(kernel, Plain(), kernel.lanes, dataset_ns, blur=blur, relative_blur=PART_ROUNDING)


@jax.jit
def _learned(kernel: LearnedKernel, stream: Stream) -> tuple[Any, jax.Array]:
    hypotheses = jax.vmap(kernel.learn)(*kernel.inputs(stream, kernel.n, kernel.lanes))
    return hypotheses, jax.vmap(kernel.risk)(hypotheses)
