"""Choose the cheapest exact way to draw multinomial counts, and build its tables.

Costs are nanoseconds of one CPU core, from a fixed model: the choice, and so the result for a key, never
depends on a clock or on the device.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .alias import MAX_ENTRIES, RESOLUTION, index_tables
from .counts import MOST_PACKED, CountKernel, point_bits
from .half_words import ENTRIES, MOST_COUNTED, HalfWords, chance_of_miscount, leftover
from .poisson import CUT_MASS, poisson_law, stray
from .remainder import Remainder, remainder_acceptance
from .shapes import bucket, coarse_bucket, few_shapes, padded, power_of_two
from .types import Floats, Ints

_DRAW_NS, _CELL_NS, _POINT_NS, _ROW_NS = 1.8, 0.45, 1.0, 0.1
_ATTEMPT_NS, _CHOICE_NS, _HALF_WORD_NS = 12.0, 1.2, 2.05
_BUILD_NS_PER_TABLE, _BUILD_NS_PER_ENTRY = 8e4, 60.0
_TYPICAL_RUN, _SHORT_RUN = 3e5, 3e4  # datasets over which building the tables is spread
_SPARE_NS = 2000.0  # over a short run, less than compiling another kernel takes
_MOST_USUAL_ENTRIES = 2**19  # larger tables are slow to build and to read, and seldom share a bucket
_MOST_POINTS = 2**18
_MOST_POINT_BITS = ((2, 8), (3, 5))  # for so many points in one draw


def _run_length(components: int) -> float:
    return _SHORT_RUN if components > 1 and few_shapes.get() else _TYPICAL_RUN


@dataclass(frozen=True)
class CountPlan:
    """One way to draw n points' counts. `weights` is (components, 2 × rows); `shares` mixes them."""

    n: int
    weights: Floats
    shares: Floats
    cell_total: float  # the mean number of points that the cells would hold; 0 draws only points
    most_points: int  # 0 leaves the remainder to the biggest outcome
    paired: bool  # one draw gives both counts of a row
    half_words: bool = False  # they stand in for the cells; only under one law

    @property
    def rows(self) -> int:
        return self.weights.shape[1] // 2

    @property
    def height(self) -> int:
        """About how many words of working memory a dataset takes."""
        return self.rows + self.most_points + self.half_words * bucket(self.n) * 3 // 4

    @property
    def _points_per_draw(self) -> int:
        """Several, where their joint law is a table that stays in cache."""
        if not self.most_points or len(self.shares) > 1 or few_shapes.get():
            return 1
        return max((count for count, most in _MOST_POINT_BITS if point_bits(self.rows) <= most), default=1)

    @cached_property
    def _biggest(self) -> int:
        return int(np.argmax(self.shares @ self.weights))

    @cached_property
    def _cells(self) -> tuple[Floats, Ints]:
        """The distinct means (or pairs of means) of cells, and which one each (component, row) has."""
        means = self.cell_total * self.weights
        if not self.most_points:
            means[:, self._biggest] = 0
        # Means that differ only by rounding share a table.
        mantissa, exponent = np.frexp(means)
        means = np.ldexp(np.round(mantissa * 2.0**46), exponent - 46)
        keys = means[:, : self.rows] + 1j * means[:, self.rows :] if self.paired else means
        # Neighbours are often equal, and only the first of them is sorted.
        fresh = np.append(True, keys.ravel()[1:] != keys.ravel()[:-1])
        distinct, which = np.unique(keys.ravel()[fresh], return_inverse=True)
        which = which[np.cumsum(fresh) - 1].reshape(keys.shape)
        return distinct.view(np.float64).reshape(len(distinct), -1), which

    @cached_property
    def _acceptances(self) -> Floats:
        if not self.cell_total:
            return np.ones_like(self.shares)
        if self.most_points:
            too_few = self.n - self.most_points - 1
            short = special.pdtr(too_few, self.cell_total) if too_few >= 0 else 0.0
            return np.full_like(self.shares, special.pdtr(self.n, self.cell_total) - short)
        return remainder_acceptance(self.n, self.weights[:, self._biggest])

    @property
    def acceptance(self) -> float:
        return float(1 / np.sum(self.shares / self._acceptances))

    @cached_property
    def _table_sizes(self) -> tuple[int, float]:
        """How many tables there are, and about how many entries in all."""
        tables = len(self.shares) if self.most_points else 0
        entries = float(tables * self.weights.shape[1] ** self._points_per_draw)
        if self.cell_total:
            means, _ = self._cells
            spread = 9 * np.sqrt(means)
            widths = np.where(
                means > 0, (means if self.paired else np.minimum(means, spread)) + spread + 8, 1
            )
            if self.paired:
                widths[:, 0] = widths[:, 0].max()
            tables, entries = tables + len(means), entries + widths.prod(axis=1).sum()
        return tables, entries

    @property
    def attempt_ns(self) -> float:
        # A mixture's few large components are most of what is read.
        read = self._table_sizes[1] / len(self.shares) / (self.shares @ self.shares)
        return self._attempt_ns(0.5 * (read > 2**14) + 2 * (read > 2**17) + 10 * (read > 2**22))

    def _attempt_ns(self, missed_ns: float) -> float:
        """`missed_ns` is what the cache's misses add to a draw."""
        draws = (self.rows if self.paired else 2 * self.rows) if self.cell_total else 0
        mixed = len(self.shares) > 1
        words = draws + self.most_points / self._points_per_draw
        return (
            _ATTEMPT_NS
            + words * (_DRAW_NS + missed_ns + mixed * _CHOICE_NS)
            + draws * (_CELL_NS + mixed * _CHOICE_NS)
            + self.most_points * _POINT_NS
            + self.half_words * self.n * _HALF_WORD_NS
            + (1 + self.half_words) * self.rows * _ROW_NS
        )

    def least_ns(self, scoring_ns: float) -> float:
        """A lower bound on `dataset_ns`. It does not size the tables, which takes a sort of all means."""
        return (self._attempt_ns(0.0) + scoring_ns) / self.acceptance

    def dataset_ns(self, scoring_ns: float) -> float:
        tables, entries = self._table_sizes
        if 3 * entries > MAX_ENTRIES:
            return np.inf
        building = tables * _BUILD_NS_PER_TABLE + entries * _BUILD_NS_PER_ENTRY
        return (self.attempt_ns + scoring_ns) / self.acceptance + building / _run_length(len(self.shares))

    def build(self) -> tuple[CountKernel, float]:
        """The kernel, and a bound on the total-variation distance of its accepted draws from the true law."""
        mixed = len(self.shares) > 1
        width = (
            coarse_bucket(len(self.shares), 512 if few_shapes.get() and self.rows <= 1024 else 128)
            if mixed
            else 1
        )

        def by_component(table: Ints) -> Ints:
            return padded(table.T, width, axis=1).astype(np.int32)

        points = leftover(self.weights) if self.half_words else self.weights
        # Components that are rejected more often are proposed more often.
        laws = [self.shares / self._acceptances, *(points if self.most_points else [])]
        for _ in range(self._points_per_draw - 1):
            laws[1] = np.outer(laws[1], padded(points[0], 2 ** point_bits(self.rows), 0)).ravel()
        first_cell, least, split = len(laws), None, None
        distance = RESOLUTION * (self.most_points * len(laws[-1]) + len(self.shares) + 1)
        if self.half_words:
            distance += float(chance_of_miscount(self.n, self.weights[0], self.most_points))
        if self.cell_total:
            means, which = self._cells
            if self.paired:
                cell_laws, split = _pair_laws(means)
            else:
                singles = [_count_law(mean) for mean in means[:, 0]]
                starts, cell_laws = [start for start, _ in singles], [law for _, law in singles]
                least = by_component(np.array(starts)[which])
            # A row's laws get one width in all components, so that a draw reads less.
            widths = np.array([power_of_two(len(law)) for law in cell_laws])[which].max(axis=0)
            distinct, place = np.unique(which + 1j * widths, return_inverse=True)
            laws += [padded(cell_laws[int(each.real)], int(each.imag), 0) for each in distinct]
            which = place.reshape(which.shape)
            distance += (RESOLUTION * (widths + 16) + 3 * CUT_MASS).sum()
        tables, handles = index_tables(laws)
        cells = by_component(handles[first_cell + which]) if self.cell_total else None
        kernel = CountKernel(
            np.int32(self.n),
            tables,
            None if cells is None else padded(cells, power_of_two(len(cells))),  # quicker to look up
            least,
            split,
            by_component(handles[1:first_cell, None]) if self.most_points else None,
            None
            if self.most_points
            else Remainder.of(self.n, self._biggest, self.weights[:, self._biggest], width),
            HalfWords.of(self.n, self.weights[0]) if self.half_words else None,
            handles[0] if mixed else None,
            self.rows,
            self.most_points,
            self._points_per_draw,
            self.paired,
        )
        return kernel, float(2 * distance / self.acceptance)


