"""Build the tables of a dense table's kernel, in its cheapest layout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.shapes import lanes_for, padded
from ...core.slabs import slabs
from ...core.types import Floats
from ...statistics.choice import PART_ROUNDING
from ...statistics.sums import SumsSampler
from .focus import Focus
from .matrix_kernels import FLOAT32_BITS, GROUP, ProductKernel, RowSumKernel
from .matrix_layouts import VECTOR, Layout, Layouts

_MISREAD = 2 * np.exp(-45.0)  # a layout rests on up to two bounds; a tilt's depth adds that of its ceiling


class MatrixSums(Layouts):
    def _scaled(self, unit: float, convert: Callable[[Floats], Any], into: np.ndarray) -> np.ndarray:
        """Fill `into`, of shape (outcomes, hypotheses) with their padding, from the losses in units."""
        for part in slabs(*self.table.shape):
            into[part, : self._rows] = convert(padded(self.table[part], self._rows, axis=1) / unit)
        return into

    def _means(self, centre: Floats, unit: float, real: bool) -> tuple[Floats, Floats, Floats, float]:
        """In units: the totals at `centre`; the means of the rest and of its whole units; the top part."""
        laws = np.stack([centre, self.n * self.weights - centre])
        origin, mean, whole_mean, most_fraction = *np.zeros((3, self.table.shape[1])), 0.0
        for part in slabs(*self.table.shape):
            scaled = self.table[part] / unit
            whole = np.floor(scaled) if real else np.rint(scaled)
            sums = laws[:, part] @ whole
            whole_mean += sums[1]
            if real:
                sums += laws[:, part] @ (fractions := scaled - whole)
                most_fraction = max(most_fraction, fractions.max())
            origin, mean = origin + sums[0], mean + sums[1]
        return origin, mean, whole_mean, most_fraction

    def sampler(self) -> SumsSampler:
        layout, plan, attempt_ns = self.cheapest()
        n, rows, real = self.n, self._rows, self._levels > layout.most_units
        unit = self._top / layout.most_units if real or self.step is None else self.step
        centre = np.round(n * self.weights) * layout.centred
        origin, mean, whole_mean, most_fraction = self._means(centre, unit, real)
        focus, fractions = None, None
        if self.statistic is not None and layout.focused:
            focus = Focus.of(self.statistic, n, self.depth, origin, mean, whole_mean, rows)
            fractions = np.zeros((rows, self._slots + layout.by_rows), np.float32)
            self._scaled(unit, _fractions, fractions.T)
        counts, bias = plan.build()
        kernel: RowSumKernel | ProductKernel
        if layout.by_rows:
            table = self._row_table(layout, unit, real)
            group_type, total_type = (_type_of_sum(table, count) for count in (min(n, GROUP), n))
            lanes = lanes_for(max(table[0].nbytes, plan.most_points), least=16)
            kernel = RowSumKernel(counts, focus, fractions, rows, lanes, table, group_type, total_type)
        else:
            lanes = lanes_for(max(plan.height, rows), 128 if self._slots < 2**16 else 8)
            limbs, centres = self._limbs(layout, unit, real), padded(centre, self._slots, 0).astype(np.int32)
            kernel = ProductKernel(counts, focus, fractions, rows, lanes, limbs, centres, layout.fields)
        part_size = float(most_fraction * (4 * np.sqrt(n) if layout.centred else n))
        return SumsSampler(
            kernel,
            rows,
            lanes,
            unit,
            origin,
            mean,
            attempt_ns,
            plan.acceptance,
            bias + _MISREAD,
            part_size=part_size if real else None,
            part_noise=PART_ROUNDING * (1 + part_size) if layout.centred and real else 0.0,
            most_whole=(self._straying if layout.centred else n) * self._levels,
        )

    def _row_table(self, layout: Layout, unit: float, real: bool) -> np.ndarray:
        slots, rows = self._slots + 1, self._rows
        if real and not layout.focused:
            table = self._scaled(unit, np.floor, np.zeros((slots, 2 * rows), np.float32))
            self._scaled(unit, _fractions, table[:, rows:])
            return table
        kind = np.min_scalar_type(round(self._top / unit))
        table = np.zeros((slots, rows + -rows % (VECTOR // kind.itemsize)), kind)
        return self._scaled(unit, np.floor if real else np.rint, table)

    def _limbs(self, layout: Layout, unit: float, real: bool) -> np.ndarray:
        slots, rows, fields = self._slots, self._rows, layout.fields
        columns, places = -(-rows // fields), 2.0 ** (FLOAT32_BITS // fields * np.arange(fields))

        def packed(scaled: Floats) -> Floats:
            whole = padded(np.floor(scaled) if real else np.rint(scaled), columns * fields, 0, axis=1)
            return places @ whole.reshape(len(whole), fields, columns)

        limbs = np.zeros((columns + rows * (real and not layout.focused), slots), np.float32)
        self._scaled(unit, packed, limbs.T)
        if real and not layout.focused:
            self._scaled(unit, _fractions, limbs[rows:].T)
        return np.ascontiguousarray(limbs.reshape(len(limbs), layout.pieces, -1).swapaxes(0, 1))


def _type_of_sum(table: np.ndarray, count: int) -> np.dtype:
    """The narrowest that holds the sum of so many rows."""
    return table.dtype if table.dtype.kind == "f" else np.min_scalar_type(count * int(table.max()))


def _fractions(scaled: Floats) -> Floats:
    return scaled - np.floor(scaled)
