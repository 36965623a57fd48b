import itertools
import math

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from enumeration import TIE_RULES, enumerated_laws, exact, mean_of, tail_of
from scipy import stats

import jaxbounds as jb
from jaxbounds.problems.binomials import erm_law

RISKS = [0.3, 0.35, 0.4, 0.5]


def enumerated(risks, n, ties):
    rows = list(itertools.product((0, 1), repeat=len(risks)))
    weights = [
        math.prod(exact(r) if x else 1 - exact(r) for x, r in zip(row, risks, strict=True)) for row in rows
    ]
    return enumerated_laws(rows, weights, n=n, ties=ties)


@pytest.mark.parametrize("ties", TIE_RULES)
@pytest.mark.parametrize(("risks", "n"), [([0.5, 0.5, 0.2, 0.5], 2), ([0.4, 0, 1, 1e-12], 3), ([0.3], 1)])
def test_exact_laws_match_enumeration(risks, n, ties):
    problem = jb.IndependentLosses(risks, ties)
    for statistic, law in enumerated(risks, n, ties).items():
        options = {"statistic": statistic, "method": "exact"}
        for strict in (True, False):
            found = jb.tail(problem, n, list(map(float, law)), strict=strict, **options)
            truth = np.array([tail_of(law, t, strict) for t in law])
            np.testing.assert_allclose(found.probability, truth, rtol=1e-11)
            assert (found.lower <= truth * (1 + 1e-15)).all() and (truth <= found.upper * (1 + 1e-15)).all()
        assert jb.expectation(problem, n, **options).value == pytest.approx(mean_of(law), abs=1e-14)
        radius = min(t for t in law if tail_of(law, t) <= 0.123)
        assert jb.radius(problem, n, 0.123, **options).value == pytest.approx(float(radius), abs=1e-14)


def test_reference_values():
    tails = jb.tail(jb.IndependentLosses(RISKS), 100, [-1, 0, 0.05, 0.1, 0.2]).probability
    np.testing.assert_allclose(
        -np.diff(tails), [0.771570873, 0.193283592, 0.0348777538, 2.67780822e-4], rtol=3e-9
    )
    deep = jb.tail(jb.IndependentLosses([0.01]), 205, 200 / 205 - 0.01, statistic="sup_upper", strict=False)
    assert deep.log10_probability * np.log(10) == pytest.approx(-899.305620774584, rel=1e-13)


@pytest.mark.parametrize("ties", ["lowest", "random"])
@pytest.mark.parametrize(("statistic", "t"), [("excess", 0.15), ("gap", 0.25), ("reverse_gap", 0.25)])
def test_halving_agrees_with_the_full_sum(monkeypatch, statistic, t, ties):
    def tails():
        problem = jb.IndependentLosses([0.5, *RISKS, 0.9], ties)
        return jb.tail(problem, 5000, [0.003, t], statistic=statistic, method="exact").log10_probability

    full = tails()
    monkeypatch.setattr(erm_law, "_MOST_COUNTS", 256)
    np.testing.assert_allclose(tails(), full, rtol=1e-11)


def test_random_ties_among_a_hundred_thousand():
    # One hypothesis of risk ½ among m of risk 0.1, at n = 1, with B of the others at no loss.
    m = 10**5
    truth = (1 - mpmath.mpf("0.1") ** (m + 1)) / (m + 1) / mpmath.mpf("0.9") / 2  # ½·E 1/(1 + B)
    found = jb.tail(jb.IndependentLosses([0.1] * m + [0.5], "random"), 1, 0.1, method="exact")
    assert found.probability == pytest.approx(float(truth), rel=1e-12, abs=0)


def test_a_billion_draws():
    n, risks = 10**9, np.array([0.3, 0.30004])
    counts = np.arange(299_850_000, 300_200_000)
    truth = stats.binom.pmf(counts, n, risks[1]) @ stats.binom.sf(counts, n, risks[0])
    problem = jb.IndependentLosses(risks)
    assert jb.tail(problem, n, 0, method="exact").probability == pytest.approx(truth, rel=1e-8)
    found = jb.tail(problem, n, 0, method="mc", datasets=10**6, confidence=0.9999)
    assert found.lower < truth < found.upper


@pytest.mark.parametrize("statistic", ["estimation", "gap", "sup_abs"])
def test_samplers_agree_with_the_exact_law(statistic):
    """Each interval misses with probability 1e-4, and is narrow enough to catch the opposite tie rule."""
    problem, options = jb.IndependentLosses([0.4, 0.3, 0.35], "highest"), {"statistic": statistic}
    for method, n, t, effort in (("mc", 20, 0.05, {"datasets": 10**6}), ("importance", 3000, 0.07, {})):
        truth = jb.tail(problem, n, t, method="exact", **options).probability
        found = jb.tail(problem, n, t, method=method, confidence=0.9999, **effort, **options)
        assert found.lower < truth < found.upper < 1.12 * truth
    if statistic == "estimation":
        flipped = jb.tail(jb.IndependentLosses([0.4, 0.3, 0.35]), 20, 0.05, method="mc", datasets=10**6)
        assert flipped.lower > jb.tail(problem, 20, 0.05, method="exact").probability


def test_traced_risks():
    values = jax.jit(lambda r: jb.simulate(0, jb.IndependentLosses(r), 3, 50_000))(jnp.array([0.7, 0.4]))
    truth = mean_of(enumerated([0.7, 0.4], 3, "lowest")["excess"])
    assert abs(values.mean() - truth) < 5 * values.std() / 50_000**0.5  # false alarms: 6e-7


@pytest.mark.parametrize(
    ("risks", "message"),
    [
        ([0.1, 1.5], r"risks\[1\] must lie"),
        ([], "risks must be a list"),
        ([[0.1]], "shape"),
        (["a"], "numeric"),
    ],
)
def test_bad_input_is_named(risks, message):
    with pytest.raises(jb.InputError, match=message):
        jb.IndependentLosses(risks)
