"""Every sampler against exact enumeration, for every statistic and tie rule, at attainable values of t.

The file checks under 30,000 intervals, each at confidence 1 − 1e-9: 3 false alarms in 100,000 runs.
"""

import functools
import itertools

import numpy as np
import pytest
from enumeration import STATISTICS, TIE_RULES, enumerated_laws, mean_of, tail_of, threshold_table

import jaxbounds as jb
from jaxbounds.core.shapes import using_few_shapes
from jaxbounds.problems.finite_class.matrix_kernels import ProductKernel, RowSumKernel
from jaxbounds.statistics.linear import as_statistic

SURE = {"confidence": 1 - 1e-9}
GRID = (0.75, 0.1, [0.5, -0.75, 0.0, -0.25, 0.0])  # unsorted, repeated, and without θ*
IN_ORDER = (0.75, 0.1, np.linspace(-1, 1, 17).tolist())  # folded in two levels
WHOLE = [[0, 1, 1, 0], [1, 0, 2, 1], [1, 1, 0, 2], [0, 0, 0, 0], [2, 0, 1, 1]], [3, 2, 1, 3, 1]
A, B, C = 0.31830988618, 0.70710678119, 0.13533528324
# The first two columns tie whenever the first two outcomes are drawn equally often.
REAL = [[A, B, C], [B, A, 0.9], [C, C, A], [0.5, 0.5, B]], [3, 2, 4, 1]
TALL = np.random.default_rng(0).integers(0, 6, (60, 3)).tolist(), [1] * 60

CASES = {
    "thresholds": (lambda ties: jb.NoisyThreshold(*GRID, ties=ties), threshold_table(*GRID), 5),
    "ordered thresholds": (
        lambda ties: jb.NoisyThreshold(*IN_ORDER, ties=ties),
        threshold_table(*IN_ORDER),
        2,
    ),
    "whole losses": (lambda ties: jb.LossTable(*WHOLE, ties=ties), WHOLE, 6),
    "real losses": (lambda ties: jb.LossTable(*REAL, ties=ties), REAL, 6),
    "few points": (lambda ties: jb.LossTable(*TALL, ties=ties), TALL, 2),
}


# Compiling is what costs, so questions are grouped by the readout that they compile.
FIXED_RULES = [ties for ties in TIE_RULES if ties != "random"]
READOUTS = {
    "choice": (["excess", "estimation"], FIXED_RULES),
    "random choice": (["excess", "estimation"], ["random"]),
    "gap": (["gap", "reverse_gap"], FIXED_RULES),
    "random gap": (["gap", "reverse_gap"], ["random"]),
    "sup": (["sup_lower", "sup_upper", "shifted_sup(0.25)"], ["lowest"]),
    "sup_abs": (["sup_abs"], ["lowest"]),
}
PLAIN = {
    "thresholds": list(READOUTS),
    "ordered thresholds": ["choice", "gap", "random gap", "sup_abs"],
    "whole losses": ["choice", "random choice", "gap", "sup_abs"],
    "real losses": ["choice", "gap", "random gap", "sup", "sup_abs"],
    "few points": ["choice", "gap", "sup"],
}
TILTED = {
    "thresholds": ["choice", "random choice", "gap", "sup_abs"],
    "real losses": ["choice", "gap", "random gap", "sup"],
}


def questions(readouts):
    return [pair for name in readouts for pair in itertools.product(*READOUTS[name])]


@functools.cache
def problem_of(case, ties):
    return CASES[case][0](ties)


@functools.cache
def laws_of(case, ties):
    _, table, n = CASES[case]
    return enumerated_laws(*table, n=n, ties=ties)


def probes(law):
    """Attainable values across the law, and points between them. A steady count saves compiling."""
    values = sorted(law)
    picked = [values[index] for index in np.linspace(0, len(values) - 1, 9).astype(int)]
    return picked + [values[0] + (values[-1] - values[0]) * share / 101 for share in (3, 17, 38, 62, 88)]


def covers(found, truth):
    return bool(np.all((found.lower <= np.multiply(truth, 1 + 1e-12)) & (truth <= found.upper * (1 + 1e-12))))


def test_the_cases_take_different_kernels():
    def kernel(case):
        build, _, n = CASES[case]
        return type(build("lowest").sampler(n, as_statistic("gap"), 1e-12).kernel.sums)

    assert (kernel("real losses"), kernel("few points")) == (ProductKernel, RowSumKernel)


def test_every_statistic_and_tie_rule_is_asked_of_both_methods():
    for plan in (PLAIN, TILTED):
        statistics, rules = zip(*(pair for each in plan.values() for pair in questions(each)), strict=True)
        assert (set(statistics), set(rules)) == (set(STATISTICS), set(TIE_RULES))


@pytest.mark.parametrize("case", PLAIN)
def test_plain_simulation(case):
    for (statistic, ties), strict in itertools.product(questions(PLAIN[case]), (True, False)):
        t = probes(law := laws_of(case, ties)[statistic])
        options = {"statistic": statistic, "strict": strict, "method": "mc", "datasets": 10**5, **SURE}
        found = jb.tail(problem_of(case, ties), CASES[case][2], np.array(t, float), **options)
        assert covers(found, [tail_of(law, each, strict) for each in t]), (ties, statistic, strict)


def test_the_check_catches_a_flipped_tie_rule_a_wrong_boundary_and_a_small_bias():
    build, _, n = CASES["thresholds"]
    law, flipped = (laws_of("thresholds", ties)["excess"] for ties in ("lowest", "highest"))
    t = probes(law)
    found = jb.tail(build("lowest"), n, np.array(t, float), method="mc", datasets=10**6, **SURE)
    truth = np.array([tail_of(law, each) for each in t])
    assert covers(found, truth)
    assert not covers(found, [tail_of(flipped, each) for each in t])
    assert not covers(found, [tail_of(law, each, strict=False) for each in t])
    assert not covers(found, truth * 0.99)


@pytest.mark.parametrize("case", TILTED)
def test_importance_sampling(case):
    for statistic, ties in questions(TILTED[case]):
        law, strict = laws_of(case, ties)[statistic], ties in TIE_RULES[:3]
        t = sorted(law)[-1 - strict - len(law) // 8]
        options = {
            "statistic": statistic,
            "strict": strict,
            "method": "importance",
            "rel_error": 0.03,
            **SURE,
        }
        with using_few_shapes():
            found = jb.tail(problem_of(case, ties), CASES[case][2], float(t), **options)
        assert found.converged and covers(found, tail_of(law, t, strict)), (ties, statistic)


@pytest.mark.parametrize("statistic", ["excess", "sup_abs"])
def test_radius_and_expectation(statistic):
    build, _, n = CASES["whole losses"]
    law = laws_of("whole losses", "lowest")[statistic]
    options = {"statistic": statistic, "method": "mc", **SURE}
    mean = jb.expectation(build("lowest"), n, rel_error=0.01, **options)
    assert mean.converged and mean.lower <= mean_of(law) <= mean.upper
    for delta in (0.2, 0.01):
        truth = float(min(value for value in law if tail_of(law, value) <= delta))
        found = jb.radius(build("lowest"), n, delta, datasets=2 * 10**6, **options)
        assert [found.lower, found.value, found.upper] == pytest.approx([truth] * 3, abs=1e-12)
