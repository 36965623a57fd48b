"""The ways in which a statistic of a finite class can pass a cut, each with its tilt and Chernoff bound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from ...core.types import Bools, Floats, Ints
from ...statistics.linear import LinearStatistic
from ...statistics.ties import preference
from .model import LossModel, Tilt
from .tilting import Component, against_all_rivals, with_room_to_win

# Bounds that steer sampling need only be valid, and near their least.
_ACCURACY = 1e-3


@dataclass(frozen=True)
class Contest:
    """A finite class under a tie rule."""

    model: LossModel
    ties: str

    @cached_property
    def ranks(self) -> Ints:
        return preference(self.ties, self.model.gaps)

    @cached_property
    def best(self) -> int:
        """The hypothesis that `excess_losses` are measured from."""
        laws = self.model.excess_losses
        return int(np.argmin(laws.high - laws.low + abs(laws.mean)))

    def wins_ties_against(self, hypothesis: int) -> Bools:
        return (self.ranks < self.ranks[hypothesis]) & (self.ties != "random")

    @cached_property
    def can_win(self) -> Bools:
        """False for a hypothesis that θ̄ always beats."""
        least = self.model.excess_losses.low
        return (least < 0) | (
            (least == 0) & ((self.ranks <= self.ranks[self.best]) | (self.ties == "random"))
        )

    @cached_property
    def against_best(self) -> tuple[Floats, Floats]:
        """The Chernoff rate and multiplier for each hypothesis doing as well as θ̄."""
        rates, multipliers = self.model.excess_losses.negated().chernoff(0.0, _ACCURACY)
        return np.where(self.can_win, rates, -np.inf), multipliers


def negligible(log_bounds: Floats, log_tolerance: float) -> tuple[Bools, float]:
    """The smallest terms that add up to no more than the tolerance, and the log of their sum."""
    order = np.argsort(log_bounds, kind="stable")
    sums = np.logaddexp.accumulate(log_bounds[order])
    count = int(np.searchsorted(sums, log_tolerance, side="right"))
    return np.isin(np.arange(len(order)), order[:count]), float(sums[count - 1]) if count else -np.inf


@dataclass(frozen=True)
class Routes:
    """One route for each slope and hypothesis: it deviates enough and, for a statistic of θ̂, it wins."""

    contest: Contest
    statistic: LinearStatistic
    n: int
    needed: Floats  # what slope × deviation must exceed, by hypothesis

    @cached_property
    def _deviations(self) -> tuple[Floats, Floats, Floats]:
        """By (slope, hypothesis): the log bound, multiplier and target for the deviation alone."""
        model, found = self.contest.model, []
        for slope in self.statistic.slopes:
            if slope == 0:
                found.append((np.where(self.needed < 0, 0.0, -np.inf), *np.zeros((2, len(self.needed)))))
                continue
            laws = model.losses if slope > 0 else model.losses.negated()
            level = laws.mean + self.needed
            if model.step is not None:  # counted down from the top, so that the top itself is hit exactly
                steps = np.ceil((laws.high - level) * self.n / model.step) - 1
                level = laws.high - steps * model.step / self.n
            rates, multipliers = laws.chernoff(level, _ACCURACY)
            multipliers = np.minimum(multipliers, _steepest(laws.high - laws.low, self.n))
            found.append((self.n * rates, slope * multipliers, slope * self.n * (level - laws.mean)))
        log_bounds, multipliers, targets = np.array(found).transpose(1, 0, 2)
        return log_bounds, multipliers, targets

    @cached_property
    def log_bounds(self) -> Floats:
        """By (slope, hypothesis): the better of the bounds from deviating alone and from beating θ̄ alone."""
        deviating = self._deviations[0]
        return (
            np.minimum(deviating, self.n * self.contest.against_best[0])
            if self.statistic.at_erm
            else deviating
        )

    def _simple(self, side: int, anchor: int) -> Component:
        log_bounds, multipliers, targets = (table[side, anchor] for table in self._deviations)
        if log_bounds <= self.log_bounds[side, anchor] and not self.statistic.at_erm:
            rivals, by = np.zeros(0, int), [multipliers]
        elif log_bounds <= self.log_bounds[side, anchor]:
            rivals, by = np.array([self.contest.best]), [multipliers, 0.0]
        else:
            laws = self.contest.model.excess_losses
            steepest = _steepest(laws.high[anchor] - laws.low[anchor], self.n)
            rivals, by = (
                np.array([self.contest.best]),
                [0.0, min(self.contest.against_best[1][anchor], steepest)],
            )
        goals = np.array([targets, 0.0][: len(by)])
        # The multiplier may have been capped, so the bound is worked out for the one that is used.
        log_mass, _, _ = self.contest.model.tilt_family(anchor, rivals).cumulants(np.array(by))
        return Component(self.n * log_mass - float(goals @ by), Tilt(anchor, rivals, np.array(by)), goals)

    def _refined(self, side: int, anchor: int) -> Component:
        wins_ties = self.contest.wins_ties_against(anchor)
        slope = self.statistic.slopes[side]
        cheapest = against_all_rivals(
            self.contest.model, self.n, self._simple(side, anchor), slope, wins_ties
        )
        return (
            with_room_to_win(self.contest.model, self.n, cheapest)
            if cheapest.log_bound > -np.inf
            else cheapest
        )

    def _likeliest_first(self) -> list[tuple[int, int]]:
        order = np.argsort(-self.log_bounds, axis=None)[: np.count_nonzero(self.log_bounds > -np.inf)]
        return [divmod(index, len(self.needed)) for index in order.tolist()]

    def _witnessed(self) -> bool:
        """Whether the event happens on some dataset that repeats one observation."""
        model = self.contest.model
        losses = model.some_outcomes()
        winners = np.where(losses == losses.min(1, keepdims=True), self.contest.ranks, np.inf).argmin(1)
        deviations = losses.min(1) - model.losses.mean[winners]
        return any((slope * deviations > self.needed[winners]).any() for slope in self.statistic.slopes)

    def impossible(self) -> bool:
        """Whether no hypothesis can both win and deviate enough. A sup can reach all of its span."""
        if not self.statistic.at_erm or self._witnessed():
            return False
        return all(self._refined(*route).log_bound == -np.inf for route in self._likeliest_first())

    def components(self, log_share_dropped: float) -> tuple[list[Component], float]:
        """The routes that matter, and the log of the bound on the others. Empty if none is possible."""
        log_bounds, total = self.log_bounds.copy(), -np.inf
        refined: dict[tuple[int, int], Component] = {}
        routes = self._likeliest_first() if self.statistic.at_erm else []
        remaining = np.logaddexp.accumulate([log_bounds[route] for route in reversed(routes)])[::-1]
        for route, unrefined in zip(routes, remaining, strict=True):
            # Refining is worth its cost while the other routes take much of the mixture. The bar rises.
            if unrefined < total + np.log(0.1 + (len(refined) / self.contest.model.many_tilts) ** 4):
                break
            refined[route] = self._refined(*route)
            log_bounds[route] = refined[route].log_bound
            total = np.logaddexp(total, log_bounds[route])
        if log_bounds.max() == -np.inf:
            return [], -np.inf
        dropped, log_dropped = negligible(log_bounds.ravel(), logsumexp(log_bounds) + log_share_dropped)
        kept = np.argwhere(~dropped.reshape(log_bounds.shape)).tolist()
        return [refined.get((side, j)) or self._simple(side, j) for side, j in kept], log_dropped


def _steepest(width: Floats, n: int) -> Floats:
    """A multiplier that stands in for an infinite one."""
    return (60 + 4 * np.log(n)) / np.where((width > 0) & np.isfinite(width), width, 1e-300 * 1e10)
