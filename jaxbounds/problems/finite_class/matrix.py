"""The model of a dense table of losses."""

import hashlib
from functools import cached_property

import numpy as np

from ...core.lattices import lattice_step
from ...core.laws import FiniteLaws
from ...core.slabs import slabs
from ...core.types import Floats, Ints
from ...statistics.linear import LinearStatistic
from ...statistics.sums import SumsSampler
from ..exact.offers import table_law
from ..exact_law import ExactLaw, Setting
from .matrix_sums import MatrixSums
from .model import Mixture
from .outcomes import OutcomeModel

_SOME_OUTCOMES = 128


class MatrixModel(OutcomeModel):
    """`table` holds each loss less `floor`, the least of them, with one row for each distinct outcome."""

    def __init__(self, losses: Floats, weights: Floats, rounding: float) -> None:
        table = np.ascontiguousarray(losses[weights > 0])
        self.floor, self.rounding = float(table.min()), rounding
        table -= self.floor
        self.step = lattice_step(table, rounding)
        if self.step is not None:
            for part in slabs(*table.shape):
                table[part] = np.rint(table[part] / self.step) * self.step
        self.table, self.weights = _merged(table, weights[weights > 0])
        # Drawing from a dense table costs far more than solving a tilt, until the table is huge.
        self.many_tilts = max(2e9 / (self.table.size + 1e6), 100)

    def columns(self, hypotheses: Ints) -> Floats:
        return self.table[:, hypotheses]

    def risks_under(self, weights: Floats) -> Floats:
        return weights @ self.table

    @cached_property
    def losses(self) -> FiniteLaws:  # type: ignore[override]
        return self._laws(np.zeros((len(self.table), 1)), self.floor)

    @cached_property
    def excess_losses(self) -> FiniteLaws:  # type: ignore[override]
        return self._laws(self.table[:, [self.best]], 0.0)

    def _laws(self, base: Floats, shift: float) -> FiniteLaws:
        """Of loss − base + shift. On a coarse lattice, a law has far fewer values than the table has rows."""
        (outcomes, hypotheses), step = self.table.shape, self.step
        low, high = (self.table.min(1) - base[:, 0]).min(), (self.table.max(1) - base[:, 0]).max()
        if step is None or 4 * (high - low) / step > outcomes:
            return FiniteLaws(self.table - (base - shift), self.weights[:, None])
        levels = np.arange(round(low / step), round(high / step) + 1)
        chances = np.zeros(len(levels) * hypotheses)
        # Slabs as tall as the law keep adding up their laws cheaper than counting.
        for part in slabs(outcomes, hypotheses, least=len(levels)):
            places = np.rint((self.table[part] - base[part]) / step - levels[0]) * hypotheses + np.arange(
                hypotheses
            )
            weights = np.repeat(self.weights[part], hypotheses)
            chances += np.bincount(places.astype(np.intp).ravel(), weights, len(chances))
        return FiniteLaws(shift + step * levels[:, None], chances.reshape(-1, hypotheses))

    def restricted(self, keep: Ints, relative: bool) -> "MatrixModel":
        if not relative and np.array_equal(keep, np.arange(self.table.shape[1])):
            return self
        table = self.table.take(keep, axis=1)
        if relative:
            table -= table.min(axis=1, keepdims=True)
        return MatrixModel(table, self.weights, self.rounding)

    def some_outcomes(self) -> Floats:
        return self.floor + self.table[:: len(self.table) // _SOME_OUTCOMES + 1]

    def exact_law(self, setting: Setting) -> ExactLaw:
        return table_law(self, setting)

    def sums_sampler(self, n: int, mixture: Mixture | None, depth: float) -> SumsSampler:
        laws = self.component_weights(mixture)
        return MatrixSums(self.table, self.step, self.weights, *laws, n, depth).sampler()

    def focused_sampler(self, n: int, depth: float, statistic: LinearStatistic) -> SumsSampler:
        laws = self.component_weights(None)
        return MatrixSums(self.table, self.step, self.weights, *laws, n, depth, statistic).sampler()


def _merged(table: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Merge outcomes whose rows are equal."""
    first_seen: dict[bytes, int] = {}
    firsts = [first_seen.setdefault(hashlib.sha256(row).digest(), index) for index, row in enumerate(table)]
    if len(first_seen) == len(table):
        return table, weights
    rows, group = np.unique(firsts, return_inverse=True)
    # bincount adds one weight at a time; counting in whole 2⁻⁴⁰ths first keeps that exact.
    coarse = np.floor(weights * 2.0**40) / 2.0**40
    return table[rows], np.add(np.bincount(group, coarse), np.bincount(group, weights - coarse), dtype=float)
