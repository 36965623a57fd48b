"""How finely a table's losses tell risks apart: what float32 entries stand for, and what float64 can hold."""

from collections.abc import Callable

import numpy as np

from ..core.binomial import EPSILON
from ..core.errors import InputError
from ..core.lattices import lattice_step
from ..core.slabs import slabs
from ..core.types import Bools, Floats

RANGE_ROUNDING = 32 * EPSILON  # of a risk, as a share of the range of the losses
_SURE_DIGITS = 6  # float32 tells all decimals this short apart
_MOST_BLURRED = 1e-4  # of a lattice's step
_MOST_SPREADS = 1e10
_SAMPLED = 10_000


def as_meant(losses: Floats, possible: Bools, precision: float) -> tuple[Floats, float]:
    """The losses, and the relative rounding that their `possible` rows still carry.

    float32 entries may stand for short decimals, or for a coarse lattice such as thirds. Any others are taken
    as they are: beside an offset or an outlier, their rounding would swallow real gaps between risks.
    """
    if precision <= EPSILON:
        return losses, precision
    losses = np.where(possible[:, None], losses, losses[possible.argmax()])
    if (decimals := _short_decimals(losses)) is not None:
        return decimals, EPSILON
    return losses, precision if _on_coarse_lattice(np.unique(losses), precision) else EPSILON


def _short_decimals(losses: Floats) -> Floats | None:
    decimals = np.empty_like(losses)
    for part in slabs(*losses.shape):
        sizes = np.where(losses[part] == 0, 1, abs(losses[part]))
        scales = 10.0 ** (_SURE_DIGITS - 1 - np.floor(np.log10(sizes)))
        decimals[part] = np.rint(losses[part] * scales) / scales
        with np.errstate(over="ignore"):
            if (decimals[part].astype(np.float32) != losses[part]).any():
                return None
    return decimals


def _on_coarse_lattice(values: Floats, precision: float) -> bool:
    """Whether each of these ascending values is on it to within its own rounding, and that of the ends."""
    heights, blur = values - values[0], 2 * precision * abs(values).max()
    if (step := lattice_step(heights, blur)) is None or blur > _MOST_BLURRED * step or not heights[-1]:
        return False
    allowed = 2 * precision * (abs(values) + abs(values[0])) + blur * heights / heights[-1]
    return bool((abs(heights - step * np.rint(heights / step)) <= allowed).all())


def require_resolvable(losses: Floats, weights: Floats, cell: Callable[[int, int], str]) -> None:
    """Refuse a table in which an outlier makes real gaps between risks look like rounding."""
    rows = np.flatnonzero(weights)
    spacings = np.diff(np.unique(losses[rows[:: len(rows) * losses.shape[1] // _SAMPLED + 1]]))
    if not len(spacings):
        return
    spread = len(spacings) * np.quantile(spacings, 0.1, method="lower")  # of the bulk, wherever that lies
    span = np.ptp([losses.min(1)[rows], losses.max(1)[rows]])
    if span <= _MOST_SPREADS * spread:
        return
    possible, chances = losses[rows], weights[rows]
    differences = possible - possible[:, [(chances @ abs(possible)).argmin()]]
    risks, noise = chances @ differences, RANGE_ROUNDING * (chances @ (abs(possible) * (differences != 0)))
    order = np.argsort(risks)
    gaps = np.diff(risks[order])
    if ((gaps > noise[order[1:]] + noise[order[:-1]]) & (gaps < 16 * RANGE_ROUNDING * span)).any():
        row, column = np.unravel_index(abs(possible).argmax(), possible.shape)
        raise InputError(
            f"{cell(int(rows[row]), int(column))} is {possible[row, column]:g}, while others differ by about "
            f"{spread:.1g}: the gaps between risks would be lost in rounding. Drop or clip the outliers"
        )
