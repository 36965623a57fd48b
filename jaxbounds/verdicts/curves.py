"""Dense grids of the truth and the bounds around a report's points, for plots. They carry no verdicts."""

import contextlib
import dataclasses
import math

import numpy as np

from ..bounds import Bound
from ..bounds.user_formulas import Undefined
from ..core.errors import Unavailable
from ..core.shapes import using_few_shapes
from ..core.types import Floats
from ..methods.measuring import measure_radius, measure_tails
from ..methods.question import Effort, Question
from ..statistics.linear import LinearStatistic
from .judging import judge
from .plan import Plan, measure
from .tabular import Row

_BOUND_POINTS, _EXACT_POINTS, _SAMPLED_POINTS, _SIZES = 200, 160, 24, 12
# A log axis shows no finer accuracy than this. Against t it spans more decades.
_REL_ERRORS, _ALPHA = {"t": 0.4, "n": 0.2}, 0.05
_PLOTTED_DELTA = 0.05
# Enough for that accuracy under a fair tilt. A poor one leaves a wide band, rather than a long wait.
_DATASETS = 2**17


@using_few_shapes()
def curve(plan: Plan, effort: Effort, rows: list[Row], x: str) -> list[Row]:
    """A table for `plot_bounds`. The band is a 95% interval at each point."""
    checked = [row for row in rows if row["method"] is not None]
    if not checked:
        return rows
    tails = [row for row in checked if row["kind"] == "tail"]
    x = x if tails else "n"
    effort = dataclasses.replace(effort, alpha=_ALPHA)
    if effort.rel_error:
        effort = dataclasses.replace(effort, rel_error=_REL_ERRORS[x], datasets=effort.datasets or _DATASETS)
    if x == "n":
        return _along_n(plan, effort, rows)
    return [each for n in plan.ns for each in _along_t(plan, effort, n, [r for r in tails if r["n"] == n])]


def _tail_bounds(plan: Plan) -> dict[str, Bound]:
    return {
        name: bound
        for name, bound in plan.bounds.items()
        if isinstance(bound, Bound) and bound.form != "mean" and not bound.unmet(plan.facts, plan.statistic)
    }


def _window(plan: Plan, question: Question, rows: list[Row]) -> tuple[float, float]:
    """From 0 to past the report's points, and far enough to see the bounds fall."""
    low, high = question.span
    ends = [row["t"] for row in rows if math.isfinite(row["t"])]
    if not plan.deltas:
        for bound in _tail_bounds(plan).values():
            with contextlib.suppress(Undefined):
                radius = bound.radius(plan.facts, question.n, _PLOTTED_DELTA, plan.statistic)
                ends += [radius] * math.isfinite(radius)
    first, last = min([max(low, 0.0) if high > 0 else low, *ends]), 1.12 * max(ends, default=0.0)
    last = min(last, max([1.05 * high, *plan.ts]))
    return first, last if last > first else (high if first < high < math.inf else first + 1.0)


def _jumps(plan: Plan, first: float, last: float) -> Floats | None:
    """Where the tail drops inside the window, for a statistic that has one value a hypothesis."""
    statistic, facts = plan.statistic, plan.facts
    if facts.gaps is None or not (isinstance(statistic, LinearStatistic) and statistic.only_choice):
        return None
    values = np.unique(statistic.offset(facts.gaps, facts.approximation))
    return values[(values > first) & (values < last)]


