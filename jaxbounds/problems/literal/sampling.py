"""From a source of losses and its true risks to a sampler."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.arguments import is_traced
from ...core.codes import Levels, Plain, Scale
from ...core.errors import Unavailable
from ...core.samplers import Sampler
from ...core.shapes import power_of_two
from ...core.types import Table
from ...statistics.base import Statistic
from ...statistics.choice import PART_ROUNDING
from ...statistics.linear import LinearStatistic
from ...statistics.sensitivity import sensitivity
from ...statistics.ties import preference, random_tie_bias
from ..facts import Facts
from .gauge import Gauge, ordinary_size
from .kernel import LiteralKernel
from .survey import Source, survey_keys, surveyed

_SLAB_NS = 1e5  # a slab of this much work stays in a core's cache
BLOCK_NS = 5e7
_TRACED_EXAMPLES = 32


class Pointwise(Source, Protocol):
    """A finite class, seen one observation at a time. Only `facts` needs concrete leaves."""

    @property
    def ties(self) -> str: ...

    def true_risks(self) -> tuple[Array, Array]:
        """Every hypothesis's float32 risk, and the approximation error."""

    def facts(self) -> Facts: ...


class Truth(NamedTuple):
    """In float64 on the host, or else traced."""

    risks: Any
    gaps: Any
    approximation: Any
    deviation: Any = None  # of each hypothesis's loss; None when traced


def _shape(n: int, point_ns: float) -> tuple[int, int]:
    """Points in a slab, and datasets in a block. Sizes of n that are near each other share a shape."""
    together = int(np.clip(power_of_two(int(_SLAB_NS / point_ns)), 1, 4096))
    slab = min(16 if n > 64 else 4, max(together, 4))
    lanes = int(np.clip(power_of_two(int(BLOCK_NS / (point_ns * 16 ** np.ceil(np.log2(n) / 4)))), 1, 512))
    lanes = min(lanes, max(together // slab, 1))
    return (slab if n <= 4096 else int(np.clip(together // lanes, slab, 256))), lanes


def scoring_sampler(
    source: Source, gauge: Gauge, truth: Truth, ties: str, point_ns: float, n: int, statistic: Statistic
) -> Sampler:
    """`point_ns` is the modelled time to draw one observation and score every hypothesis on it."""
    on_host, linear = truth.deviation is not None, isinstance(statistic, LinearStatistic)
    offsets, levels, blur = None, None, 0.0
    scale: Scale = Plain()
    if isinstance(statistic, LinearStatistic):
        offsets = statistic.offset(truth.gaps, truth.approximation)
        if on_host and statistic.only_choice:
            values, levels = np.unique(offsets, return_inverse=True)
            scale = Levels(values)
    centred = truth.risks - (gauge.origin if on_host else jnp.asarray(gauge.origin, truth.risks.dtype))
    if on_host and levels is None:
        spread = truth.deviation / np.sqrt(n)
        blur = PART_ROUNDING * ordinary_size(abs(centred if linear else truth.risks) + 4 * spread)
        blur += float(gauge.error)
        blur = blur if linear else sensitivity(statistic, truth.risks, truth.approximation, spread, blur)
    xp, ranks = np if on_host else jnp, preference(ties, truth.gaps)

    def single(table: Any) -> Table | None:
        return None if table is None else xp.asarray(table, np.float32)

    slab, lanes = _shape(n, point_ns)
    kernel = LiteralKernel(
        source,
        gauge,
        np.int32(n),
        risks=single(centred),
        approximation=single(truth.approximation),
        offsets=single(offsets),
        levels=single(levels),
        ranks=ranks,
        by_rank=xp.argsort(ranks).astype(np.int32),
        statistic=statistic,
        random_ties=ties == "random",
        slab=slab,
        lanes=lanes,
    )
    return Sampler(
        kernel,
        scale,
        lanes,
        attempt_ns=n * point_ns + 5.0 * len(ranks),
        relative_bias=(ties == "random") * random_tie_bias(len(ranks)),
        blur=blur,
        relative_blur=PART_ROUNDING if levels is None else 0.0,
    )


def traced_examples(source: Source) -> Array:
    return jax.vmap(source.draw_losses)(survey_keys(0, _TRACED_EXAMPLES))


def traced_truth(risks: Array, approximation: Any, spread: Any) -> Truth:
    """Nothing can be raised under a trace, so risks whose rounding would show beside `spread` become NaN."""
    spread, rounding = jnp.asarray(spread, risks.dtype), float(jnp.finfo(risks.dtype).eps) * abs(risks).min()
    risks = jnp.where((spread > 0) & (rounding > 1e-3 * (spread + jnp.ptp(risks))), jnp.nan, risks)
    return Truth(risks, risks - risks.min(), jnp.asarray(approximation, risks.dtype))


def literal_sampler(problem: Pointwise, hypotheses: int, n: int, statistic: Statistic) -> Sampler:
    if is_traced(problem):
        losses = traced_examples(problem)
        gauge, truth = Gauge.traced(losses), traced_truth(*problem.true_risks(), jnp.ptp(losses))
    else:
        facts, examples = problem.facts(), surveyed(problem, hypotheses).examples
        gauge = Gauge.fitted(examples)
        truth = Truth(facts.risks, facts.gaps, facts.approximation, np.sqrt(facts.variances))
        if np.spacing(np.float32(abs(gauge.origin))) > 1e-3 * np.ptp(examples) > 0 and gauge.most_slack > 1:
            raise Unavailable(
                "the losses are too far from 0 to be drawn one at a time in float32; shift them"
            )
    return scoring_sampler(problem, gauge, truth, problem.ties, 20.0 + 0.5 * hypotheses, n, statistic)
