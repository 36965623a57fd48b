"""One search, chart by chart: ascend, polish, shrink, and confirm afresh."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.arguments import fraction, require_concrete, whole
from ..core.errors import InputError, Unavailable
from ..core.streams import Stream
from ..core.types import Floats, Key
from ..problems.base import Problem
from ..verdicts.verification import verify
from .ascent import ascend
from .charts import Chart, charts
from .claims import Claim
from .findings import Finding
from .probing import Case, polish
from .reproducing import script
from .shrinking import round_point, shrink

MAX_RESTARTS, MAX_STEPS = 1024, 10_000
# Simulated confirmations share the error budget evenly. Exact ones spend none of it.
MOST_SIMULATIONS = 10
_MOST_PASSES = 5
_DATASETS = 200_000
_EXACT_SECONDS = 5.0


class Lead(NamedTuple):
    chart: Chart
    x: Floats
    case: Case


class Hunt:
    def __init__(self, claim: Claim, restarts: Any, steps: Any, confidence: Any, key: Key) -> None:
        require_concrete("a search", key)
        self.claim, self.alpha = claim, 1 - fraction("confidence", confidence)
        self.restarts = whole("restarts", restarts, 1, MAX_RESTARTS)
        self.steps = whole("steps", steps, 0, MAX_STEPS)
        self.stream, self.simulations, self.unconfirmed = Stream.of(key), 0, 0
        self.kinds: dict[str, None] = {}  # on which the bound claimed something

    def leads(self, deep: bool) -> Iterator[list[Lead]]:
        """Each chart's results, the plainest first. If `deep`, every other restart looks at exponents."""
        claim, family = self.claim, self.claim.family
        ties = family.ties or ("worst" if claim.sign > 0 else "best")
        atlas = charts(family, claim.statistic, ties, claim.bound.form == "mean")
        if not atlas:
            raise InputError(
                f"no problem of kind {' or '.join(family.kinds)} can be searched for {claim.statistic.name} "
                f"with {family.describe()}"
            )
        relative = deep & (np.arange(self.restarts)[::-1] % 2 == 0)
        # Narrow assumptions can escape a first pass, so there are more until the bound has claimed something.
        for index, chart in enumerate(atlas * _MOST_PASSES):
            if index % len(atlas) == 0 and (self.kinds or claim.evaluations):
                break
            rng = np.random.default_rng([*self.stream.child(1).key.tolist(), index])
            tops = ascend(claim, chart, relative, self.steps, rng)
            polished = [polish(claim, chart, x, share, self.steps, rng) for x, share in tops]
            if found := [Lead(chart, *each) for each in polished if each]:
                self.kinds[chart.kind] = None
                yield sorted(found, key=lambda lead: (not lead.case.exact, lead.case.point.n))
        if not self.kinds:
            raise self._why_nothing()

    def refined(self, lead: Lead) -> Lead:
        """After as much polishing again as a whole chart gets."""
        rng = np.random.default_rng(self.stream.child(0).key.tolist())
        found = polish(self.claim, lead.chart, lead.x, False, 2 * self.restarts * self.steps, rng)
        return Lead(lead.chart, *found) if found else lead

    def _why_nothing(self) -> Exception:
        claim = self.claim
        if claim.failures:
            return InputError(claim.first_failure)
        if claim.unmet and not claim.evaluations:
            return Unavailable(
                f"{claim.bound.name} applies to no problem searched: it {'; it '.join(claim.unmet)}"
            )
        return Unavailable(
            f"{claim.bound.name} claims nothing that could be measured with {claim.family.describe()}"
        )

    def _measuring(self, problem: Problem, case: Case) -> dict[str, Any] | None:
        """The options of `verify` for the next confirmation; None once the error budget is spent."""
        with contextlib.suppress(Unavailable):
            law = problem.exact_law(case.point.n, self.claim.statistic)
            if case.exact or law.tails_seconds(np.array([case.t])) <= _EXACT_SECONDS:
                return {"method": "exact"}
        if self.simulations == MOST_SIMULATIONS:
            return None
        self.simulations += 1
        key = int(self.stream.child(1 + self.simulations).key[0])
        return {"datasets": _DATASETS, "confidence": round(1 - self.alpha / MOST_SIMULATIONS, 15), "key": key}

    def confirmed(self, lead: Lead) -> Finding | None:
        """What `verify` says of the lead, once it is shrunk. Nothing that the search computed is reused."""
        claim, case = self.claim, shrink(self.claim, *lead)
        recipe, n, _ = case.point
        problem = recipe.build()
        if (measuring := self._measuring(problem, case)) is None:
            return None
        options: dict[str, Any] = {"n": n, **round_point(claim, case), **measuring}
        report = verify(problem, statistic=claim.statistic, bounds=claim.bound, **options)
        ends, notes = problem.facts().loss_range, []
        if report.violations and ends and (ends[0] < 0 or ends[1] > 1) and claim.family.loss_range == (-1, 1):
            notes.append(
                "These losses leave [0, 1]. If the claim assumes that they do not, give loss_range=(0, 1)."
            )
        code, row = script(claim.bound, claim.statistic.name, recipe, options), report.rows[0]
        name, statistic = claim.bound.name, claim.statistic.name
        return Finding(
            name, statistic, claim.evaluations, tuple(notes), problem, n, row["t"], row["delta"], report, code
        )

    def nothing(self) -> Finding:
        claim = self.claim
        notes = [
            f"That is no proof. It was tried at {claim.evaluations:,} points, on problems of kind "
            f"{', '.join(self.kinds)}, with {claim.family.describe()}."
        ]
        if self.unconfirmed:
            notes.append(f"Seeming counterexamples that verify did not confirm: {self.unconfirmed}.")
        if claim.failures:
            notes.append(
                f"The formula gave no number at {claim.failures:,} of the points: {claim.first_failure}"
            )
        return Finding(claim.bound.name, claim.statistic.name, claim.evaluations, tuple(notes))
