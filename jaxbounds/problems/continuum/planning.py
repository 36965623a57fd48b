"""How finely to cut the line, and how much of it to search."""

import numpy as np

from ...core.errors import Unavailable
from ...core.samplers import Sampler
from ...statistics.linear import LinearStatistic
from ..line.sides import Line
from .cells import Cells
from .erm_tilts import ErmTilts
from .refinement import refining_sampler
from .screening import reach
from .sup_tilts import SupTilts
from .tilts import LOG_SHARE_DROPPED, Tilts

_MOST_CELLS, _MOST_UNEQUAL_CELLS, _MOST_TILTED_CELLS = 2**20, 2**14, 2**10
_MOST_POINTS_IN_A_CELL = 2000


def _searched(
    line: Line, n: int, statistic: LinearStatistic, log_tolerance: float
) -> tuple[tuple[float, float], float]:
    """How far to search on each side, and a bound on the log probability that it is not far enough."""
    if not statistic.at_erm:
        return (line.sides[0].mass, line.sides[1].mass), -np.inf
    (left, log_left), (right, log_right) = (reach(side, n, log_tolerance - np.log(2)) for side in line.sides)
    return (left, right), float(np.logaddexp(log_left, log_right))


def _balanced(points: float, statistic: LinearStatistic) -> float:
    """Points to a cell. With c of them, counting costs points / c, and placing about c²."""
    return max((0.6 if statistic.at_erm else 0.3) * points ** (1 / 3), 1.0)


def _cells(line: Line, reaches: tuple[float, float], wanted: float, most: int) -> Cells:
    # Few sizes, so that kernels are shared; two rows are left for the closed cells.
    sizes = np.sort(np.outer([2, 3], 2 ** np.arange(2, 20)).ravel())
    return Cells.of(line, reaches, min(int(sizes[abs(np.log(sizes / max(wanted, 1))).argmin()]), most) - 2)


def _require_searchable(cells: Cells, n: int) -> None:
    if n * np.diff(cells.nodes)[cells.open].max() > _MOST_POINTS_IN_A_CELL:
        most = _MOST_POINTS_IN_A_CELL * int(cells.open.sum())
        raise Unavailable(f"this would search over {most:,} points of the continuum in each dataset: lower n")


def cells_sampler(line: Line, ties: str, n: int, statistic: LinearStatistic, tolerance: float) -> Sampler:
    reaches, log_neglected = _searched(line, n, statistic, np.log(tolerance))
    points, most = n * sum(reaches), _MOST_UNEQUAL_CELLS if line.p is None else _MOST_CELLS
    # Where the noise varies, so that the cells' insides are tabulated, there are never only a few.
    cells = _cells(line, reaches, max(points / _balanced(points, statistic), 32 * (line.p is None)), most)
    _require_searchable(cells, n)
    return refining_sampler(cells, ties, n, statistic, float(np.exp(log_neglected)))


def _cells_for_brackets(
    line: Line, reaches: tuple[float, float], statistic: LinearStatistic, cut: float
) -> float:
    """Cells for each point. A cell's points loosen the log of a tilt's bound, each by a little."""
    if not statistic.at_erm:
        return 1.5 * abs(cut)  # each by about 4·cut, and up to 3 in all adds little variance
    if statistic.slopes == (1,):  # its one route needs no bracket
        return 0.0
    margin = sum(side.excess(far) for side, far in zip(line.sides, reaches, strict=True)) / sum(reaches)
    return (1 + margin - np.sqrt(max(1 - margin**2, 0))) / 4 + abs(cut) * (not statistic.only_choice)


def find_tilts(line: Line, n: int, statistic: LinearStatistic, cut: float) -> tuple[Tilts, float]:
    """The routes to the event, and a bound on the log probability of those that lie outside the search."""
    log_tolerance = -30.0
    while True:
        reaches, log_outside = _searched(line, n, statistic, log_tolerance)
        points = n * sum(reaches)
        wanted = points * max(
            _cells_for_brackets(line, reaches, statistic, cut), 1 / _balanced(points, statistic)
        )
        cells = _cells(line, reaches, max(wanted, 32), _MOST_TILTED_CELLS)
        tilts = (ErmTilts if statistic.at_erm else SupTilts).of(cells, n, statistic, cut)
        if log_outside <= tilts.log_total + LOG_SHARE_DROPPED:
            return tilts, log_outside
        log_tolerance = max(min(tilts.log_total, log_outside) + 1.2 * LOG_SHARE_DROPPED, 4 * log_tolerance)


def tilted_cells_sampler(
    tilts: Tilts, log_outside: float, ties: str, n: int, statistic: LinearStatistic
) -> Sampler:
    """From what `find_tilts` found."""
    _require_searchable(tilts.cells, n)
    neglected = float(np.exp(np.logaddexp(log_outside, tilts.log_dropped) - tilts.log_ceiling))
    return refining_sampler(tilts.cells, ties, n, statistic, neglected, tilts)
