"""ERM over a user's finite class."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from ...core.arguments import is_traced, precision_of, reals
from ...core.caching import remembered
from ...core.errors import InputError
from ...core.lattices import merge_close
from ...core.samplers import Sampler
from ...core.types import Floats, Table
from ...statistics.base import Statistic
from ...statistics.linear import LinearStatistic
from ...statistics.sensitivity import sensitivity
from ..base import Problem
from ..facts import Facts
from ..literal.gauge import Gauge, ordinary_size
from ..literal.sampling import Truth, scoring_sampler, traced_examples, traced_truth
from ..literal.survey import Survey, surveyed
from .declarations import check_facts, check_risks, draws_to_check, missed_mass
from .pointwise import BlackBox, as_float

_EPSILON_32, _EPSILON_64 = (float(np.finfo(kind).eps) for kind in (np.float32, np.float64))
_ESTIMATE_NS = 2e9
_MOST_ESTIMATED = 2**24  # draws, unless the user asks for more
_ESTIMATE_ALPHA = 1e-7  # the chance that any estimated risk is further off than its stated error


class Findings(eqx.Module):
    """What the draws showed of a concrete class."""

    gauge: Gauge
    deviation: Table  # of each hypothesis's loss
    rounding: Table
    error: Table  # of the risks, if they are estimated
    draws: Table


class CustomClass(Problem):
    ties: str = eqx.field(static=True)
    box: BlackBox
    risks: Table
    approximation: Table
    findings: Findings | None  # None if the problem was made of traced values
    declared: Facts = eqx.field(static=True)

    @staticmethod
    def of(
        box: BlackBox, risks: Any, best_risk: Any, declared: Facts, ties: str, risk_draws: int | None
    ) -> "CustomClass":
        if declared.hypotheses not in (None, box.count):
            raise InputError(
                f"facts are declared for {declared.hypotheses:,} hypotheses, but there are {box.count:,}"
            )
        if risks is not None and np.shape(risks) != (box.count,):
            raise InputError(
                f"risks must hold one number a hypothesis ({box.count:,}), got shape {np.shape(risks)}"
            )
        if is_traced((box, risks, best_risk)):
            if risks is None:
                raise InputError(
                    "a Custom problem made of traced values needs its risks: they cannot be estimated"
                )
            risks = as_float(jnp.asarray(risks))
            approximation = declared.approximation if best_risk is None else risks.min() - best_risk
            return CustomClass(ties, box, risks, approximation, None, declared)
        risks, findings = _examined(box, risks, declared, risk_draws)
        approximation = declared.approximation if best_risk is None else float(risks.min() - best_risk)
        if approximation < -findings.rounding - findings.error:
            raise InputError(
                f"the least possible risk cannot be above the best hypothesis's, {risks.min():.8g}"
            )
        approximation = 0.0 if approximation <= findings.rounding else approximation
        return CustomClass(ties, box, risks, np.float64(approximation), findings, declared)

    @property
    @remembered
    def _found(self) -> Findings:
        return self.findings or _examined(self.box, self.risks, self.declared, None)[1]

    def describe(self) -> str:
        found = self._found
        risks = (
            f"estimated to ±{float(found.error):.1g} from" if found.error else "given, and checked against"
        )
        return (
            f"Custom problem: ERM over {self.box.count:,} hypotheses, ties: {self.ties}\n"
            f"Risks {risks} {int(found.draws):,} draws"
        )

    @remembered
    def facts(self) -> Facts:
        known = None if self._found.error else np.asarray(self.risks, np.float64)
        return dataclasses.replace(
            self.declared,
            hypotheses=self.box.count,
            risks=known,
            best_risk=None,
            approximation=float(self.approximation),
            rounding=float(self._found.rounding),
        )

    @remembered
    def _truth(self) -> Truth:
        risks = np.asarray(self.risks, np.float64)
        gaps = merge_close(risks - risks.min(), float(self._found.rounding))
        return Truth(risks, gaps, float(self.approximation), np.asarray(self._found.deviation, np.float64))

    def literal_sampler(self, n: int, statistic: Statistic) -> Sampler:
        if not is_traced(self):
            gauge, truth = self._found.gauge, self._truth()
        else:
            if self.findings:
                gauge, spread = self.findings.gauge, 2 * self.findings.deviation.max()
            else:
                losses = traced_examples(self.box)
                gauge, spread = Gauge.traced(losses), jnp.ptp(losses)
            truth = traced_truth(jnp.asarray(self.risks), self.approximation, spread)
        return scoring_sampler(self.box, gauge, truth, self.ties, self.box.point_ns, n, statistic)

    def span(self, n: int, statistic: Statistic) -> tuple[float, float]:
        if not isinstance(statistic, LinearStatistic):
            return super().span(n, statistic)
        risks, gaps, approximation, _ = self._truth()
        low, high = self.declared.loss_range or (-np.inf, np.inf)
        values = statistic.offset(gaps, approximation)
        if not statistic.only_choice:
            values = values + np.multiply.outer(statistic.slopes, [low - risks, high - risks])
        return float(values.min()), float(values.max())

    def uncertainty(self, n: int, statistic: Statistic) -> float:
        error = float(self._found.error)
        if not error:
            return 0.0
        if not isinstance(statistic, LinearStatistic):
            risks, _, approximation, deviation = self._truth()
            return 2 * sensitivity(statistic, risks, approximation, deviation / np.sqrt(n), error)
        # A gap is a difference of two risks.
        return error * (2 * abs(statistic.gap_weight) + (not statistic.only_choice))


def _examined(box: BlackBox, risks: Any, declared: Facts, risk_draws: int | None) -> tuple[Floats, Findings]:
    """Check what is declared, and estimate the risks if they are not given."""
    given = None if risks is None else reals("risks", risks)
    draws = draws_to_check(box.point_ns)
    if given is None:
        draws = max(draws, int(min(_ESTIMATE_NS / box.point_ns, _MOST_ESTIMATED)))
    survey = surveyed(box, box.count, risk_draws or draws, box.point_ns)
    check_facts(survey, declared)
    gauge, error = Gauge.fitted(survey.examples, declared.loss_range), 0.0
    if given is None:
        if not missed_mass(survey, declared):
            raise InputError(
                "every draw lost the same, so the risks cannot be estimated: give them, or a loss_range"
            )
        errors = -special.ndtri(_ESTIMATE_ALPHA / 2 / box.count) * survey.standard_error
        error = float(errors.max()) + missed_mass(survey, declared)
        given, rounding = survey.mean, 0.0
    else:
        rounding = _rounding(box, given, precision_of(risks), float(gauge.origin), survey)
        check_risks(survey, declared, given, rounding)
    numbers = (np.float64(number) for number in (rounding, error, survey.draws))
    return given, Findings(gauge, np.sqrt(survey.variance), *numbers)


def _rounding(box: BlackBox, risks: Floats, precision: float, origin: float, survey: Survey) -> float:
    """How far apart two differences of the given risks may be through rounding alone."""
    # Risks in float64 carry float32's errors if they were computed in it, or from float32 hypotheses.
    narrow = any(leaf.dtype == np.float32 for leaf in jax.tree.leaves(box.hypotheses))
    narrow = narrow or bool((np.clip(risks, -1e38, 1e38).astype(np.float32) == risks).all())
    inherited = max(precision, _EPSILON_32) if narrow else 8 * _EPSILON_64
    rounding = 2 * precision * ordinary_size(risks) + 2 * inherited * ordinary_size(risks - origin)
    if rounding > 1e-3 * (width := survey.high.max() - survey.low.min()) > 0:
        raise InputError(
            f"risks are rounded by about {rounding:.1g}, too much beside losses that span {width:.2g}: "
            "give them in float64"
        )
    return rounding
