"""What every bound shares: names, assumptions, boundaries, the other forms, and bad input."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from scipy import stats

import jaxbounds as jb
from jaxbounds import bounds

GRID = jb.NoisyThreshold(p=0.8, thresholds=21)
SQUARED = jb.SquaredLoss([0, 1], [0.7, 0.3], np.arange(11) / 10)
# A new bound is tested here on the grid, or on the problem that its row names.
HOMES = {"strongly_convex": SQUARED, "dkw": jb.NoisyThreshold(p=1, theta_star=-1)}
UPPER_TAILS = [
    name for name, each in bounds.CATALOGUE.items() if each.form != "mean" and each.side == "upper"
]


@pytest.mark.parametrize("name", UPPER_TAILS)
def test_the_forms_agree(name):
    bound, facts = getattr(bounds, name), HOMES.get(name, GRID).facts()
    assert bound.formula and bound.source
    t = np.array([[-np.inf, -1, 0, 1e-300], [1e-9, 0.1, 1e200, np.inf]])
    for n in (1, 10**9):
        logs = bound.log_tail(facts, n, t)
        assert logs.shape == (2, 4) and (logs[0, :2] >= 0).all() and logs[1, 3] == -np.inf
        assert logs[1, 0] >= logs[1, 1] >= logs[1, 2]
    shallow, deep = bound.radius(facts, 10**9, [0.05, 1e-300])
    assert 0 <= shallow <= min(deep, 0.01)
    before, at = bound.log_tail(facts, 10**9, [deep * (1 - 1e-5) - 1e-12, deep])
    assert at <= math.log(1e-300) < before
    n = bound.sample_size(facts, 0.04, 1e-3)
    assert bound.log_tail(facts, n, 0.04) <= math.log(1e-3) < bound.log_tail(facts, n - 1, 0.04)
    assert pickle.loads(pickle.dumps(bound)).log_tail(facts, n, 0.04) == bound.log_tail(facts, n, 0.04)


def test_the_excess_is_the_estimation_shifted():
    problem = jb.NoisyThreshold(p=0.8, theta_star=0.03, thresholds=21)
    shift, bound = 0.6 * 0.015, bounds.bernstein_erm
    assert bound.radius(problem, 500, 0.01) == pytest.approx(
        bound.radius(problem, 500, 0.01, "estimation") + shift
    )
    assert (
        bound.log_tail(problem, 10**6, shift - 1e-6)
        == 0
        == bound.log_tail(problem, 10**6, shift, strict=False)
    )
    assert bound.log_tail(problem, 10**6, shift) < -100
    assert bound.sample_size(problem, shift / 2, 0.05) == math.inf
    mean = bounds.hoeffding_erm_mean.mean
    assert mean(problem, 100) == pytest.approx(mean(problem, 100, "estimation") + shift)


def test_a_typed_t_is_the_attainable_value():
    below, at, above = bounds.bernstein_erm.log_tail(GRID, 100, [0.03 - 1e-9, 0.03, 0.03 + 1e-9])
    assert below > at == above
    assert bounds.bernstein_erm.log_tail(GRID, 100, 0.03, strict=False) == below
    coin = jb.LossTable([[0.1], [0.3], [1.1]], weights=[5, 2, 3])
    assert bounds.chernoff.log_tail(coin, 7, 0.66) == pytest.approx(7 * math.log(0.3), rel=1e-12)
    assert bounds.chernoff.log_tail(coin, 7, 0.66 + 1e-9) == -math.inf


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_radii_follow_the_units_of_the_loss_and_not_the_layout_of_its_table(scale, shift):
    losses, rows = np.random.default_rng(1).random((6, 4)), [3, 0, 5, 1, 2, 4, 0]  # the first is split in two
    plain = jb.LossTable(losses).facts()
    moved = jb.LossTable(scale * losses[rows, ::-1] + shift, [4, 1, 4, 4, 4, 4, 3]).facts()
    for statistic in ("excess", "sup_abs"):
        for bound in bounds.applicable(plain, statistic):
            expected = scale * bound.radius(plain, 30, 0.01, statistic)
            assert bound.radius(moved, 30, 0.01, statistic) == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_gaussian_loss_uses_its_variance_as_the_proxy():
    problem = jb.GaussianLosses([0, 0.5], [[1, 0], [0, 4]])
    expected = np.logaddexp(-50 * 0.25 / 2, -50 * 0.25 / 8)
    assert bounds.hoeffding.log_tail(problem, 50, 0.5) == pytest.approx(expected)
    assert bounds.chernoff.log_tail(problem, 50, 0.5) == pytest.approx(expected)
    assert bounds.hoeffding_erm.log_tail(problem, 50, 0.4) == pytest.approx(math.log(2) - 50 * 0.16 / 32)
    assert bounds.chernoff_erm.log_tail(problem, 50, 0.4) == pytest.approx(-50 * 0.25 / 10)
    for bound in bounds.applicable(problem):
        assert bound.log_tail(problem, 50, 0.4) > stats.norm.logsf(0.5 / math.sqrt(5 / 50))


@pytest.mark.parametrize(
    ("name", "problem", "named"),
    [
        ("hoeffding_erm", jb.NoisyThreshold(thresholds=None), "a finite class"),
        ("hoeffding_erm", dataclasses.replace(GRID.facts(), exact_erm=False), "exact ERM"),
        ("hoeffding", jb.Facts(hypotheses=2), "sub-Gaussian"),
        ("bernstein", jb.Facts(hypotheses=2, proxies=1), "a bounded loss"),
        ("bennett", jb.Facts(hypotheses=2, loss_range=(0, 1)), "variance"),
        ("chernoff", jb.Facts(hypotheses=2, loss_range=(0, 1)), "the law"),
        ("strongly_convex", GRID, "strongly convex"),
        ("strongly_convex", jb.SquaredLoss([0, 1], [0.7, 0.3], [0, 0.5]), "well-specified"),
        ("dkw", GRID, "Kolmogorov"),
        ("martingale", SQUARED, "thresholds"),
        ("martingale", jb.NoisyThreshold(theta_star=0.013), "θ\\* in the class"),
        ("peeling", jb.NoisyThreshold(p=lambda x: 0.8 + 0.1 * x), "depend on x"),
        ("peeling(ratio=5)", GRID, "below p/q = 4"),
        ("bracketing", jb.NoisyThreshold(marginal=stats.uniform(0, 0.5)), "density"),
    ],
)
def test_an_unmet_assumption_is_named(name, problem, named):
    with pytest.raises(jb.Unavailable, match=named):
        bounds.as_bound(name).radius(problem, 100, 0.05)


def test_the_default_set_has_no_specimen():
    names = {each.name for each in bounds.applicable(GRID, "sup_upper")}
    assert names >= {"hoeffding", "bernstein", "bennett", "chernoff", "bonferroni", "bracketing"}
    assert not names & {"bernstein_uncentred", "bernstein_half_variance", "dkw", "hoeffding_erm"}


def test_a_name_carries_the_fixed_parameters():
    fixed = bounds.oracle_inequality.fixed(gamma=0.5, inequality=bounds.hoeffding)
    assert bounds.as_bound(fixed.name).settings == {"gamma": 0.5, "inequality": "hoeffding"}
    assert not bounds.oracle_inequality.settings


def test_a_class_too_large_to_list():
    facts = jb.Facts(hypotheses=10**100, loss_range=(0, 1), variance=0.01)
    assert bounds.hoeffding.log_tail(facts, 10**4, 0.5) == pytest.approx(100 * math.log(10) - 5000)
    assert bounds.oracle_inequality.radius(facts, 10**6, 0.05) < bounds.hoeffding_erm.radius(
        facts, 10**6, 0.05
    )


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: bounds.as_bound("hoefding"), "Did you mean 'hoeffding'"),
        (lambda: bounds.as_bound("peeling(rate=2)"), "Did you mean 'ratio'"),
        (lambda: bounds.peeling.fixed(ratio=1), "ratio must be above 1"),
        (lambda: bounds.hoeffding.fixed(gamma=0.5), "no free parameters"),
        (lambda: bounds.hoeffding.log_tail(GRID, 0, 0.1), "n must be at least 1"),
        (lambda: bounds.hoeffding.log_tail(GRID, 10, math.nan), "t must be"),
        (lambda: bounds.hoeffding.log_tail([[0, 1]], 10, 0.1), "problem must be"),
        (lambda: bounds.hoeffding.log_tail(GRID, 10, 0.1, "excess"), "not of excess"),
        (lambda: bounds.hoeffding.radius(GRID, 10, 1.0), "delta must be"),
        (lambda: bounds.hoeffding_erm_mean.radius(GRID, 10, 0.1), "expectation"),
        (lambda: jb.Facts(loss_range=(1, 0)), "loss_range"),
        (lambda: jb.Facts(variance=-1), "variance must not be negative"),
        (lambda: jb.Facts(hypotheses=3, risks=[0.1, 0.2]), "risks must hold one number a hypothesis"),
        (lambda: jb.Facts(loss_range=(0, 1), risks=[0.1, 2]), r"risks\[1\] = 2 lies outside"),
    ],
)
def test_bad_input_is_named(call, named):
    with pytest.raises(jb.InputError, match=named):
        call()
