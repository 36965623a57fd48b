"""Calling a user's formula so that its arithmetic never makes a true claim look false."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from ..core.errors import InputError, Unavailable
from ..core.roots import bisect
from ..problems.facts import Facts

LEAST_PROBABILITY = 1e-300
_FAILURES = (TypeError, AttributeError, ValueError, LookupError, ArithmeticError)


class Undefined(InputError):
    """A user's formula has no value at a point."""


class Result(NamedTuple):
    value: float
    precision: np.finfo  # of the type that the formula returned

    @property
    def error(self) -> float:
        """The relative error allowed for. That of float64 is within the verdicts' own tolerance."""
        return 16 * float(self.precision.eps) if self.precision.bits < 64 else 0.0


class _Watched:
    """Facts that note which of those read were None."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self.missing = facts, list[str]()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._facts, name)
        if value is None:
            self.missing.append(name)
        return value


@dataclass(frozen=True)
class UserFormula:
    """It is called with one number at a time, in float64 on the CPU, however JAX is set."""

    function: Callable[..., Any]
    name: str
    argument: str | None  # "t", "delta", or None for a bound on a mean
    outwards: int  # the way in which a value makes a weaker claim: +1 for an upper bound, −1 for a lower

    def weakened(self, facts: Facts, n: int, point: float, least_size: float = 0.0) -> float:
        """The value, moved outwards by the rounding of its type."""
        result = self._result(facts, n, point)
        size = abs(result.value) + least_size if math.isfinite(result.value) else 0.0
        return result.value + self.outwards * result.error * size

    def log_probability(self, facts: Facts, n: int, t: float, floored: bool) -> float:
        """ln of the value. If `floored`, an upper bound too small for its type is raised to what is known."""
        result = self._result(facts, n, t)
        least = max(LEAST_PROBABILITY, 1e4 * float(result.precision.tiny))
        if result.value >= least:
            log = math.log(result.value)
            return log + self.outwards * result.error * (1 + min(abs(log), 1e3))
        if self.outwards < 0 or not floored:
            return -math.inf
        return math.log(
            least if result.value > 0 else max(least, self._last_before_zero(facts, n, t, result))
        )

    def _last_before_zero(self, facts: Facts, n: int, t: float, result: Result) -> float:
        """A bound at a smaller t holds at this one too. That is used if the formula faded to 0, as by
        underflow before a large factor or by cancellation; a formula that drops to 0 means it."""
        last = 0.0

        def vanished(points: np.ndarray) -> np.ndarray:
            nonlocal last
            try:
                value = self._result(facts, n, float(points)).value
            except Undefined:
                return np.False_  # type: ignore[return-value]
            last = value if value > 0 else last
            return np.asarray(value <= 0)

        bisect(vanished, 0.0, t, steps=50)
        return 2 * last if last <= 64 * result.precision.eps else 0.0

    def _result(self, facts: Facts, n: int, point: float) -> Result:
        place = f"n = {n}" + (f", {self.argument} = {point:g}" if self.argument else "")
        try:
            returned = self._called(facts, n, point)
        except OverflowError:
            returned = np.asarray(self.outwards * math.inf)
        except Unavailable as error:
            raise Unavailable(f"{self.name} does not apply: {error}") from None
        except _FAILURES as error:
            if isinstance(error, AttributeError) and error.obj is facts:
                raise InputError(
                    f"bound {self.name} reads facts.{error.name}, which is no fact. "
                    f"Choose from: {', '.join(name for name in dir(facts) if name[0] != '_')}"
                ) from None
            if missing := self._missing_fact(facts, n, point):
                raise Unavailable(f"{self.name} needs facts.{missing}, which is not declared") from None
            raise Undefined(
                f"bound {self.name} failed at {place}: {type(error).__name__}: {error}"
            ) from error
        floating = jax.dtypes.issubdtype(returned.dtype, np.floating)
        if returned.size != 1 or not (floating or returned.dtype.kind in "biu") or np.isnan(returned).any():
            raise Undefined(
                f"bound {self.name} must return one number, got {returned.tolist()!r:.60} at {place}"
            )
        narrow = floating and returned.dtype.itemsize < 8
        return Result(float(returned.item()), jax.dtypes.finfo(returned.dtype if narrow else np.float64))

    def _called(self, facts: Any, n: int, point: float) -> np.ndarray:
        arguments = (np.float64(point),) if self.argument else ()
        with jax.enable_x64(True), jax.default_device("cpu"), np.errstate(all="ignore"):
            return np.asarray(self.function(facts, n, *arguments))

    def _missing_fact(self, facts: Facts, n: int, point: float) -> str | None:
        watched = _Watched(facts)
        try:
            self._called(watched, n, point)
        except _FAILURES as error:
            # An error of arithmetic, such as the logarithm of 0, is no sign of a missing fact.
            if watched.missing and (isinstance(error, TypeError | AttributeError) or "None" in str(error)):
                return watched.missing[-1]
        return None
