"""Thresholds on a line: total losses are a walk over the cells between neighbouring thresholds."""

from functools import cached_property

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from ...core.alias import RESOLUTION
from ...core.arrays import lookup, lowest_point, running_total
from ...core.count_plans import cheapest_plan
from ...core.counts import CountKernel
from ...core.laws import FiniteLaws
from ...core.shapes import bucket, few_shapes, lanes_for, padded
from ...core.streams import Stream
from ...core.types import Floats, Ints, Table
from ...statistics.sums import Sums, SumsKernel, SumsSampler
from ..exact.offers import walk_law
from ..exact_law import ExactLaw, Setting
from .model import Mixture
from .outcomes import OutcomeModel

_FOLD_NS, _TOTALS_NS = 0.2, 0.8  # for each cell
_COMPONENT_NS = 3.0


class WalkKernel(SumsKernel):
    counts: CountKernel
    positions: Table | None  # None when hypothesis j is at cell j
    lanes: int = eqx.field(static=True)
    step_type: type = eqx.field(static=True)

    def draw(self, stream: Stream) -> Sums:
        steps, accepted = self.counts.draw_differences(stream, self.lanes, self.step_type)

        def downs(net: Array) -> Array:
            return (self.counts.n >> 1) - (net >> 1)

        def least_key(scales: Array, offsets: Array) -> Array:
            if self.positions is not None:  # each cell takes the least offset of its hypotheses
                offsets = jnp.full_like(offsets, offsets.max()).at[:, self.positions].min(offsets)
            lowest, net = lowest_point(steps, scales, offsets)
            return lowest + scales[:, 0] * downs(net)

        # The totals are compiled only if something reads them.
        heights = running_total(steps.astype(jnp.int32))
        totals = heights + downs(heights[-1])
        return Sums(
            totals if self.positions is None else lookup(totals, self.positions), None, accepted, least_key
        )


class WalkModel(OutcomeModel):
    """Hypothesis j loses 1 on the `up` points of cells 0…positions[j], and on the `down` points of the rest.

    So in cell 0 every hypothesis loses on an up point and none on a down point: it holds what lies outside
    the outermost thresholds. Outcomes are the cells' up points, then their down points.
    """

    step = 1.0

    def __init__(self, up: Floats, down: Floats, positions: Ints, rounding: float) -> None:
        self.up, self.down, self.positions, self.rounding = up, down, positions, rounding
        self.weights = np.concatenate([up, down])

    def columns(self, hypotheses: Ints) -> Floats:
        left = np.arange(len(self.up))[:, None] <= self.positions[hypotheses]
        return np.concatenate([left, ~left]).astype(np.float64)

    def risks_under(self, weights: Floats) -> Floats:
        return self._mass_lost(*weights.reshape(2, -1))

    def _mass_lost(self, up: Floats, down: Floats) -> Floats:
        return (_running(up) + np.append(_running(down[:0:-1])[::-1], 0))[self.positions]

    @cached_property
    def losses(self) -> FiniteLaws:  # type: ignore[override]
        chances = [self._mass_lost(self.down, self.up), self._mass_lost(self.up, self.down)]
        return FiniteLaws(np.array([[0.0], [1.0]]), np.array(chances))

    @cached_property
    def excess_losses(self) -> FiniteLaws:  # type: ignore[override]
        start = self.positions[self.best] + 1

        def between(right: Floats, left: Floats) -> Floats:
            leftward = _running(left[1:start][::-1])[::-1]
            return np.concatenate([leftward, [0], _running(right[start:])])[self.positions]

        better, worse = between(self.down, self.up), between(self.up, self.down)
        same = np.where(1 - better - worse > 2.0**-50, 1 - better - worse, 0)
        return FiniteLaws(np.array([[-1.0], [0.0], [1.0]]), np.array([better, same, worse]))

    def restricted(self, keep: Ints, relative: bool) -> "WalkModel":
        ends, positions = np.unique(self.positions[keep], return_inverse=True)
        starts = np.concatenate([[0], ends + 1])
        up, down = (np.add.reduceat(np.append(side, 0), starts) for side in (self.up, self.down))
        always, never = up[0] + down[-1], down[0] + up[-1]
        up[0], down[0] = (0, always + never) if relative else (always, never)
        return WalkModel(up[:-1], down[:-1], positions, self.rounding)

    def exact_law(self, setting: Setting) -> ExactLaw:
        return walk_law(self, setting)

    def sums_sampler(self, n: int, mixture: Mixture | None, depth: float) -> SumsSampler:
        weights, shares = self.component_weights(mixture)
        rows = bucket(len(self.positions))
        weights = padded(weights.reshape(len(shares), 2, -1), rows, 0, axis=2).reshape(len(shares), -1)
        scoring_ns = rows * (_FOLD_NS if mixture is None else _FOLD_NS + _TOTALS_NS)
        plan = cheapest_plan(n, weights, shares, scoring_ns + len(shares) * _COMPONENT_NS)
        counts, bias = plan.build()
        lanes = lanes_for(plan.height)
        in_order = np.array_equal(self.positions, np.arange(len(self.positions)))
        positions = None if in_order else padded(self.positions, rows).astype(np.int32)
        fullest = min((weights[:, :rows] + weights[:, rows:]).max(), 1)
        overflow = rows * float(special.bdtrc(min(np.iinfo(np.int8).max, n), n, fullest))
        narrow = overflow < RESOLUTION and not few_shapes.get()
        wide = np.int16 if n < 2**15 and not few_shapes.get() else np.int32
        return SumsSampler(
            WalkKernel(counts, positions, lanes, np.int8 if narrow else wide),
            rows,
            lanes,
            unit=1.0,
            origin=np.zeros(len(self.positions)),
            mean=n * self.losses.mean,
            attempt_ns=plan.attempt_ns + scoring_ns,
            acceptance=plan.acceptance,
            bias=bias + narrow * overflow,
            most_whole=n,
        )


def _running(masses: Floats) -> Floats:
    """Cumulative sums whose error does not grow with their number: the coarse parts add exactly."""
    coarse = np.round(masses * 2.0**40) / 2.0**40
    return np.cumsum(coarse) + np.cumsum(masses - coarse)
