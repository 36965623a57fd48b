"""Edges and awkward cases, through `tail`, `radius`, `expectation` and `verify`.

Each sampled interval misses with probability 1e-6, so the false-alarm rate is under 1 in 1,000 seeds.
"""

import math
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from attainable import assert_matches
from enumeration import enumerated_laws, exact, mean_of, tail_of, threshold_table
from scipy import stats

import jaxbounds as jb
from jaxbounds.core.shapes import using_few_shapes

SURE = {"confidence": 1 - 1e-6}
LOSSES, WEIGHTS = np.array([[0.1, 0.3, 0.0], [0.7, 0.2, 0.9], [0.4, 0.4, 0.3], [0.0, 0.6, 0.5]]), [4, 3, 2, 1]


@pytest.fixture(autouse=True)
def few_shapes():
    with using_few_shapes():
        yield


def table(losses, weights, n=4, scale=1.0, shift=0.0):
    problem = jb.LossTable(np.array(losses) * scale + shift, [float(each) for each in weights], ties="random")
    return problem, (losses, weights), n, scale


def grid(*arguments, n=4):
    return jb.NoisyThreshold(*arguments, ties="random"), threshold_table(*arguments), n, 1.0


EDGES = {
    "one draw": table(LOSSES, WEIGHTS, n=1),
    "one hypothesis": table(LOSSES[:, :1], WEIGHTS),
    "identical hypotheses": table(LOSSES[:, [1, 0, 1, 0]], WEIGHTS),
    "one outcome": table(LOSSES[:1], [1]),
    "constant losses": table(np.full((3, 2), 0.3), [1, 1, 1]),
    "a zero weight": table(LOSSES, [4, 0, 2, 1]),
    "a weight of 1e-12": table([[0, 1], [1, 0]], [1 - exact(1e-12), exact(1e-12)]),
    "scaled by 1e9": table(LOSSES, WEIGHTS, scale=1e9),
    "scaled by 1e-9": table(LOSSES, WEIGHTS, scale=1e-9),
    "shifted by 1e6": table(LOSSES, WEIGHTS, shift=1e6),
    "p = 1": grid(1, 0.1, [-0.5, 0, 0.5]),
    "θ* at an end": grid(0.8, 1, [-1, 0, 1]),
    "p = 1, θ* at the other end, one draw": grid(1, -1, [-1, 0, 1], n=1),
    "one threshold": grid(0.8, 0, [0.5]),
    "unsorted and repeated": grid(0.8, 0, [0.5, -0.5, 0.5, 0]),
}


def covers(found, truth, slack=0.0):
    return found.lower - slack <= truth <= found.upper + slack


@pytest.mark.parametrize("edge", EDGES)
def test_tails(edge):
    problem, model, n, scale = EDGES[edge]
    for statistic, law in enumerated_laws(*model, n=n, ties="random").items():
        # Each statistic costs a sampler a kernel to compile. The gap depends on both θ̂ and the deviations.
        for method in ("exact", "mc", "importance") if statistic == "gap" else ("exact",):
            assert_matches(problem, n, law, statistic, method, scale)


# These have kernels of their own, whose laws `test_tails` checks.
SAMPLED_ONCE = ("one hypothesis", "one threshold", "unsorted and repeated")


@pytest.mark.parametrize(
    ("edge", "method"),
    [(edge, method) for edge in EDGES for method in ("auto", "exact")]
    + [(edge, method) for edge in EDGES for method in ("mc", "importance") if edge not in SAMPLED_ONCE],
)
def test_radii_means_and_verdicts(edge, method):
    problem, model, n, scale = EDGES[edge]
    law = enumerated_laws(*model, n=n, ties="random")["gap"]
    options, slack = {"statistic": "gap", "method": method, "datasets": 50_000} | SURE, 1e-9 * scale
    for delta in (0.13, 1e-300):
        truth = float(min(value for value in law if tail_of(law, value) <= delta)) * scale
        found = jb.radius(problem, n, delta, **options)
        assert covers(found, truth, slack)
        if method != "mc" or delta > 0.1:
            assert found.value == pytest.approx(truth, rel=2e-3, abs=slack)
    mean = jb.expectation(problem, n, **options)
    assert covers(mean, mean_of(law) * scale, slack) and mean.upper - mean.lower < 0.1 * scale

    for t in (0, 2):
        chance = tail_of(law, t)
        for factor, verdicts in ((1, {"holds", "undecided", "vacuous"}), (0.5, {"violated"})):
            if factor == 1 or chance > 0.01:
                claim = jb.bound(lambda facts, n, t, b=factor * chance: b, statistic="gap", strict=True)
                (row,) = jb.verify(problem, n, t=t * scale, bounds=claim, **options)
                assert row["verdict"] in verdicts


