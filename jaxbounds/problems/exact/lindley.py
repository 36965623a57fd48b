"""Whether a threshold beats all those on one side of it, when cells hold Poisson counts.

Let W be how far the current threshold's total loss is above the level that would beat every earlier one.
Across a cell W moves by harmful points less helpful ones, and at a threshold it is lifted to 0, or to 1 if
that rival wins ties (Lindley's recursion). A threshold beats its side exactly when it meets W ≤ 0.

Every point also carries a phase e^{iφ}, one φ for each node, from which the number of points is recovered.
"""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ...core.binomial import EPSILON, log_poisson_pmf
from ...core.poisson import stray
from ...core.types import Floats, Ints

Complexes = NDArray[np.complex128]

# Wider than this, a filter's matrices leave the cache, and dot products are as fast.
_WIDEST_MATRIX = 400


@dataclass(frozen=True)
class Nodes:
    """The angles 2π·index/period. The first index is 0."""

    indices: Ints
    period: int

    def phases(self, counts: Ints) -> Complexes:
        """e^{iφ·count}, of shape (nodes, counts). Whole turns are dropped in integers."""
        turns = self.indices[:, None] * (counts % self.period) % self.period
        return np.exp(2j * np.pi / self.period * turns)


class Filter:
    """Convolves each node's rows with that node's taps. Direct sums keep small entries' digits."""

    def __init__(self, taps: Complexes) -> None:
        self.taps, self.width = taps, taps.shape[1]
        self._block = 8 if self.width < 32 else 16
        if self.width <= _WIDEST_MATRIX:
            padded = np.zeros((len(taps), self.width + 2 * self._block), np.complex128)
            padded[:, : self.width] = taps
            lags = self.width - 1 + np.arange(self._block) - np.arange(self.width + self._block - 1)[:, None]
            self._matrices = np.take(padded, lags, axis=1)

    def __call__(self, state: Complexes) -> Complexes:
        if self.width > _WIDEST_MATRIX:
            pairs = zip(state, self.taps, strict=True)
            return np.array([[np.convolve(row, taps) for row in rows] for rows, taps in pairs])
        (nodes, rows, band), block, lead = state.shape, self._block, self.width - 1
        blocks = -(-(band + lead) // block)
        padded = np.zeros((nodes, rows, blocks * block + lead), np.complex128)
        padded[..., lead : lead + band] = state
        strides = (*padded.strides[:2], block * padded.itemsize, padded.itemsize)
        windows = as_strided(padded, (nodes, rows, blocks, block + lead), strides).copy()
        sums = windows.reshape(nodes, rows * blocks, -1) @ self._matrices
        return sums.reshape(nodes, rows, -1)[..., : band + lead]


@dataclass(frozen=True)
class TiltedCells:
    """Tilted cells, in the order met. Cell i lies between thresholds i and i + 1."""

    harmful: Floats  # Poisson means, after the tilt
    helpful: Floats
    tilts: Floats  # non-negative and non-decreasing; weights are carried times exp(−tilt·W)
    targets: Ints  # ascending thresholds
    strict: Floats  # (rows, thresholds): the chance that this rival wins a tie
    rows: Ints  # (targets, rows read at each); a later target never reads a later row


def trimmed(masses: Floats, floor: float) -> tuple[int, int, float]:
    """The range of entries above the floor, never empty, and the mass outside it."""
    kept = np.flatnonzero(masses > floor)
    first, end = (int(kept[0]), int(kept[-1]) + 1) if len(kept) else (0, 1)
    return first, end, float(masses[:first].sum() + masses[end:].sum())


def _step_law(harmful: float, helpful: float, nodes: Nodes, depth: float) -> tuple[int, Filter, float]:
    """The least step across a cell, the filter of all steps, and the mass that it leaves out."""
    floor, lost, laws = np.exp(-depth), 0.0, []
    for mean in (harmful, helpful):
        reach = stray(mean, depth)
        counts = np.arange(max(int(mean - reach), 0), int(mean + reach) + 2)
        masses = np.exp(log_poisson_pmf(counts, mean))
        first, end, outside = trimmed(masses, floor)
        laws.append((counts[first:end], masses[first:end] * nodes.phases(counts[first:end])))
        lost += outside + 2 * floor
    (ups, up_taps), (downs, down_taps) = laws
    taps = np.array([np.convolve(up, down[::-1]) for up, down in zip(up_taps, down_taps, strict=True)])
    first, end, outside = trimmed(taps[0].real, floor)
    return int(ups[0] - downs[-1]) + first, Filter(taps[:, first:end]), lost + outside


def wins(side: TiltedCells, nodes: Nodes, depth: float) -> tuple[Complexes, Floats, Floats]:
    """For each target: its weight of beating the side, of shape (nodes, rows read); a bound on the absolute
    error from cut tails; and one on rounding, as a share of the weight at φ = 0."""
    depth += np.log(16.0 * (len(side.tilts) + 1))
    floor, step_law = np.exp(-depth), lru_cache(4)(partial(_step_law, nodes=nodes, depth=depth))
    found = np.empty((len(side.targets), len(nodes.indices), side.rows.shape[1]), np.complex128)
    errors, target, lost, rounding = np.empty((2, len(side.targets))), 0, 0.0, 0.0
    ahead = np.stack([np.maximum(side.helpful - side.harmful, 0), side.helpful + side.harmful])
    drifts, variances = np.cumsum(ahead[:, ::-1], axis=1)[:, ::-1]
    # `above` holds the weights of W = lowest, lowest + 1, …, and `won` that of W ≤ 0.
    won = np.ones((len(nodes.indices), len(side.strict)), np.complex128)
    above, lowest, tilt = np.zeros((*won.shape, 0), np.complex128), 1, 0.0
    for cell in range(len(side.tilts) + 1):
        if cell == side.targets[target]:
            found[target], errors[:, target] = won[:, side.rows[target]], (lost, rounding)
            if (target := target + 1) == len(side.targets):
                break
            live = side.rows[target, -1] + 1
            won, above = won[:, :live], above[:, :live]
        if side.tilts[cell] > tilt:
            above = above * np.exp((tilt - side.tilts[cell]) * (lowest + np.arange(above.shape[2])))
        tilt, strict = side.tilts[cell], side.strict[: won.shape[1], cell]
        state = np.zeros((*won.shape, max(lowest + above.shape[2], 2)), np.complex128)
        state[..., lowest : lowest + above.shape[2]] = above
        state[..., 0] = won * (1 - strict)
        state[..., 1] += won * (strict * np.exp(-tilt))
        # A height matters only as far as the walk can still come down from it, which Bernstein bounds.
        fall = np.maximum(np.arange(state.shape[2]) - drifts[cell], 0)
        returns = np.exp(-fall * fall / (2 * variances[cell] + fall + 1e-9))
        first, end, outside = trimmed(state[0].real.max(0) * returns, floor)
        least_step, steps, cut_off = step_law(side.harmful[cell], side.helpful[cell])
        moved, start = steps(state[..., first:end]), first + least_step
        below = min(max(1 - start, 0), moved.shape[2])
        won = moved[..., :below] @ np.exp(tilt * np.arange(start, start + below))
        above, lowest = moved[..., below:], max(start, 1)
        lost += outside + cut_off
        rounding += EPSILON * (16 + 2 * np.sqrt(steps.width))
    return found, errors[0], errors[1]


def wins_seconds(side: TiltedCells, nodes: int, depth: float, rows: Floats) -> float:
    """Modelled time of `wins`, given how many rows are live in each cell."""
    depth += np.log(16.0 * (len(side.tilts) + 1))
    counts, drift = side.harmful + side.helpful, side.helpful - side.harmful
    width = 2 * np.sqrt(2 * depth * counts) + 2 * depth / (4 + np.log1p(30 / np.maximum(counts, 1e-300)))
    # Where the walk drifts down, it stays within a few steps of 0.
    held = depth * counts / np.maximum(2 * drift, 1e-9 * counts + 1e-300)
    band = np.minimum(np.sqrt(depth * np.cumsum(counts * (held > 1e3))) + width / 2, held)
    band = np.maximum(band, np.minimum(held, width / 2))
    fresh = np.diff(side.harmful, prepend=-1) != 0
    steps = 6e-5 + nodes * rows * (band + width * (width <= _WIDEST_MATRIX)) * (width + 40) * 4e-10
    return float((steps + fresh * (5e-4 + nodes * width * (1.5e-7 + width * 3e-10))).sum())
