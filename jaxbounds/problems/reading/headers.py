"""Whether the first row of a text file names the columns or holds data."""

import re
from collections import Counter

import numpy as np

from ...core.errors import InputError
from ...core.types import Floats
from .columns import MISSING
from .names import role_of
from .strays import can_be_index


def is_header(first: list[str], second: list[str], values: Floats, line: int, spaced: bool) -> bool:
    """`values` holds every row, the first too. Raises where the row could be either."""
    numeric = ~np.isnan(values[0])
    words = {index: cell for index, cell in enumerate(first) if not numeric[index]}
    numbers = values[0, numeric]
    if not len(numbers):
        _require_one_row(first, second, line)
        return True
    from_savetxt = all("e" in cell and len(cell) > 20 for cell in first)
    if len(values) == 1 or from_savetxt:
        return bool(words)
    over_numbers = [word for index, word in words.items() if not np.isnan(values[1, index])]
    # Over text, `train` or `no` may be the first row's own label.
    telling = any(role_of(word) for word in words.values() if word)
    names_over_numbers = [word for word in over_numbers if not MISSING.fullmatch(word)]
    indexed = not first[0] and can_be_index(values[1:, 0])
    if len(set(numbers)) < len(numbers):
        # Names seldom repeat, so only a row that is plainly unlike the others is in doubt.
        doubtful = not over_numbers and len(values) > 3 and _stands_out(values[:, numeric])
    elif any(map(role_of, names_over_numbers)) or len(names_over_numbers) > len(numbers) or indexed:
        return True
    else:
        cells, below = ([row[index] for index in np.flatnonzero(numeric)] for row in (first, second))
        doubtful = (
            bool(names_over_numbers) or telling or _could_be_names(cells, below, values[:, numeric], spaced)
        )
    if doubtful:
        raise InputError(
            f"line {line} could be names or losses: {', '.join(first)!r:.60}. "
            "Pass header=True if it names the columns, or header=False if it is data"
        )
    return False


def _require_one_row(first: list[str], second: list[str], line: int) -> None:
    """pandas writes two levels of names on two lines. The upper repeats, and the lower may be numbers."""
    repeated = [name for name, count in Counter(filter(None, first)).most_common(1) if count > 1]
    if repeated and len(set(zip(first, second, strict=False))) == len(first):
        raise InputError(
            f"line {line} repeats the name {repeated[0]!r:.60}, so the next line could be names too. "
            f"Pass skip_rows={line} and header=True if it is, or header=True alone if it is data"
        )


def _stands_out(values: Floats) -> bool:
    """Whether the first row lies far outside the others' range, or alone has fractions."""
    first, rest = values[0], values[1:][np.isfinite(values[1:])]
    if not len(rest) or not np.isfinite(first).all():
        return False
    low, high = rest.min(), rest.max()
    outside = first.min() < low - (high - low) / 2 or first.max() > high + (high - low) / 2
    return bool(outside or ((first % 1).any() and not (rest % 1).any()))


def _could_be_names(cells: list[str], below: list[str], values: Floats, spaced: bool) -> bool:
    """For a row of numbers that all differ. Names are mostly short, in order, or unlike the losses."""
    first, rest = values[0], values[1:]
    if cells == [str(index) for index in range(len(cells))] and not spaced:  # as pandas numbers them
        return True
    if (rest == first).all(1).any() or not np.isfinite(first).all():
        return False
    steps = np.diff(first)
    decimals = {len(re.sub(r"^[^.,]*[.,]?|[eE].*", "", cell)) for cell in cells + below}
    one_format = len(decimals) == 1
    if one_format and min(decimals) >= 6:
        return False
    in_order = len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())
    return in_order or _stands_out(values) or (not one_format and max(map(len, cells)) < 7)