def _count_law(mean: float) -> tuple[int, Floats]:
    """The least count that is not too rare for a table to hold, and the probabilities from there on."""
    counts, chances = poisson_law(mean)
    held = chances >= RESOLUTION / 2 / np.sqrt(1 + mean)
    return int(counts[held][0]), chances[held]


def _pair_laws(means: Floats) -> tuple[list[Floats], np.int32]:
    """The laws of second << split | first, and that split."""
    singles = {mean: _count_law(mean) for mean in np.unique(means)}
    from_zero = {
        mean: np.concatenate([np.zeros(least), chances]) for mean, (least, chances) in singles.items()
    }
    split = max(len(from_zero[mean]) - 1 for mean in means[:, 0]).bit_length()
    laws = [
        np.outer(from_zero[second], padded(from_zero[first], 2**split, 0)).ravel() for first, second in means
    ]
    return laws, np.int32(split)


def points_plan(n: int, weights: Floats, shares: Floats) -> CountPlan:
    return CountPlan(n, weights, shares, 0.0, bucket(n), n <= MOST_PACKED)


def half_word_plans(n: int, weights: Floats, shares: Floats) -> list[CountPlan]:
    """One, with the shortest top-up that misses next to nothing, if there is such a plan."""
    if len(shares) > 1 or weights.size >= ENTRIES or few_shapes.get():
        return []
    top_ups = np.unique([bucket(points) for points in range(4, MOST_COUNTED, 4)])
    enough = top_ups[chance_of_miscount(n, weights[0], top_ups) < RESOLUTION * n].tolist()
    return [
        CountPlan(n, weights, shares, 0.0, points, paired=False, half_words=True) for points in enough[:1]
    ]


