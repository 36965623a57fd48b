"""The third stage: a smaller case with rounder numbers, which shows the same."""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from ..core.types import Floats
from ..methods.question import Question
from .charts import Chart, Point
from .claims import Claim
from .probing import Case, polish, probe
from .recipes import round_counts, significant

# A counterexample keeps this much of its margin, so that it shows in three digits.
_VISIBLE_MARGIN = 0.02
# A tightest case may give up this much for rounder numbers.
_ROUNDING_LOSS = 0.005
_MOST_PROBES, _STEPS_AT_EACH_N = 400, 40


def _searched_at_smaller_n(claim: Claim, chart: Chart, x: Floats, case: Case) -> tuple[Floats, Case]:
    """A smaller n often needs another problem, so each is polished anew."""
    rng = np.random.default_rng(0)
    for n in reversed(round_counts(case.point.n)):
        if n < chart.n[0]:
            break
        found = polish(claim, dataclasses.replace(chart, n=(n, n)), x, False, _STEPS_AT_EACH_N, rng)
        if not (found and found[1].margin > _VISIBLE_MARGIN and found[1].exact >= case.exact):
            break
        x, case = found
    return x, case


def shrink(claim: Claim, chart: Chart, x: Floats, case: Case) -> Case:
    if case.refutes:
        x, case = _searched_at_smaller_n(claim, chart, x, case)
    least = min(case.margin / 2, _VISIBLE_MARGIN) if case.refutes else case.margin - _ROUNDING_LOSS
    probes = iter(range(_MOST_PROBES))

    def shows_the_same(other: Case) -> bool:
        return other.margin >= least and other.exact >= case.exact and other.vacuous <= case.vacuous

    def first_kept(points: Iterator[Point]) -> Case | None:
        tried = (probe(claim, point, relative=False) for point, _ in zip(points, probes, strict=False))
        return next((each for each in tried if each and shows_the_same(each)), None)

    def smaller_counts() -> list[int]:
        least_n, n = claim.family.n[0], case.point.n
        return [count for count in (least_n, *round_counts(n)) if least_n <= count < n]

    def simpler() -> Iterator[Point]:
        recipe, n, depth = case.point
        yield from (Point(each, n, depth) for each in recipe.simpler())
        yield from (Point(recipe, count, depth * count / n) for count in smaller_counts())

    # On the chart, the gaps in risk follow n.
    _, n, depth = case.point
    depths = [(count, depth * (count / n) ** power) for count in smaller_counts() for power in (1, 0.5, 0)]
    case = first_kept(chart.placed(x, *each) for each in dict.fromkeys(depths)) or case
    # A rounder n may have to be a larger one.
    recipe, n, depth = case.point
    rounder = [n] if n <= 10 else [*round_counts(3 * n), round(significant(n, 2))]
    counts = [count for count in rounder if n <= count <= claim.family.n[1]]
    case = first_kept(Point(recipe, count, depth * count / n) for count in counts) or case
    while smaller := first_kept(simpler()):
        case = smaller
    return case


def _roundest(value: float, serves: Callable[[float], bool]) -> float:
    for digits in range(1, 13):
        nearest = significant(value, digits)
        unit = 10.0 ** (math.floor(math.log10(value)) + 1 - digits)
        for each in significant([nearest, nearest - unit, nearest + unit], digits):
            if each > 0 and serves(each):
                return each
    return value


def round_point(claim: Claim, case: Case) -> dict[str, float]:
    """The arguments of `verify` that show the case: a round t or δ, as the bound is written."""
    built, bound, n = claim.build(case.point.recipe), claim.bound, case.point.n
    assert built is not None
    if bound.form == "mean":
        return {}
    least = min(case.margin * 0.8, 1.0) if case.refutes else case.margin - _ROUNDING_LOSS
    question = Question(built.problem, n, claim.statistic, bound.strict)

    def keeps_margin(t: float, log_truth: float) -> bool:
        return bool(claim.margins(built.facts, n, np.array([t]), np.array([log_truth]))[0] >= least)

    def same_event(t: float) -> bool:
        cuts = question.cuts(np.array([t, case.t]))
        if claim.statistic.only_choice:
            values = claim.statistic.offset(built.facts.gaps, built.facts.approximation)
            return bool(((values > cuts[0]) == (values > cuts[1])).all())
        if case.exact and (above := built.problem.exact_law(n, claim.statistic).next_value(cuts.min())):
            return bool(above > cuts.max())
        return abs(t / case.t - 1) * (1 - case.log_truth) < 0.05

    def serves_as_t(t: float) -> bool:
        return same_event(t) and keeps_margin(t, case.log_truth)

    def serves_as_delta(delta: float) -> bool:
        clear = claim.sign * (case.log_truth - math.log(delta)) > min(_VISIBLE_MARGIN, abs(least) / 100)
        return delta < 1 and clear and keeps_margin(case.t, math.log(delta))

    if bound.form == "tail":
        return {"t": case.t and _roundest(case.t, serves_as_t)}
    delta = float(np.clip(math.exp(case.log_truth - claim.sign * 1e-7), 1e-300, 1 - 1e-7))
    return {"delta": _roundest(delta, serves_as_delta)}
