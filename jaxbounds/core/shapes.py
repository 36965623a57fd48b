"""Size buckets: tables are padded to a few sizes, so that new values reuse a compiled kernel."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

_BLOCK_ELEMENTS = 2**17  # a block's working arrays stay in a core's cache
few_shapes: ContextVar[bool] = ContextVar("few_shapes", default=False)


@contextlib.contextmanager
def using_few_shapes(wanted: bool = True) -> Iterator[None]:
    """Pad further, for many short runs that would spend longer compiling than drawing.

    The law is the same, but a key then draws other datasets.
    """
    token = few_shapes.set(wanted or few_shapes.get())
    try:
        yield
    finally:
        few_shapes.reset(token)


def power_of_two(size: int) -> int:
    return 1 << max(int(size) - 1, 0).bit_length()


def bucket(size: int) -> int:
    """The next of 4, 6, 8, 12, 16, 24, ...; from 64 on, where padding costs most, in finer steps."""
    if few_shapes.get():
        return max(power_of_two(size), 32)
    step = max(power_of_two(size) // (4 if size <= 64 else 8), 2)
    return max(-(-int(size) // step) * step, 4)


def table_bucket(size: int) -> int:
    return coarse_bucket(size, 2**18)


def coarse_bucket(size: int, least: int) -> int:
    """For lookup tables, whose padding is never read."""
    while least < size:
        least *= 4
    return least


def padded(array: Any, length: int, fill: Any = None, axis: int = 0) -> Any:
    """Lengthen one axis with `fill`, or with copies of its last entry."""
    if fill is None:
        return array.take(np.arange(length), axis, mode="clip")
    shape = list(array.shape)
    shape[axis] = length - shape[axis]
    return np.concatenate([array, np.full(shape, fill, array.dtype)], axis)


def lanes_for(rows: int, least: int = 32) -> int:
    """How many datasets a block holds, when each needs `rows` words."""
    return int(np.clip(_BLOCK_ELEMENTS // power_of_two(rows), least, 2048))