def _along_t(plan: Plan, effort: Effort, n: int, rows: list[Row]) -> list[Row]:
    question = Question(plan.problem, n, plan.statistic)
    first, last = _window(plan, question, rows)
    # Just off the lattice that the statistic may live on, > and ≥ are one event.
    hair = (last - first) * 1e-4 / np.pi
    count = _EXACT_POINTS if _cheap(question, plan) else _SAMPLED_POINTS
    jumps = _jumps(plan, first, last)
    if jumps is not None and len(jumps) <= 2 * count:
        # One measurement serves a whole step.
        asked = np.append(first + hair, jumps)
        places = np.column_stack([asked, np.maximum(np.append(jumps - hair, last), asked)])
    else:
        asked = np.linspace(first + hair, last, count)
        places = asked[:, None]
    shared, table = {"statistic": plan.statistic.name, "n": n}, []
    ts = np.union1d(np.linspace(first + hair, last, _BOUND_POINTS), places + hair / 2)
    for name, bound in _tail_bounds(plan).items():
        logs = _drawable_logs(bound, plan, n, ts) / np.log(10)
        table += [
            shared | {"bound": name, "side": bound.side, "t": t, "log10_bound": log}
            for t, log in zip(ts, logs, strict=True)
        ]
    for same, found in zip(places, measure_tails(question, asked, plan.method, effort), strict=True):
        logs = np.array(found.log_limits(_ALPHA), np.float64) / np.log(10)
        truth = dict(zip(("log10_probability", "log10_lower", "log10_upper"), logs, strict=True))
        table += [shared | truth | {"t": t} for t in same]
    return table


def _drawable_logs(bound: Bound, plan: Plan, n: int, ts: Floats) -> Floats:
    """NaN where a user's formula underflows, or is undefined: they did not ask for these t."""
    try:
        unresolved = bound.unresolved(plan.facts, n, ts, plan.statistic)
        return np.where(unresolved, np.nan, bound.log_tail(plan.facts, n, ts, plan.statistic))
    except Undefined:
        if len(ts) == 1:
            return np.full(1, np.nan)
        return np.concatenate([_drawable_logs(bound, plan, n, half) for half in np.array_split(ts, 2)])


def _cheap(question: Question, plan: Plan) -> bool:
    """Whether many more points cost little: one plain run serves them all, and so does a quick exact law."""
    if plan.method.name in ("auto", "exact"):
        with contextlib.suppress(Unavailable):
            return question.problem.exact_law(question.n, question.statistic).seconds < 1.0
    return plan.method.name == "mc"


def _along_n(plan: Plan, effort: Effort, rows: list[Row]) -> list[Row]:
    if len(plan.ns) >= _SIZES // 2:
        return rows
    least = min(plan.ns) if len(plan.ns) > 1 else max(plan.ns[0] // 30, 2)
    sizes = np.geomspace(least, max(*plan.ns, 30), _SIZES).round().astype(int).tolist()
    tails = _tail_bounds(plan)
    others = {name: bound for name, bound in plan.bounds.items() if bound.form in ("mean", "data")}
    parts = [dataclasses.replace(plan, bounds=tails, deltas=[])] if tails and plan.ts else []
    parts += [dataclasses.replace(plan, bounds=others)] if others else []
    table = list(rows)
    for n in sorted(set(sizes) - set(plan.ns)):
        for delta in plan.deltas if tails else []:
            table += _radii(plan, effort, n, delta)
        for part in parts:
            # A user's formula may be undefined at an n that they did not ask for.
            with contextlib.suppress(Undefined):
                table += judge(measure(dataclasses.replace(part, ns=[n]), effort), _ALPHA).rows
    return table


def _radii(plan: Plan, effort: Effort, n: int, delta: float) -> list[Row]:
    """A plot of radii needs no probability at each bound's radius, which is the costly part of a report."""
    point = {"statistic": plan.statistic.name, "n": n, "delta": delta, "log10_bound": math.log10(delta)}
    with contextlib.suppress(Unavailable):
        found = measure_radius(Question(plan.problem, n, plan.statistic), delta, plan.method, effort)
        names = ("true_radius", "true_radius_lower", "true_radius_upper")
        point |= dict(zip(names, found.limits(_ALPHA), strict=True))
    table = []
    for name, bound in _tail_bounds(plan).items():
        with contextlib.suppress(Undefined):
            table.append(point | {"bound": name, "t": bound.radius(plan.facts, n, delta, plan.statistic)})
    return table
