"""Users' functions of x, evaluated on the host."""

import contextlib
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ...core.errors import InputError
from ...core.types import Floats


def evaluated(name: str, function: Callable[..., Any], x: Floats) -> tuple[Floats, float]:
    """A function's values in float64, and the relative rounding that they carry."""
    with jax.ensure_compile_time_eval():
        values = None
        with contextlib.suppress(TypeError, ValueError):
            values = np.asarray(function(x))
        # A function of one number may fail on many, like `if x > 0`, or pool them, like `np.max([x, -x])`.
        if values is None or values.shape != x.shape:
            try:
                values = np.array([function(point) for point in x.tolist()])
            except (TypeError, ValueError) as error:
                raise InputError(f"{name} must be a function of one number x in [-1, 1]: {error}") from error
    if values.dtype.kind not in "biuf" or values.shape != x.shape:
        raise InputError(f"{name} must return one number for each x, got {values!r:.60}")
    precision = float(np.finfo(values.dtype if values.dtype.kind == "f" else np.float64).eps)
    values = values.astype(np.float64)
    if (bad := ~np.isfinite(values)).any():
        raise InputError(f"{name} must be finite on [-1, 1], got {values[bad][0]} at x = {x[bad][0]:g}")
    return values, precision


def name_of(function: Any) -> str:
    """A function, as a description shows it."""
    name = getattr(function, "__name__", "<lambda>")
    return "a function of x" if name == "<lambda>" else name
