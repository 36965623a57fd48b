"""The law of any statistic of a small table, by listing every vector of counts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...core.binomial import EPSILON, log_rounding
from ...core.errors import Unavailable
from ...core.types import Floats, Ints
from ..exact_law import OTHER_METHODS, AtomLaw, widened
from .scores import Scores

MOST_DATASETS = 10**7
_CHUNK = 2**17


class _Partial(NamedTuple):
    """Datasets in the making. Outcomes are added in order, each with a positive count."""

    totals: Floats
    logs: Floats
    left: Ints  # points still to place
    unused: Ints  # the first outcome that may be added


def counting_law(scores: Scores) -> AtomLaw:
    n, (outcomes, hypotheses) = scores.setting.n, scores.losses.shape
    log_datasets = gammaln(n + outcomes) - gammaln(n + 1) - gammaln(outcomes)
    if log_datasets > np.log(MOST_DATASETS):
        raise Unavailable(
            f"{n:,} draws from {outcomes:,} distinct outcomes give about 1e{log_datasets / np.log(10):.0f} "
            f"vectors of counts, past the limit of {MOST_DATASETS:,} for the exact method; {OTHER_METHODS}"
        )
    return AtomLaw(lambda: _atoms(scores), 1e-3 + np.exp(log_datasets) * (3e-7 + 1e-8 * hypotheses))


def _atoms(scores: Scores) -> tuple[Floats, Floats, Floats, Floats]:
    n, parts = scores.setting.n, []
    empty = _Partial(np.zeros((1, scores.losses.shape[1])), gammaln([n + 1.0]), np.array([n]), np.array([0]))
    for totals, logs, _, _ in _completions(scores, empty):
        values = scores.values(totals)
        if scores.setting.statistic.at_erm:
            tied = scores.tied(totals)
            dataset, chosen = np.nonzero(tied)
            parts.append(_merged(values[dataset, chosen], (logs - np.log(tied.sum(1)))[dataset]))
        else:
            parts.append(_merged(values.max(1), logs))
    values, logs = _merged(*np.concatenate(parts, axis=1))
    return values, *widened(logs, log_rounding(n, logs) + 8 * EPSILON * gammaln(n + 1))


def _completions(scores: Scores, partial: _Partial) -> Iterator[_Partial]:
    """The next outcome takes all the points left, or some of them while another outcome follows it."""
    outcomes = len(scores.weights) - partial.unused
    for parent, index in _children(outcomes, scores):
        yield _extended(scores, partial, parent, index, partial.left[parent])
    for parent, index in _children((outcomes - 1) * (partial.left - 1), scores):
        skipped, count = np.divmod(index, partial.left[parent] - 1)
        yield from _completions(scores, _extended(scores, partial, parent, skipped, count + 1))


def _children(counts: Ints, scores: Scores) -> Iterator[tuple[Ints, Ints]]:
    """In chunks, each child's parent and its index among that parent's children."""
    ends, chunk = np.cumsum(counts), _CHUNK // scores.losses.shape[1] + 1
    for start in range(0, ends[-1], chunk):
        child = np.arange(start, min(start + chunk, ends[-1]))
        parent = np.searchsorted(ends, child, side="right")
        yield parent, child - (ends - counts)[parent]


def _extended(scores: Scores, partial: _Partial, parent: Ints, skipped: Ints, count: Ints) -> _Partial:
    outcome = partial.unused[parent] + skipped
    return _Partial(
        partial.totals[parent] + count[:, None] * scores.losses[outcome],
        partial.logs[parent] + count * np.log(scores.weights[outcome]) - gammaln(count + 1),
        partial.left[parent] - count,
        outcome + 1,
    )


def _merged(values: Floats, logs: Floats) -> Floats:
    """The distinct values, and the log of each one's total mass."""
    order = np.argsort(values)
    values, logs = values[order], logs[order]
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
    tops = np.maximum.reduceat(logs, starts)
    sums = np.add.reduceat(np.exp(logs - np.repeat(tops, np.diff(starts, append=len(logs)))), starts)
    return np.stack([values[starts], tops + np.log(sums)])
