"""The checked numbers of a table, and where they came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from ...core.arguments import is_traced
from ...core.binomial import EPSILON
from ...core.errors import InputError
from ...core.types import Table
from ..parameters import checked_weights
from .columns import Roles, require_numbers, roles_of
from .sheet import Sheet, is_frame, require_shape, sheet_of_array, sheet_of_frame


@dataclass(frozen=True)
class Origin:
    file: str | None = None
    names: tuple[str, ...] | None = None
    weight_column: str | None = None
    set_aside: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contents:
    values: Table
    weights: Table
    precision: float = EPSILON
    origin: Origin = Origin()
    cell: Callable[[int, int], str] = "losses[{}][{}]".format


def printable(text: str) -> str:
    """Users' text, with whatever a terminal would act on written as an escape."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def contents_of(
    table: Any, weights: Any, ignore: Any, keep: Any, scores: bool, file: str | None = None
) -> Contents:
    """Every column of a bare array is a hypothesis. Those of a file or a DataFrame are looked at first."""
    chosen = isinstance(weights, str) or ignore is not None or keep is not None
    if is_traced(table):
        if chosen:
            raise InputError("ignore, keep and a named column of weights need losses that are not traced")
        values = jnp.asarray(table)
        values = values[:, None] if values.ndim == 1 else values
        require_shape(values.shape)
        return Contents(values.astype(jnp.float32), checked_weights(weights, len(values)))
    sheet = table if file is not None else sheet_of_frame(table) if is_frame(table) else sheet_of_array(table)
    if file is None and sheet.names is None and not chosen:
        require_numbers(sheet)
        return Contents(sheet.values, checked_weights(weights, len(sheet.values)), sheet.precision)
    roles = roles_of(sheet, weights if isinstance(weights, str) else None, ignore, keep, scores)
    return _by_roles(sheet, roles, weights, file)


def _by_roles(sheet: Sheet, roles: Roles, weights: Any, file: str | None) -> Contents:
    named, rows = isinstance(weights, str), len(sheet.values)
    hypotheses, weight, set_aside = roles
    column = None if weight is None else sheet.column(weight)
    if weight is None:
        weights = checked_weights(weights, rows)
    elif named or weights is None:
        weights = checked_weights(sheet.values[:, weight], rows, lambda row: f"{sheet.place(row)}, {column}")
    else:
        raise InputError(f"weights are given twice, as an argument and as {column}: drop that with ignore=")
    names = tuple((sheet.names and sheet.names[index]) or f"column {index}" for index in hypotheses)
    return Contents(
        np.take(sheet.values, hypotheses, axis=1),
        weights,
        sheet.precision,
        Origin(file, names, column, tuple(set_aside)),
        lambda row, index: f"{sheet.place(row)}, {sheet.column(hypotheses[index])}",
    )
