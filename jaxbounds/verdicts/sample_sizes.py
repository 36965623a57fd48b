"""How many examples each bound asks for, and how many are enough."""

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import Any

from ..bounds import Bound, applicable
from ..core.arguments import require_concrete
from ..core.errors import InputError
from ..core.types import Key
from ..methods.measuring import as_method
from ..methods.question import Effort, Question
from ..problems.base import Problem
from ..problems.facts import Facts
from ..statistics.base import Statistic
from . import rules
from .selection import AnyBound, chosen_bounds, deltas, levels
from .tabular import Row, Tabular
from .text import DEPENDENT_NOTE, aligned, paragraph, starred, times
from .true_sizes import TrueSize, true_size

_MOST_POINTS = 1000


@dataclass(frozen=True, repr=False)
class SampleSizes(Tabular):
    """A row for each bound, t and δ. The true sample size is in [`true_n_lower`, `true_n_upper`]."""

    columns = {  # noqa: RUF012
        "bound": "str",
        "statistic": "str",
        "t": "float64",
        "delta": "float64",
        "n": "Int64",
        "true_n": "Int64",
        "true_n_lower": "Int64",
        "true_n_upper": "Int64",
        "enough_n": "Int64",
        "ratio": "float64",
        "verdict": "string",
        "reason": "str",
        "distribution_dependent": "bool",
        "method": "string",
        "guarantee": "string",
        "checked": "int64",
    }

    def __str__(self) -> str:
        blocks = [paragraph(self.description)]
        for _, group in itertools.groupby(self.rows, lambda row: (row["t"], row["delta"])):
            rows = sorted(group, key=lambda row: -(row["n"] or 0))
            cells = [
                [starred(row), _count(row["n"]), times(row["ratio"]), row["verdict"] or ""]
                for row in rows
                if row["verdict"] != rules.NOT_APPLICABLE
            ]
            notes = "\n".join(f"({row['bound']}: {row['reason']})" for row in rows if row["reason"])
            table = aligned([["bound", "asks for n", "over the true n", ""], *cells]) if cells else []
            blocks.append([*paragraph(_heading(rows[0])), *table, *paragraph(notes, "  ")])
        if any(row["distribution_dependent"] for row in self.rows):
            blocks.append([DEPENDENT_NOTE])
        return "\n\n".join(map("\n".join, blocks))


def _count(n: int | None) -> str:
    return "-" if n is None else f"{n:,}"


def _heading(row: Row) -> str:
    lines = [f"P({row['statistic']} > {row['t']:.10g}) ≤ {row['delta']:g}", *_truth(row)]
    if row["checked"]:
        doubt = " Its intervals are only asymptotic." * (row["guarantee"] == "asymptotic")
        lines.append(f"Method: {row['method']}, at {row['checked']:,} values of n.{doubt}")
    return "\n".join(lines)


def _truth(row: Row) -> list[str]:
    value, lower, enough, upper = (
        row[name] for name in ("true_n", "true_n_lower", "enough_n", "true_n_upper")
    )
    if lower == upper:
        return [f"The true sample size is {lower:,}."]
    size = f"at least {lower:,}" if value is None else f"about {value:,}"
    shown = [f"n = {lower - 1:,} is too few"] * (lower > 1 and value is not None)
    shown += [f"n = {enough:,} is enough"] if enough else []
    proven = f"every n from {upper:,} on is" if upper else "no range of n is"
    return [
        f"The true sample size is {size}{': ' * bool(shown)}{', and '.join(shown)}.",
        f"The probability may rise again with n: {proven} proven to be enough.",
    ]


