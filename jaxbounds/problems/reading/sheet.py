"""Cells as they were given, before anything is decided about the columns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arguments import precision_of
from ...core.binomial import EPSILON
from ...core.errors import InputError
from ...core.types import Floats

MAX_OUTCOMES = 5_000_000
MAX_HYPOTHESES = 100_000
MAX_CELLS = 50_000_000
TEXTS_KEPT = 100
_MOST_NAMED = 40  # in one message
_TRUTH_VALUES = {
    spell(str(value)): float(value) for value in (True, False) for spell in (str, str.lower, str.upper)
}


@dataclass(frozen=True)
class Sheet:
    values: Floats  # NaN where a cell holds no number
    names: list[str] | None = None
    texts: dict[int, dict[int, str]] = field(default_factory=dict)  # by column and row: its first such cells
    precision: float = EPSILON
    place: Callable[[int], str] = "row {}".format
    last_cells: tuple[str, ...] = ()  # of a text file, whose last row may hold totals
    index: list[int] = field(default_factory=list)  # columns that the file itself declares to be its index

    def column(self, index: int) -> str:
        named = self.names is not None and self.names[index]
        return f"column {named!r:.60}" if named else f"column {index} (counting from 0)"

    def handles(self, columns: list[int]) -> list[str | int]:
        """What `ignore` and `keep` would call these columns, or the first of them."""
        names = self.names or [""] * self.values.shape[1]
        return [names[index] if 0 < len(names[index]) <= 60 else index for index in columns[:_MOST_NAMED]]


def require_size(rows: int, columns: int, what: str = "losses") -> None:
    if rows > MAX_OUTCOMES or columns > MAX_HYPOTHESES or rows * columns > MAX_CELLS:
        raise InputError(
            f"{what} has {rows:,} rows and {columns:,} columns; the limits are {MAX_OUTCOMES:,} rows, "
            f"{MAX_HYPOTHESES:,} columns and {MAX_CELLS:,} cells"
        )


def require_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(f"losses must be a table of outcomes × hypotheses, got shape {shape}")
    if 0 in shape:
        raise InputError(f"losses is empty: it has {shape[0]} rows and {shape[1]} columns")
    require_size(*shape)


def number(cell: str) -> float:
    """What a cell says, or NaN."""
    if cell in _TRUTH_VALUES:
        return _TRUTH_VALUES[cell]
    try:
        # Python reads the label 2024_01 as a number.
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        plain = cell.strip().replace("−", "-")
        return math.nan if plain == cell else number(plain)


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and hasattr(table, "iloc")


def sheet_of_frame(frame: Any) -> Sheet:
    require_shape(frame.shape)
    return sheet_of_columns(
        [str(name) for name in frame.columns], [each.to_numpy() for _, each in frame.items()]
    )


def sheet_of_array(table: Any) -> Sheet:
    """A flat array is one hypothesis."""
    if np.ma.is_masked(table):
        table = np.where(table.mask, np.nan, table.data)
    try:
        array = np.asarray(table)
    except ValueError:
        sizes = [len(row) if hasattr(row, "__len__") else 1 for row in table]
        odd = next((row for row, size in enumerate(sizes) if size != sizes[0]), None)
        detail = f": row 0 has {sizes[0]} entries and row {odd} has {sizes[odd]}" if odd else ""
        raise InputError(f"losses must have rows of one length{detail}") from None
    if array.dtype.names and array.ndim == 1:
        require_shape((len(array), len(array.dtype.names)))
        return sheet_of_columns(list(array.dtype.names), [array[name] for name in array.dtype.names])
    array = array[:, None] if array.ndim == 1 else array
    require_shape(array.shape)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        return sheet_of_columns(None, list(array.T))
    return Sheet(np.array(array, np.float64, order="C"), precision=_precision(array))


def sheet_of_columns(names: list[str] | None, columns: list[Any]) -> Sheet:
    values, texts = np.empty((len(columns[0]), len(columns))), {}
    for index, column in enumerate(columns):
        if column.ndim == 1 and column.dtype.kind in "biuf":
            values[:, index] = column
        else:
            values[:, index] = [number(str(cell)) for cell in column]
            rows = np.flatnonzero(np.isnan(values[:, index]))[:TEXTS_KEPT]
            texts[index] = {row: str(column[row]).strip() for row in rows.tolist()}
    return Sheet(values, names and [name.strip() for name in names], texts, max(map(_precision, columns)))


def _precision(array: Any) -> float:
    """Half-precision numbers are taken as they are: their rounding would swallow real gaps between risks."""
    return precision_of(array) if array.dtype == np.float32 else EPSILON
