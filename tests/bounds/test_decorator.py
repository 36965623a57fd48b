"""Users' bounds: every form, and arithmetic that must not turn a true claim into a false one."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxbounds as jb

COIN = jb.LossTable([[0], [1]])
GRID = jb.NoisyThreshold(p=0.8, thresholds=21)
on_coin = jb.bound(statistic="sup_upper")


@pytest.mark.parametrize("xp", [math, np, jnp])
def test_every_form_gives_hoeffding(xp):
    forms = {
        "tail": lambda facts, n, t: facts.M * xp.exp(-2 * n * t**2 / facts.width**2),
        "log_tail": lambda facts, n, t: xp.log(facts.M) - 2 * n * t**2,
        "radius": lambda facts, n, delta: xp.sqrt(xp.log(facts.M / delta) / (2 * n)),
    }
    for form, function in forms.items():
        mine, theirs = jb.bound(function, statistic="sup_upper", form=form), jb.bounds.hoeffding
        np.testing.assert_allclose(
            mine.log_tail(GRID, 1000, [0.1, 0.5]), theirs.log_tail(GRID, 1000, [0.1, 0.5]), 1e-12
        )
        assert mine.radius(GRID, 10**9, 1e-200) == pytest.approx(
            theirs.radius(GRID, 10**9, 1e-200), rel=1e-12
        )
        assert mine.log_tail(GRID, 1000, -0.5) == 0
    tail = jb.bound(forms["tail"], statistic="sup_upper")
    assert tail.sample_size(GRID, 0.1, 0.05) == theirs.sample_size(GRID, 0.1, 0.05)


@pytest.mark.parametrize(
    "true_claim",
    [
        lambda facts, n, t: math.exp(-2 * n * t**2),
        lambda facts, n, t: jnp.exp(jnp.float32(-2 * n * t**2)),
        lambda facts, n, t: 1e20 * float(np.exp(np.float32(-2 * n * t**2 - math.log(1e20)))),
        lambda facts, n, t: 1e200 * math.exp(-2 * n * t**2 - 200 * math.log(10)),
        lambda facts, n, t: 10 * (1 - (1 - math.exp(-2 * n * t**2))),
        lambda facts, n, t: np.float32(stats.binom.sf(round(n * (0.5 + t)) - 1, n, 0.5)),
    ],
)
def test_lost_digits_never_refute_a_true_claim(true_claim):
    n, heads = 2000, np.array([1010, 1050, 1100, 1300, 1400, 1600, 1800, 2000])
    truth = np.logaddexp.accumulate(stats.binom.logpmf(np.arange(n, -1, -1), n, 0.5))[n - heads]
    assert (on_coin(true_claim).log_tail(COIN, n, heads / n - 0.5) >= truth).all()


def test_underflow_is_reported_and_the_log_form_has_none():
    plain = on_coin(lambda facts, n, t: math.exp(-3 * n * t**2))
    logs = jb.bound(lambda facts, n, t: -3 * n * t**2, statistic="sup_upper", form="log_tail")
    assert plain.unresolved(COIN, 10**4, [0.01, 0.4]).tolist() == [False, True]
    assert not logs.unresolved(COIN, 10**4, 0.4)
    assert logs.log_tail(COIN, 10**4, 0.4) == pytest.approx(-4800)


def test_underflow_is_not_taken_for_a_radius():
    narrow = on_coin(lambda facts, n, t: np.float32(math.exp(-2 * n * t**2)))
    shallow, deep = narrow.radius(COIN, 10**4, [1e-20, 1e-60])
    assert shallow == pytest.approx(jb.bounds.hoeffding.radius(COIN, 10**4, 1e-20), rel=1e-5)
    assert deep == math.inf


def test_a_claim_of_zero_can_still_be_refuted():
    never = on_coin(lambda facts, n, t: 1.0 if t < 0.2 else 0.0)
    assert never.log_tail(COIN, 500, 0.3) < stats.binom.logsf(399, 500, 0.5)


def test_a_formula_sees_an_attainable_t_as_that_value():
    count = jb.bound(lambda facts, n, t: (facts.gaps >= t).sum(), statistic="estimation")
    np.testing.assert_allclose(
        np.exp(count.log_tail(GRID, 10, np.arange(1, 11) * 3 / 100)), np.arange(20, 0, -2)
    )
    top = on_coin(lambda facts, n, t: 0.0 if t > 0.3 else 0.7**n)
    assert top.log_tail(jb.LossTable([[0], [1]], [3, 7]), 5, 1 - 0.7) == pytest.approx(5 * math.log(0.7))


@pytest.mark.parametrize("form", ["tail", "radius"])
def test_a_lower_bound(form):
    functions = {
        "tail": lambda facts, n, t: math.exp(-4 * n * t**2) / 15,
        "radius": lambda facts, n, delta: (
            math.sqrt(math.log(1 / (15 * delta)) / (4 * n)) if delta < 1 / 15 else -1
        ),
    }
    lower = jb.bound(functions[form], statistic="sup_upper", form=form, side="lower")
    assert lower.log_tail(COIN, 100, 0.1) == pytest.approx(-4 - math.log(15))
    assert lower.radius(COIN, 100, math.exp(-4) / 15) == pytest.approx(0.1)
    assert lower.log_tail(COIN, 10**6, 0.1) == -math.inf


def test_a_mean_on_the_estimation_serves_the_excess():
    mean = jb.bound(lambda facts, n: 1 / n, statistic="estimation", form="mean")
    assert mean.mean(jb.NoisyThreshold(theta_star=0.03, thresholds=21), 100, "excess") == pytest.approx(0.019)


def test_a_radius_that_is_undefined_for_large_delta_has_a_tail():
    def iterated(facts, n, delta):
        return math.sqrt(math.log(math.log(1 / delta)) / n)

    bound = jb.bound(iterated, statistic="sup_upper", form="radius")
    assert bound.log_tail(COIN, 100, [-0.1, 0.01, 0.2]) == pytest.approx([0, -math.exp(0.01), -math.exp(4)])
    with pytest.raises(jb.InputError, match="got nan"):
        jb.bound(lambda facts, n, delta: math.nan, form="radius").log_tail(COIN, 100, 0.1)


def test_a_formula_with_a_limited_domain_has_a_radius():
    @on_coin
    def entropy(facts, n, t):
        return math.exp(-n * ((0.5 + t) * math.log(1 + 2 * t) + (0.5 - t) * math.log(1 - 2 * t)))

    assert entropy.radius(COIN, 10, 0.002) == pytest.approx(jb.bounds.chernoff.radius(COIN, 10, 0.002))
    with pytest.raises(jb.InputError, match=r"entropy failed at n = 10, t = 0\.7: ValueError"):
        entropy.log_tail(COIN, 10, 0.7)


@pytest.mark.parametrize("xp", [math, np, jnp])
def test_a_missing_fact_is_named(xp):
    counted = jb.bound(lambda facts, n, t: xp.log(facts.M) - n * t, form="log_tail")
    assert counted.unmet(GRID) is None
    assert counted.unmet(jb.NoisyThreshold(thresholds=None)) == "needs facts.M, which is not declared"


def test_a_formula_may_build_on_the_catalogue():
    doubled = jb.bound(
        lambda facts, n, t: math.log(2) + jb.bounds.martingale.log_tail(facts, n, t), form="log_tail"
    )
    assert doubled.log_tail(GRID, 100, 0.1) == math.log(2) + jb.bounds.martingale.log_tail(GRID, 100, 0.1)
    assert "a class of thresholds" in doubled.unmet(COIN)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: jb.bound(form="tails"), "Did you mean 'tail'"),
        (lambda: jb.bound("excess"), "options by name"),
        (
            lambda: on_coin(lambda facts, n, t: math.nan).log_tail(COIN, 5, 0.1),
            "must return one number, got nan",
        ),
        (
            lambda: on_coin(lambda facts, n, t: None).log_tail(COIN, 5, 0.1),
            "must return one number, got None",
        ),
        (
            lambda: on_coin(lambda facts, n, t: math.nan).radius(COIN, 5, 0.1),
            "must return one number, got nan",
        ),
        (lambda: on_coin(lambda n, t: 1.0).log_tail(COIN, 5, 0.1), "takes 2 positional arguments"),
        (lambda: on_coin(lambda facts, n, t: facts.size).log_tail(COIN, 5, 0.1), "size, .* variance,"),
    ],
)
def test_bad_input_is_named(call, named):
    with pytest.raises(jb.InputError, match=named):
        call()