@pytest.mark.parametrize("edge", EDGES)
def test_no_built_in_bound_is_violated(edge):
    problem, _, n, scale = EDGES[edge]
    for statistic in ("excess", "sup_abs"):
        for points in ({"t": np.array([-1, 0, 0.2, 2]) * scale}, {"delta": 1e-300}):
            verdicts = {row["verdict"] for row in jb.verify(problem, n, statistic=statistic, **points)}
            assert verdicts <= {"holds", "vacuous"}, (statistic, points)


@pytest.mark.parametrize("method", ["exact", "mc", "importance"])
def test_a_choice_after_a_billion_draws(method):
    n, chance = 10**9, 0.49997
    found = jb.tail(jb.LossTable([[1, 0], [0, 1]], [chance, 1 - chance]), n, 0, method=method, **SURE)
    assert found.converged and covers(found, stats.binom.sf(n // 2, n, chance), 1e-10)


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_a_deviation_after_a_billion_draws(method):
    coin, n = jb.LossTable([[0], [1]], [0.7, 0.3]), 10**9
    found = jb.radius(coin, n, 1e-4, statistic="sup_upper", method=method, **SURE)
    assert found.converged and covers(found, stats.binom.isf(1e-4, n, 0.3) / n - 0.3, 1e-15)
    mean = jb.expectation(coin, n, statistic="sup_abs", method=method, rel_error=0.05, datasets=10**8, **SURE)
    assert mean.converged and covers(mean, math.sqrt(2 * 0.21 / math.pi / n), 1e-13)


def test_a_deep_radius_whose_first_ceiling_is_far_too_high():
    # To deviate upward and still win, one needs the other to deviate too.
    problem, n = jb.GaussianLosses([0, 0.1]), 100
    for statistic, delta in (("reverse_gap", 1e-200), ("sup_abs", 1e-300)):
        found = jb.radius(problem, n, delta, statistic=statistic, method="importance", **SURE)
        assert found.converged and covers(found, jb.radius(problem, n, delta, statistic=statistic).value)


def test_a_mean_that_rests_on_a_rare_choice():
    problem = jb.GaussianLosses([0, 1, 1.1], [[1, 0, 0.2], [0, 1, 0], [0.2, 0, 2.4]])
    found = jb.expectation(problem, 400, **SURE)
    # The last beats the best 1e8 times as often as the other does.
    assert found.converged and covers(found, 1.1 * stats.norm.sf(1.1 * math.sqrt(400 / 3)))


def test_values_that_never_vary_give_no_interval():
    def rarely_wrong(key, points):
        return (points.max() > 4.5).astype(np.float32)

    problem = jb.Custom(jax.random.normal, learner=rarely_wrong, risk=lambda wrong: wrong, best_risk=0)
    assert covers(jb.expectation(problem, 2, datasets=2000), 2 * stats.norm.sf(4.5))


SWING = np.outer([1, -1, 0], [1, -1, 0])
IMPOSSIBLE = {
    "constant losses": ([0, 1], 0, "excess", 0.5),
    "a constant between opposites": ([0, 0.1, 0.3], SWING, "excess", 0.2),
    "deviations that add up to 0": ([0, 0, 0], 1.5 * np.eye(3) - 0.5, "reverse_gap", 0),
    "a constant that caps the winner": ([0, 1], [1, 0], "reverse_gap", 1),
}


@pytest.mark.parametrize(
    ("case", "method"),
    [(case, method) for case in IMPOSSIBLE for method in ("exact", "importance")]
    + [("a constant between opposites", method) for method in ("auto", "mc", "splitting")],
)
def test_impossible_normal_events_are_exactly_zero(case, method):
    means, covariance, statistic, t = IMPOSSIBLE[case]
    problem = jb.GaussianLosses(means, covariance)
    assert jb.tail(problem, 10, t, statistic=statistic, method=method, datasets=1000).upper == 0


def test_a_barely_possible_normal_event_is_not_ruled_out():
    problem = jb.GaussianLosses([0, 0], [1, 0])  # the constant wins half the time, and never deviates
    found = jb.tail(problem, 10, [-1e-9, 0], statistic="reverse_gap", method="importance", **SURE)
    assert found.lower[0] <= 0.5 <= found.upper[0] and found.upper[1] == 0
    narrow = jb.GaussianLosses([0, 1e-7], [1, 0])
    assert jb.tail(narrow, 10, 0, statistic="reverse_gap", method="mc", datasets=1000).upper > 0


def test_results_say_in_print_what_is_not_known():
    problem = EDGES["a weight of 1e-12"][0]
    text = str(jb.tail(problem, 4, 0.9, statistic="gap", method="mc", datasets=1000, rel_error=0.1))
    assert text.startswith("no hits: at most 0.0") and text.endswith("(mc, 1,000 datasets, stopped short)")


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_limits_are_refused_under_a_memory_cap():
    script = Path(__file__).parents[1] / "benchmarks" / "limits.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
