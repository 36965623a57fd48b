"""What a user says of a black box, checked against draws from it.

A claim is refused only when the draws contradict it by many standard errors, with room for rare losses
that they missed.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.arguments import one_of
from ...core.errors import InputError
from ...core.laws import Laws
from ...core.types import Floats
from ..facts import Facts
from ..literal.gauge import allowed_losses
from ..literal.survey import Survey

_STANDARD_ERRORS = 7.0
_MISSED = 30.0  # draws that a survey may be short of a rare loss
_CHECK_NS = 3e8
_MOST_CHECKED = 2**20
_FIELDS = [field.name for field in dataclasses.fields(Facts)]


class Declared(Facts):
    """Facts that compare by value, so that problems which declare the same share compiled code."""

    def _values(self) -> tuple[Any, ...]:
        values = (getattr(self, name) for name in _FIELDS)
        return tuple(
            each.tobytes() if isinstance(each, np.ndarray) else id(each) if isinstance(each, Laws) else each
            for each in values
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Declared) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())


def declared_facts(facts: Any) -> Declared:
    if isinstance(facts, Facts):
        facts = {name: getattr(facts, name) for name in _FIELDS}
    if not isinstance(facts, Mapping | None):
        raise InputError(f"facts must be a Facts or a dict of its fields, got {facts!r:.60}")
    return Declared(**{one_of("fact", name, _FIELDS): value for name, value in (facts or {}).items()})


def draws_to_check(point_ns: float) -> int:
    return int(np.clip(_CHECK_NS / point_ns, 1024, _MOST_CHECKED))


def missed_mass(survey: Survey, facts: Facts) -> float:
    """How much losses too rare to have been drawn may add to a mean."""
    return _MISSED * (facts.width or float(survey.high.max() - survey.low.min())) / survey.draws


def check_facts(survey: Survey, facts: Facts, names: str = "hypothesis {}") -> None:
    if facts.loss_range is not None:
        low, high = allowed_losses(facts.loss_range)
        for seen, outside in ((survey.low, survey.low < low), (survey.high, survey.high > high)):
            if outside.any():
                raise InputError(
                    f"loss_range is declared as {facts.loss_range}, but {names.format(outside.argmax())} "
                    f"lost {seen[outside.argmax()]:.8g} on a draw"
                )
    # A sub-Gaussian proxy is never below the variance.
    variance = facts.variance if facts.variances is None else facts.variances
    for name, declared in (("variance", variance), ("proxies", facts.proxies)):
        if declared is not None:
            _check_variance(survey, name, np.broadcast_to(declared, survey.mean.shape), names)


def _check_variance(survey: Survey, name: str, declared: Floats, names: str) -> None:
    # Bernstein's inequality for the squared deviations, whose own variance is at most their mean × `top`.
    top = np.maximum(survey.high - survey.mean, survey.mean - survey.low) ** 2 / survey.draws
    allowed = declared * (1 + 1e-5) + _STANDARD_ERRORS * np.sqrt(declared * top) + _MISSED * top
    if (over := survey.variance > allowed).any():
        raise InputError(
            f"{name} is declared as {declared[over.argmax()]:g}, but the loss of "
            f"{names.format(over.argmax())} has variance {survey.variance[over.argmax()]:.4g} "
            f"over {survey.draws:,} draws"
        )


def check_risks(
    survey: Survey, facts: Facts, risks: Floats, rounding: float, names: str = "hypothesis {}"
) -> None:
    missed = missed_mass(survey, facts)
    if not missed:  # every draw lost the same, which says nothing of the size of a rare loss
        return
    allowed = _STANDARD_ERRORS * survey.standard_error + missed + rounding + 2.0**-22 * abs(survey.mean)
    misfit = abs(survey.mean - risks) / allowed
    if misfit[worst := misfit.argmax()] > 1:
        hint = "" if facts.loss_range else ". If a large loss is too rare to be drawn, declare loss_range"
        raise InputError(
            f"the risk of {names.format(worst)} is given as {risks[worst]:.8g}, but its mean loss over "
            f"{survey.draws:,} draws is {survey.mean[worst]:.6g} ± {survey.standard_error[worst]:.1g}{hint}"
        )
