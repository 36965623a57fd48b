"""Tails of a sum of n independent whole numbers, by repeated squaring of a tilted law."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from ...core.binomial import EPSILON, log_rounding
from ...core.caching import remembered
from ...core.errors import Unavailable
from ...core.laws import FiniteLaws
from ...core.types import Floats, Ints
from ..exact_law import OTHER_METHODS, log_suffix_sums, widened
from .lindley import trimmed

MOST_SUMS = 2**24
_DEPTHS = (45.0, 120.0, 340.0)
_ACCURACY = 3e-10
# Direct sums keep the digits of small entries. Past this many products the Fourier transform is tried first.
_DIRECT_PRODUCTS = 3e7
_PRODUCT_SECONDS = 1.5e-10
_RETRY_SECONDS = 20.0


@dataclass(frozen=True)
class Masses:
    """A law on first, first + 1, …, off by at most `lost` in total."""

    first: int
    masses: Floats
    lost: float

    def convolved(self, other: "Masses", floor: float, direct: bool) -> "Masses":
        size, noise = len(self.masses) + len(other.masses) - 1, 0.0
        if direct or len(self.masses) * len(other.masses) <= _DIRECT_PRODUCTS:
            masses = np.convolve(self.masses, other.masses)
        else:
            padded = fft.next_fast_len(size, real=True)
            masses = fft.irfft(fft.rfft(self.masses, padded) * fft.rfft(other.masses, padded), padded)[:size]
            noise = EPSILON * np.log2(size) * np.sqrt(size) * np.linalg.norm(masses)
            masses, floor = np.maximum(masses, 0), max(floor, 4 * EPSILON * masses.max())
        first, end, outside = trimmed(masses, floor)
        # Scaling the total back to 1 stops n from multiplying its rounding.
        masses = masses[first:end] / masses.sum()
        return Masses(
            self.first + other.first + first, masses, self.lost + other.lost + 2 * (outside + noise)
        )


class LatticeSum:
    """The sum of n draws of `values`, distinct whole numbers that ascend, with positive `weights`."""

    def __init__(self, values: Ints, weights: Floats, n: int) -> None:
        self._low, self._n, self._weights = int(values[0]), n, weights
        self._stride = int(np.gcd.reduce(values - values[0])) or 1
        self._values = (values - values[0]) // self._stride
        self._law = FiniteLaws(self._values[:, None].astype(np.float64), weights[:, None])
        self._length = self._reach(float(self._law.variance[0]), _DEPTHS[0])
        self.seconds = 2e-3 + min(self._length**2 * _PRODUCT_SECONDS, 0.01 + self._length * 2e-7)

    def _reach(self, variance: float, depth: float) -> float:
        """About how many sums hold all but exp(−depth) of a law."""
        top = float(self._values[-1])
        length = min(2 * np.sqrt(2 * depth * self._n * variance) + 4 * top, self._n * top + 1)
        if length > MOST_SUMS:
            raise Unavailable(
                f"the total loss spreads over about {length:.0e} lattice points, past the limit of "
                f"{MOST_SUMS:,} for the exact method; {OTHER_METHODS}"
            )
        return length

    @cached_property
    def negated(self) -> "LatticeSum":
        return LatticeSum(-(self._low + self._stride * self._values[::-1]), self._weights[::-1], self._n)

    def bulk(self) -> tuple[Floats, Masses]:
        """The sums that hold nearly all the mass, and their law."""
        law = self._power(0.0, _DEPTHS[1], False)
        return self._n * self._low + self._stride * (law.first + np.arange(len(law.masses), dtype=float)), law

    def log_tails(self, least_sums: Floats) -> Floats:
        """ln P(sum ≥ each whole number), then its limits, as three rows."""
        n, top = self._n, self._n * float(self._values[-1])
        levels = np.ceil((least_sums - n * self._low) / self._stride)
        logs = np.tile(np.where(levels <= 0, 0.0, -np.inf), (3, 1))
        log_top = n * (
            np.log(self._weights[-1]) if self._weights[-1] < 0.5 else np.log1p(-self._weights[:-1].sum())
        )
        logs[:, levels == top] = np.array(widened(log_top, log_rounding(n, log_top)))[:, None]
        pending = np.flatnonzero((levels > 0) & (levels < top))
        pending = pending[np.argsort(levels[pending])]
        while len(pending):
            found, excess = self._tails_near(levels[pending])
            # The tilt was made for the first; it serves those that it leaves nearly as accurate.
            served = excess <= max(_ACCURACY, 4 * excess[0] if excess[0] < 1e-6 else 0)
            served[0] = True
            logs[:, pending[served]], pending = found[:, served], pending[~served]
        return logs

    def _tails_near(self, levels: Floats) -> tuple[Floats, Floats]:
        n, tilt = self._n, float(self._law.chernoff(levels[0] / self._n)[1][0])
        weights = self._tilted(tilt)
        variance = weights @ (self._values - weights @ self._values) ** 2
        self._reach(variance, _DEPTHS[0])
        for attempt, depth in enumerate(_DEPTHS):
            law = self._power(tilt, depth, attempt > 0)
            sums = np.arange(len(law.masses) + 1)
            places = np.clip(levels - law.first, 0, len(law.masses)).astype(np.intp)
            with np.errstate(divide="ignore", over="ignore"):
                # Under the tilt, the mean of exp(−tilt·(sum − level)) on the event.
                tails = log_suffix_sums(np.log(np.append(law.masses, 0)) - tilt * (sums - places[0]))[places]
                shares = np.exp(tails + tilt * (levels - law.first - places[0]))
                excess = (law.lost + 1e-300) / shares
            if excess[0] <= 30 * _ACCURACY or (2 * len(sums)) ** 2 * _PRODUCT_SECONDS > _RETRY_SECONDS:
                break
        scales = self._log_ceilings(tilt, levels)
        error = law.lost + 1e-300 + shares * log_rounding(n, abs(scales) + tilt * np.sqrt(n * variance))
        with np.errstate(divide="ignore"):
            logs = scales + np.log(np.maximum([shares, shares - error, shares + error], 0))
        return np.minimum(logs, 0), excess

    def _tilted(self, tilt: float) -> Floats:
        logs = np.log(self._weights) + tilt * (self._values - self._values[-1])
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def _log_ceilings(self, tilt: float, levels: Floats) -> Floats:
        """ln E exp(tilt·(sum − level)), about a whole number near the tilted mean so that little cancels."""
        pivot = round(levels[0] / self._n)
        exponents = tilt * (self._values - pivot)
        log_mass = np.logaddexp.reduce(np.log(self._weights) + exponents)
        if abs(log_mass) < 0.5 and exponents[-1] < 700:
            log_mass = np.log1p((self._weights * np.expm1(exponents)).sum())
        return self._n * log_mass - tilt * (levels - self._n * pivot)

    @remembered
    def _power(self, tilt: float, depth: float, direct: bool) -> Masses:
        one = Masses(0, np.bincount(self._values, self._tilted(tilt)).astype(np.float64), 0.0)
        law, draws = one, 1
        for bit in bin(self._n)[3:]:
            # What is dropped now is dropped from each of the n/draws blocks that make up the sum.
            draws = 2 * draws + int(bit)
            floor = np.exp(-depth) * draws / self._n
            law = law.convolved(law, floor, direct)
            if bit == "1":
                law = law.convolved(one, floor, direct)
        return law
