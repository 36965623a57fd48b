"""One small problem of each kind, with laws of its statistics that owe nothing to the product."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import black_boxes
import numpy as np
from enumeration import STATISTICS, enumerated_laws, exact, threshold_table
from scipy import stats
from thresholds.conftest import sorted_statistics

import jaxbounds as jb

N, DRAWS = 10, 2_000_000
SURE = 1e-6  # the chance that a simulated truth, or a long run, misses


class Law(NamedTuple):
    """Ascending values and the chance above each, from every dataset or else from `draws` of them."""

    values: np.ndarray
    tails: np.ndarray
    draws: float = math.inf

    @staticmethod
    def of_atoms(atoms):
        values = sorted(atoms)
        above = [float(1 - below) for below in itertools.accumulate(atoms[value] for value in values)]
        return Law(np.array(values, float), np.array(above))

    @staticmethod
    def of_draws(draws):
        values, counts = np.unique(draws.round(12), return_counts=True)
        return Law(values, 1 - np.cumsum(counts) / len(draws), len(draws))

    def _around(self, value, variance):
        error = stats.norm.isf(SURE / 2) * math.sqrt(variance / self.draws) + 1e-12
        return value - error, value + error

    def point_near(self, chance):
        """An attainable t, where > and ≥ differ, whose tail is near this chance."""
        return float(self.values[np.argmin(abs(np.log(np.maximum(self.tails, 1e-300) / chance)))])

    def tail(self, t):
        chance = self.tails[np.searchsorted(self.values, t)]
        return self._around(chance, chance * (1 - chance))

    def radius(self, delta):
        low, high = self._around(delta, delta)
        return self.values[(self.tails > high).sum()] - 1e-12, self.values[(self.tails > low).sum()] + 1e-12

    def expectation(self):
        masses = -np.diff(self.tails, prepend=1)
        mean = masses @ self.values
        return self._around(mean, masses @ (self.values - mean) ** 2)


class Case(NamedTuple):
    problem: Callable
    laws: Callable
    may_refuse: tuple[str, ...] = ()  # the methods that serve only some of its statistics, or none
    summarised: tuple[str, ...] = ("gap",)  # the statistics whose radius and mean are checked too


def _enumerated(*table, ties):
    return lambda: {name: Law.of_atoms(law) for name, law in enumerated_laws(*table, n=N, ties=ties).items()}


def _simulated(chunk):
    def laws():
        chunks = [chunk(seed, 100_000) for seed in range(DRAWS // 100_000)]
        return {name: Law.of_draws(np.concatenate([each[name] for each in chunks])) for name in chunks[0]}

    return laws


_MEANS, _COVARIANCE = np.array([0.2, 0, 0.5]), 0.3 + np.diag([0.5, 1, 0.8])


def _normal_statistics(seed, datasets):
    noise = np.random.default_rng(seed).multivariate_normal(0 * _MEANS, _COVARIANCE / N, datasets)
    chosen = (_MEANS + noise).argmin(1)
    own = noise[np.arange(datasets), chosen]
    sups = [each.max(1) for each in (-noise, noise, abs(noise), -noise - _MEANS / 4)]
    return dict(zip(STATISTICS, [_MEANS[chosen], _MEANS[chosen], -own, own, *sups], strict=True))


def _sample_mean_statistics(seed, datasets):
    points = np.random.default_rng(seed).normal(size=(datasets, N))
    excess = points.mean(1) ** 2
    gap = 1 + excess - points.var(1)
    return dict(zip(STATISTICS[:4], [excess, excess, gap, -gap], strict=True))


_RISKS, _GRID = [0.4, 0.3, 0.6], [-0.6, 0, 0.4]
_COINS = list(itertools.product((0, 1), repeat=3))
_COIN_WEIGHTS = [math.prod(abs(1 - x - exact(r)) for x, r in zip(row, _RISKS, strict=True)) for row in _COINS]
_REAL = [[0.12, 0.7071, 0.95], [0.8134, 0.31831, 0.5], [0.2718, 0.4, 0.1353]], [5, 3, 2]
_ZERO_ONE = [[1, 0, 1], [0, 1, 1], [0, 0, 1], [1, 1, 0]], [3, 2, 1, 4]
_SQUARES = [[(z - exact(theta)) ** 2 for theta in (0.1, 0.5, 0.9)] for z in (0, 1)]

CASES = {
    "threshold grid": Case(
        lambda: jb.NoisyThreshold(0.8, 0.1, _GRID, ties="worst"),
        _enumerated(*threshold_table(0.8, 0.1, _GRID), ties="worst"),
    ),
    "continuum": Case(
        lambda: jb.NoisyThreshold(0.8, -0.2, None),
        _simulated(lambda seed, datasets: sorted_statistics(seed, datasets, N, 0.8, 0.4)),
        may_refuse=("exact", "splitting"),
    ),
    "0-1 table": Case(
        lambda: jb.LossTable(*_ZERO_ONE), _enumerated(*_ZERO_ONE, ties="lowest"), summarised=("gap", "excess")
    ),
    "real table": Case(lambda: jb.LossTable(*_REAL, ties="best"), _enumerated(*_REAL, ties="best")),
    "squared loss": Case(
        lambda: jb.SquaredLoss([0, 1], [0.6, 0.4], [0.1, 0.5, 0.9], ties="highest"),
        _enumerated(_SQUARES, [0.6, 0.4], 0.24, ties="highest"),
    ),
    "independent": Case(
        lambda: jb.IndependentLosses(_RISKS, ties="random"), _enumerated(_COINS, _COIN_WEIGHTS, ties="random")
    ),
    "Gaussian": Case(lambda: jb.GaussianLosses(_MEANS, _COVARIANCE), _simulated(_normal_statistics)),
    "Custom": Case(
        lambda: black_boxes.table(ties="highest"),
        _enumerated(black_boxes.LOSSES, black_boxes.WEIGHTS, ties="highest"),
        may_refuse=("exact", "importance"),
    ),
    "Custom learner": Case(
        black_boxes.normal_mean, _simulated(_sample_mean_statistics), may_refuse=("exact", "importance")
    ),
}
