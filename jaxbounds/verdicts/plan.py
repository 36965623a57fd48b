"""The first step of `verify`: what each bound claims, and evidence on each claim's event."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..bounds import Bound
from ..bounds.empirical import DataBound
from ..core.arguments import require_concrete
from ..core.errors import InputError, Unavailable
from ..methods.base import Method
from ..methods.evidence import Evidence, Quantity, is_narrow, relative_half_width
from ..methods.measuring import as_method, measure_mean, measure_radius, measure_tails
from ..methods.question import Effort, Question
from ..problems.base import Problem
from ..problems.facts import Facts
from ..statistics.base import Statistic
from .failures import measure_failures
from .measurement import Measurement
from .selection import AnyBound, chosen_bounds, deltas, levels, sample_counts

MAX_ROWS = 200_000
_FAR_BELOW = math.log(1000)


@dataclass(frozen=True)
class Plan:
    """The checked arguments of `verify`. Making one measures nothing."""

    problem: Problem
    facts: Facts
    statistic: Statistic
    ns: list[int]
    ts: list[float]
    deltas: list[float]
    bounds: Mapping[str, AnyBound]
    method: Method

    @staticmethod
    def of(
        problem: Problem,
        n: Any,
        *,
        t: Any = None,
        delta: Any = None,
        statistic: str | Statistic = "excess",
        bounds: Any = None,
        method: str = "auto",
    ) -> Plan:
        require_concrete("verify", problem, n, t, delta)
        ns, ts, chances = sample_counts(n), levels(t), deltas(delta)
        statistic, facts = Question.of(problem, ns[0], statistic).statistic, problem.facts()
        chosen = chosen_bounds(bounds, facts, statistic, mean=not (ts or chances))
        for name, bound in chosen.items():
            if bound.form == "data" and not chances:
                raise InputError(f"{name} depends on the data and has no tail: give delta")
            if bound.form != "mean" and not (ts or chances):
                raise InputError(f"{name} bounds a tail: give t or delta")
        if (rows := len(ns) * max(len(ts) + len(chances), 1) * len(chosen)) > MAX_ROWS:
            raise InputError(f"n, t, delta and bounds make {rows:,} rows, past the limit of {MAX_ROWS:,}")
        return Plan(problem, facts, statistic, ns, ts, chances, chosen, as_method(method))

    def claims(self, n: int) -> list[Measurement]:
        """A row for each point and bound at this n, point by point, with nothing measured yet."""
        placed = [each for name, bound in self.bounds.items() for each in self._claims(n, name, bound)]
        return [row for _, row in sorted(placed, key=lambda each: each[0])]

    def _claims(self, n: int, name: str, bound: AnyBound) -> list[tuple[int, Measurement]]:
        facts, statistic = self.facts, self.statistic
        kind = {"mean": "mean", "data": "failure"}.get(bound.form, "tail")
        blank = Measurement(
            name,
            statistic.name,
            n,
            kind,
            bound.side,
            bound.strict,
            bound.distribution_dependent,
            rounding=facts.rounding,
            unmet=bound.unmet(facts, statistic),
        )
        points: list[dict[str, Any]] = [{"t": t} for t in self.ts] + [{"delta": d} for d in self.deltas]
        rows = [(place, dataclasses.replace(blank, **point)) for place, point in enumerate(points)]
        if isinstance(bound, DataBound):
            return [
                (place, dataclasses.replace(row, claim=math.log(row.delta)))
                for place, row in rows
                if row.delta
            ]
        if kind == "mean":
            claim = None if blank.unmet else bound.mean(facts, n, statistic)
            return [(len(points), dataclasses.replace(blank, claim=claim))]
        if blank.unmet:
            return rows
        ts = self.ts + (bound.radius(facts, n, self.deltas, statistic).tolist() if self.deltas else [])
        logs = bound.log_tail(facts, n, ts, statistic).tolist()
        unresolved = bound.unresolved(facts, n, ts, statistic).tolist()
        return [(at, _stated(row, bound, ts[at], logs[at], unresolved[at])) for at, row in rows]


def _stated(row: Measurement, bound: Bound, t: float, log_bound: float, unresolved: bool) -> Measurement:
    if row.delta is not None and math.isinf(t):
        nothing = 0.0 if bound.side == "upper" else -math.inf
        return dataclasses.replace(row, t=t, claim=nothing, note="no finite radius at this δ")
    if row.delta is not None and bound.form == "radius":
        # Where the radius is the same at other δ, the tail derived from it claims more than was asked.
        log_bound = (max if bound.side == "upper" else min)(log_bound, math.log(row.delta))
    return dataclasses.replace(row, t=t, claim=log_bound, unresolved=unresolved and row.delta is None)


def measure(plan: Plan, effort: Effort) -> list[Measurement]:
    """Evidence for every row. Runs stop by the share of `effort.alpha` that `judge` would give each row."""
    claims = {n: plan.claims(n) for n in plan.ns}
    checks = sum(row.unmet is None for rows in claims.values() for row in rows)
    effort = dataclasses.replace(effort, alpha=effort.alpha / max(checks, 1))
    return [row for n, rows in claims.items() for row in _measured_at(plan, n, rows, effort)]


def _measured_at(plan: Plan, n: int, rows: list[Measurement], effort: Effort) -> list[Measurement]:
    question = Question(plan.problem, n, plan.statistic)
    tails = [row for row in rows if row.unmet is None and row.kind == "tail"]
    events: dict[tuple[bool, float | None], Evidence] = {}
    for strict in (True, False):
        if ts := list(dict.fromkeys(row.t for row in tails if row.strict == strict)):
            asked = dataclasses.replace(question, strict=strict)
            found = measure_tails(asked, np.array(ts), plan.method, _sparing(effort, tails))
            events.update(((strict, t), each) for t, each in zip(ts, found, strict=True))
    asked_deltas = dict.fromkeys(row.delta for row in tails)
    radii = {delta: _radius(question, delta, plan.method, effort) for delta in asked_deltas if delta}
    has_mean = any(row.unmet is None and row.kind == "mean" for row in rows)
    mean = measure_mean(question, plan.method, effort) if has_mean else None

    def filled(row: Measurement) -> Measurement:
        bound = plan.bounds[row.bound]
        if isinstance(bound, DataBound):
            assert row.delta is not None
            try:
                return dataclasses.replace(
                    row, evidence=measure_failures(question, bound, row.delta, plan.method, effort)
                )
            except Unavailable as error:
                return dataclasses.replace(row, unmet=str(error))
        if row.kind == "mean":
            return dataclasses.replace(row, quantity=mean)
        quantity, note = radii[row.delta] if row.delta else (None, "")
        return dataclasses.replace(
            row, evidence=events[row.strict, row.t], quantity=quantity, note=row.note or note
        )

    return [row if row.unmet else _noting_convergence(filled(row), effort) for row in rows]


def _sparing(effort: Effort, tails: list[Measurement]) -> Effort:
    """By default, a costly run may stop short far below every claim, where no verdict can change any more."""
    if not effort.is_default:
        return effort
    claims = [row.claim for row in tails if row.claim is not None and row.claim > -math.inf]
    return dataclasses.replace(effort, log_settled=min([0.0, *claims]) - _FAR_BELOW)


def _radius(question: Question, delta: float, method: Method, effort: Effort) -> tuple[Quantity | None, str]:
    """The true radius, or why there is none. Verdicts do not rest on it."""
    try:
        found = measure_radius(question, delta, method, effort)
    except Unavailable as error:
        return None, f"no true radius: {error}"
    short = (
        found.datasets and effort.rel_error and not is_narrow(found.limits(effort.alpha), effort.rel_error)
    )
    return found, "the true radius stopped short of the accuracy asked for" if short else ""


def _noting_convergence(row: Measurement, effort: Effort) -> Measurement:
    if effort.rel_error is None or row.unmet:
        return row
    if row.evidence is not None:
        narrow = relative_half_width(row.evidence.log_limits(effort.alpha)) <= effort.rel_error
    else:
        assert row.quantity is not None
        narrow = is_narrow(row.quantity.limits(effort.alpha), effort.rel_error)
    return dataclasses.replace(row, converged=bool(narrow))