def sample_size(
    problem: Problem,
    *,
    t: Any,
    delta: Any,
    bounds: Any = None,
    statistic: str | Statistic = "excess",
    method: str = "auto",
    datasets: int | None = None,
    rel_error: float | None = None,
    confidence: float = 0.999,
    key: Key = 0,
) -> SampleSizes:
    """The n that each bound asks for, beside the least n from which on P(statistic > t) ≤ δ.

    That probability is not monotone in n, so the truth is a bracket. `true_n_lower` follows an n that was
    shown to fail. From `true_n_upper` on, every n was checked or is covered by a true bound of the
    catalogue. Between them lie the estimate `true_n`, and `enough_n`, which was itself shown to pass. The
    options are those of `verify`; `method="exact"` spends longer on closing the bracket.

    >>> import jaxbounds as jb
    >>> problem = jb.NoisyThreshold(p=0.8, thresholds=5)
    >>> (row,) = jb.sample_size(problem, t=0.1, delta=0.05, bounds="hoeffding_erm")
    >>> row["n"], row["true_n_lower"] <= row["true_n"] <= row["true_n_upper"] < 100
    (922, True)
    """
    require_concrete("sample_size", problem, t, delta, key)
    question, effort = Question.of(problem, 1, statistic), Effort.of(datasets, rel_error, confidence, key)
    points, facts = list(itertools.product(levels(t), deltas(delta))), problem.facts()
    if not 1 <= len(points) <= _MOST_POINTS:
        raise InputError(f"t and delta must make 1 to {_MOST_POINTS:,} pairs, got {len(points):,}")
    named = chosen_bounds(bounds, facts, question.statistic)
    if bounds is None:
        named = {name: bound for name, bound in named.items() if bound.side == "upper"}
    # Only the catalogue vouches for large n: a bound that the caller brings may be false.
    trusted = {each.name: each for each in applicable(facts, question.statistic)}
    share, rows = dataclasses.replace(effort, alpha=effort.alpha / len(points)), []
    for level, chance in points:
        asked = {
            bound: _asked(bound, facts, question.statistic, level, chance)
            for bound in dict.fromkeys([*trusted.values(), *named.values()])
        }
        ceiling = min(filter(None, (asked[bound][0] for bound in trusted.values())), default=None)
        truth = true_size(question, level, chance, ceiling, as_method(method), share)
        point = {"statistic": question.statistic.name, "t": level, "delta": chance}
        rows += [{"bound": name} | point | _row(bound, *asked[bound], truth) for name, bound in named.items()]
    return SampleSizes(rows, 1 - effort.alpha, problem.describe())


def _asked(
    bound: AnyBound, facts: Facts, statistic: Statistic, t: float, delta: float
) -> tuple[int | None, str | None]:
    """The bound's sample size, if it has one, and why it does not apply, if it does not."""
    if unmet := bound.unmet(facts, statistic):
        return None, unmet
    if not isinstance(bound, Bound) or bound.form == "mean" or bound.side == "lower":
        return None, "is no upper bound on a tail, so it asks for no sample size"
    n = bound.sample_size(facts, t, delta, statistic)
    return (int(n) if math.isfinite(n) else None), None


def _row(bound: AnyBound, n: int | None, unmet: str | None, truth: TrueSize) -> Row:
    guarantees = {each.guarantee for each in truth.evidence}
    guarantee = next((each for each in ("asymptotic", "finite-sample") if each in guarantees), "exact")
    verdict, reason = None, ""
    if unmet:
        verdict, reason = rules.NOT_APPLICABLE, f"{rules.NOT_APPLICABLE}: {unmet}"
    elif n is None:
        reason = "no n brings it down to δ"
    elif n < truth.lower:
        verdict = rules.LIKELY_VIOLATED if guarantee == "asymptotic" else rules.VIOLATED
        reason = f"the probability is still above δ at n = {truth.lower - 1:,}"
    return {
        "n": n,
        "true_n": truth.value,
        "true_n_lower": truth.lower,
        "true_n_upper": truth.upper,
        "enough_n": truth.enough,
        "ratio": n / truth.value if n and truth.value else None,
        "verdict": verdict,
        "reason": reason,
        "distribution_dependent": bound.distribution_dependent,
        "method": "+".join(sorted({each.method for each in truth.evidence})) or None,
        "guarantee": guarantee,
        "checked": len(truth.evidence),
    }
