"""Columns whose numbers are unlike the others', and so may be no losses whatever their names."""

import numpy as np

from ...core.types import Bools, Floats

_FEW_ROWS = 8  # a shorter table is made by hand, and its columns may differ in any way
_SAMPLED_ROWS = 200


def is_whole(values: Floats) -> Bools:
    return (values == np.round(values)).all(0)


def can_be_index(column: Floats) -> bool:
    """Text throughout, or whole numbers that all differ."""
    return bool(np.isnan(column).all() or (is_whole(column) and len(np.unique(column)) == len(column)))


def strays(values: Floats) -> dict[int, str]:
    """By column, the doubt about it."""
    rows, width = values.shape
    whole, low, high = is_whole(values), values.min(0), values.max(0)
    size = np.maximum(high, -low)
    usual, many = np.sort(size)[(width - 1) // 2], rows >= _FEW_ROWS

    distinct = whole & (high - low >= rows - 1) & (rows >= 3)
    distinct[distinct] = [can_be_index(values[:, index]) for index in np.flatnonzero(distinct)]
    counting = distinct & (high - low == rows - 1) & ((rows >= 6) | (size > 1.5 * usual))
    counting[distinct] |= many & (values[1:, distinct] > values[:-1, distinct]).all(0)
    towering = whole & (usual > 0) & (size > usual * np.where(distinct, 4, 10)) & (distinct | many)

    # Fractions such as halves mix with whole losses, but a continuous loss does not.
    sampled = np.sort(values[:: max(rows // _SAMPLED_ROWS, 1)], axis=0)
    continuous = ~whole & (1 + (sampled[1:] > sampled[:-1]).sum(0) >= _FEW_ROWS)
    erring = whole & (size > 0)  # a hypothesis that never loses fits among any
    in_unit = (low >= 0) & (high <= 1)
    doubts = {
        "holds whole numbers that count the rows": counting & (2 * counting.sum() <= width),
        "holds whole numbers far above the other columns'": towering,
        "holds whole numbers, among columns of fractions": erring & (erring.sum() <= continuous.sum()),
        "holds fractions, among columns of whole numbers": continuous & (erring.sum() > continuous.sum()),
        "holds whole numbers outside [0, 1], where others stay inside": (
            whole & ~in_unit & many & (2 * in_unit.sum() >= width)
        ),
    }
    # Where several hold, the first is kept.
    return {index: doubt for doubt in reversed(doubts) for index in np.flatnonzero(doubts[doubt]).tolist()}


def look_like_predictions(values: Floats, labels: Floats) -> bool:
    """Whether most columns rise and fall with the labels, by more than chance would make them."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_SAMPLED_ROWS]
    with np.errstate(all="ignore"):
        columns, centred = (each[rows] - each[rows].mean(0) for each in (values, labels))
        correlations = centred @ columns / (np.linalg.norm(columns, axis=0) * np.linalg.norm(centred))
    return bool((correlations > max(0.5, 3 / np.sqrt(len(rows)))).mean() > 0.5)
