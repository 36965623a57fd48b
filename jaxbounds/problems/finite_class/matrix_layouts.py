"""Choose the cheapest exact way to a dense table's total losses.

Losses are split into whole units, few enough that their float32 product is exact, and fractions of a unit.
Losses on a lattice have no fractions, and the others get 24 more bits from them: 36 in all at n = 4096.
Costs are nanoseconds of one CPU core, from a fixed model.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.count_plans import CountPlan, cheapest_plan, points_plan
from ...core.errors import InputError
from ...core.shapes import bucket, few_shapes, padded
from ...core.types import Floats
from ...statistics.linear import LinearStatistic
from .focus import passes_needed
from .matrix_kernels import FLOAT32_BITS, GROUP

_EXACT_FLOAT32 = 2**FLOAT32_BITS - 1
_CENTRED_FROM = 4096  # past this n, counts less their means leave more bits for the losses
_MOST_ROUGH_UNITS = (2**16 - 1) // GROUP
_MOST_PIECES, _MOST_FIELDS, _LEAST_PIECE = 64, 4, 32
VECTOR = 32  # bytes
_MULTIPLY_NS, _COUNT_NS, _FRACTION_NS = 0.025, 0.4, 0.7  # for each outcome
_READ_NS, _PIECE_NS, _SCAN_NS = 1.5, 0.5, 0.25  # for each hypothesis
_POINT_NS = 2.1


def _byte_ns(size: float) -> float:
    """To add a byte of a random row, in a table of this many bytes."""
    return 0.015 if size < 2**19 else 0.025 if size < 2**23 else 0.055


class Layout(NamedTuple):
    scoring_ns: float
    by_rows: bool
    most_units: int
    centred: bool = False
    pieces: int = 1
    fields: int = 1
    focused: bool = False


@dataclass(frozen=True)
class Layouts:
    """`weights` is the outcomes' true law; datasets are drawn from `components`, mixed by `shares`.

    Given a `statistic`, totals that cannot decide it may be left rough.
    """

    table: Floats
    step: float | None
    weights: Floats
    components: Floats
    shares: Floats
    n: int
    depth: float
    statistic: LinearStatistic | None = None

    @property
    def _rows(self) -> int:
        return bucket(self.table.shape[1])

    @property
    def _slots(self) -> int:
        return 2 * bucket(-(-len(self.table) // 2))

    @cached_property
    def _top(self) -> float:
        return float(self.table.max())

    @cached_property
    def _levels(self) -> float:
        return round(self._top / self.step) if self.step else np.inf

    @cached_property
    def _passes(self) -> Callable[[float], float]:
        assert self.statistic is not None
        return passes_needed(self.table, self.weights, self.n, self.depth, self.statistic)

    @property
    def _may_focus(self) -> bool:
        return self.statistic is not None and self._rows > 16 and not few_shapes.get()

    @property
    def _straying(self) -> float:
        """A bound on Σ|count − centre|, by McDiarmid's inequality, under the true law or a tilt this deep."""
        n, outcomes = self.n, len(self.table)
        return min(np.sqrt(n * outcomes) + np.sqrt(2 * n * self.depth) + np.sqrt(90 * n), 2 * n) + outcomes

    def _swing(self) -> float:
        """Under the true law, McDiarmid's bound on Σ (count − centre)·loss / top over any set of outcomes."""
        means = self.n * self.weights
        one_sided = np.sqrt(means) / 2 + abs(means - np.round(means))
        depth = self.depth + np.log(2 * self.table.shape[1])
        return float((one_sided @ self.table).max() / self._top + np.sqrt(self.n * depth / 2))

    @cached_property
    def _loads(self) -> Floats:
        laws = np.vstack([self.weights, self.components])
        return padded(laws * (self.table.max(1) / (self._top or 1)), self._slots, 0, axis=1)

    def _fullest(self, pieces: int) -> float:
        """Bernstein's bound on any total in a piece, over the top loss, under the true law or a component."""
        mean = self.n * self._loads.reshape(len(self._loads), pieces, -1).sum(2).max()
        depth = self.depth + np.log(pieces)
        return float(min(mean + np.sqrt(2 * mean * depth) + depth, self.n))

    def _products(self) -> Iterator[Layout]:
        rows, slots, centred = self._rows, self._slots, self.n > _CENTRED_FROM

        def cost(columns: int, pieces: int, limbs: int = 1) -> float:
            limb_ns = columns * slots * _MULTIPLY_NS + rows * (_READ_NS + (pieces - 1) * _PIECE_NS)
            return slots * _COUNT_NS + limbs * limb_ns

        units = int(_EXACT_FLOAT32 // (self._straying if centred else self.n))
        if units < 1:
            raise InputError(
                f"n = {self.n:,} is too large to simulate exactly with {len(self.table):,} distinct outcomes"
            )
        yield Layout(cost(rows, 1, 1 + (self._levels > units)), False, units, centred)
        if self._levels > units and self._may_focus:
            finer = max(int(_EXACT_FLOAT32 // self._swing()), units) if centred else units
            if self._levels <= finer:
                yield Layout(cost(rows, 1), False, finer, centred)
            else:
                refining = (1 + self._passes(self._top / finer)) * (slots * _FRACTION_NS + rows * _SCAN_NS)
                yield Layout(cost(rows, 1) + refining, False, finer, centred, focused=True)
        for pieces in (1 << power for power in range(_MOST_PIECES.bit_length())):
            if self._levels > units or slots % pieces or slots < pieces * _LEAST_PIECE or few_shapes.get():
                break
            bits = int(self._fullest(pieces) * max(self._levels, 1)).bit_length()
            if (fields := min(FLOAT32_BITS // bits, _MOST_FIELDS)) > 1:
                yield Layout(cost(-(-rows // fields), pieces), False, units, False, pieces, fields)

    def _row_sums(self) -> Iterator[Layout]:
        rows, n, units = self._rows, self.n, _EXACT_FLOAT32 // self.n

        def cost(size: int, limbs: int = 2) -> float:
            width = max(rows, VECTOR) * size  # short rows are padded, or else not vectorised
            return bucket(n) * width * _byte_ns(width * self._slots) + limbs * rows * _READ_NS

        if self._levels <= units:
            yield Layout(cost(np.min_scalar_type(int(self._levels)).itemsize, 1), True, units)
        elif n <= _CENTRED_FROM:
            yield Layout(cost(8), True, units)
            if self._may_focus and rows * self._slots < 2**30:
                units = min(units, _MOST_ROUGH_UNITS)
                pass_ns = n * 80 * _byte_ns(4 * rows * self._slots) + rows * _SCAN_NS
                refining = self._passes(self._top / units) * pass_ns
                yield Layout(cost(2, 0) + 2 * rows * _SCAN_NS + refining, True, units, focused=True)

    def _planned(self, layout: Layout) -> tuple[Layout, CountPlan, float]:
        """With its plan for the counts, and the cost of an attempt."""
        components = padded(self.components, self._slots, 0, axis=1)
        if layout.by_rows:
            plan = points_plan(self.n, components, self.shares)
            return layout, plan, layout.scoring_ns + plan.most_points * _POINT_NS
        plan = cheapest_plan(self.n, components, self.shares, layout.scoring_ns)
        return layout, plan, layout.scoring_ns + plan.attempt_ns

    def cheapest(self) -> tuple[Layout, CountPlan, float]:
        product, options = min(self._products()), [*map(self._planned, self._row_sums())]
        if all(attempt_ns > product.scoring_ns for _, _, attempt_ns in options):  # planning counts takes time
            options.append(self._planned(product))
        return min(options, key=lambda option: option[2] / option[1].acceptance)
