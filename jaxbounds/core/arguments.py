"""Checks on users' arguments. Every error names the argument."""

import difflib
import numbers
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from .errors import InputError
from .types import Floats

MAX_N = 10**9
MAX_DATASETS = 10**15
_MOST_NUMBERS = 5 * 10**7  # no argument takes more, so this is checked before anything is copied
_MOST_TYPED = 2**20  # more were computed, and printing each would take gigabytes


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def inside_jit() -> bool:
    # There, even a new constant is traced.
    return is_traced(jax.device_put(np.int32(0)))


def require_concrete(call: str, *arguments: Any) -> None:
    if is_traced(arguments) or inside_jit():
        raise InputError(
            f"{call} runs from the host and cannot be traced by jit, vmap or grad; only simulate can"
        )


def reals(name: str, value: Any, *, finite: bool = True) -> Floats:
    """A float64 copy. Narrower floats are read as the decimals they print as, which is what was typed."""
    size = len(value) if isinstance(value, range) else getattr(value, "size", 0)
    if isinstance(size, int) and size > _MOST_NUMBERS:
        raise InputError(f"{name} has {size:,} numbers, which is past its limit")
    try:
        array = np.asarray(value)
        if value is None or array.dtype.kind not in "biufO":
            raise TypeError
        if array.dtype.kind == "f" and array.dtype.itemsize < 8 and array.size <= _MOST_TYPED:
            array = array.astype(str)
        array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numeric, got {value!r:.60}") from None
    bad = ~np.isfinite(array) if finite else np.isnan(array)
    if bad.any():
        place = "".join(f"[{index}]" for index in np.argwhere(bad)[0])
        raise InputError(f"{name}{place} must be a finite number, got {array[bad][0]}")
    return array


def real(name: str, value: Any) -> float:
    array = reals(name, value)
    if array.ndim:
        raise InputError(f"{name} must be one number, got shape {array.shape}")
    return float(array)


def whole(name: str, value: Any, least: int, most: int) -> int:
    """An integer in [least, most]; 1e6 counts as one."""
    number = int(value) if isinstance(value, numbers.Integral) else real(name, value)
    if isinstance(value, bool) or number != int(number):
        raise InputError(f"{name} must be a whole number, got {value}")
    if number < least:
        raise InputError(f"{name} must be at least {least}, got {value}")
    if number > most:
        raise InputError(f"{name} must be at most {most:,}, got {value}")
    return int(number)


def sample_count(n: Any) -> int:
    return whole("n", n, 1, MAX_N)


def fraction(name: str, value: Any) -> float:
    number = real(name, value)
    if not 0 < number < 1:
        raise InputError(f"{name} must be strictly between 0 and 1, got {number:g}")
    return number


def one_of(name: str, value: Any, known: Iterable[str]) -> str:
    choices = list(known)
    if isinstance(value, str) and value in choices:
        return str(value)  # NumPy's strings pass for arrays elsewhere
    nearest = difflib.get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"unknown {name} {value!r}.{hint} Choose from: {', '.join(choices)}")


def precision_of(value: Any) -> float:
    """The relative rounding that an array's numbers already carry."""
    dtype = np.asarray(value).dtype
    return float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)