def cheapest_plan(n: int, weights: Floats, shares: Floats, scoring_ns: float) -> CountPlan:
    """`scoring_ns` is what the caller spends on each attempt, accepted or not."""
    plans = [points_plan(n, weights, shares)] if n <= _MOST_POINTS else []
    if plans and weights.size > 2**16:
        # Each plan with cells would sort all the means; one sort can rule them out.
        tables = len(np.unique(weights.astype(np.float32))) / 2
        if tables * _BUILD_NS_PER_TABLE / _run_length(len(shares)) > plans[0].dataset_ns(0.0):
            return plans[0]
    plans += half_word_plans(n, weights, shares)
    fullest = n * weights.max() + stray(n * weights.max())  # no table holds a larger count

    def pairings(most_points: int) -> list[bool]:
        return [False, True] if min(n, fullest + most_points) <= MOST_PACKED else [False]

    def least_ns(plan: CountPlan) -> float:
        return plan.least_ns(scoring_ns)

    top_ups = sorted({bucket(int(spread * np.sqrt(n))) for spread in (1.5, 2.25, 3, 4.5)})
    for paired in (False, True):
        # The top-up's length barely changes the tables, so only the best one's are sized.
        for lengths in ([0], top_ups):
            fitting = [points for points in lengths if points < n and paired in pairings(points)]
            alike = [CountPlan(n, weights, shares, n - points / 2, points, paired) for points in fitting]
            plans += sorted(alike, key=least_ns)[:1]
    cheapest, *others = sorted(plans, key=least_ns)
    for plan in others:
        cost = cheapest.dataset_ns(scoring_ns)
        if least_ns(plan) < cost and plan.dataset_ns(scoring_ns) < cost:
            cheapest = plan
    if few_shapes.get():
        # One design serves most problems, so it is kept unless that wastes much.
        points = coarse_bucket(int(1.2 * np.sqrt(n)), 64)
        for paired in reversed(pairings(points)):
            usual = CountPlan(n, weights, shares, max(n - points / 2, n / 2), points, paired)
            if usual._table_sizes[1] > _MOST_USUAL_ENTRIES:
                continue
            if usual.dataset_ns(scoring_ns) < 2 * cheapest.dataset_ns(scoring_ns) + _SPARE_NS:
                return usual
    return cheapest
