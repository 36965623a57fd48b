import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from enumeration import STATISTICS
from scipy import special, stats

import jaxbounds as jb
from jaxbounds.problems.normals.sampling import standard_normal

MEANS = np.array([0.2, 0.0, 0.2, 0.1])
FACTOR = np.array([[1, 0], [0.6, 0.8], [-1, 0.3], [0.2, -1.5]])
EXACT = {
    "one": ([0.3], [[2.0]]),
    "pair": ([0.2, 0], [[1, 1.5], [1.5, 4]]),
    "opposed pair": ([0, 0.1], [[1, -2], [-2, 4]]),
    "a constant": ([0.1, 0, 0.2], np.diag([0, 1, 2.0])),
    "independent": (MEANS, np.diag([1, 2, 1, 0.01])),
    "equicorrelated": (MEANS, 0.4 + np.diag([0.6, 0.6, 0.6, 0])),
    "twins": (MEANS, np.ones((4, 4))),
}


def by_numpy(means, covariance, n, datasets=400_000):
    """Every statistic on datasets that NumPy draws."""
    means, rows = np.asarray(means, float), np.arange(datasets)
    noise = np.random.default_rng(1).multivariate_normal(0 * means, np.divide(covariance, n), datasets)
    gaps, chosen = means - means.min(), (means + noise).argmin(1)
    at_erm = [gaps[chosen], gaps[chosen], -noise[rows, chosen], noise[rows, chosen]]
    sups = [each.max(1) for each in (-noise, noise, abs(noise), -noise - gaps / 4)]
    return dict(zip(STATISTICS, at_erm + sups, strict=True))


def assert_near(truth, draws):
    """Within five standard errors: a false alarm has probability 6e-7."""
    assert abs(draws.mean() - truth) <= 5 * draws.std() / len(draws) ** 0.5 + 1e-5


@pytest.mark.parametrize("case", EXACT)
def test_exact_laws_match_numpy(case):
    problem, t = jb.GaussianLosses(*EXACT[case]), [-0.15, 0, 0.15, 0.4]
    for statistic, values in by_numpy(*EXACT[case], 16).items():
        found = jb.tail(problem, 16, t, statistic=statistic, method="exact").probability
        for cut, probability in zip(t, found, strict=True):
            assert_near(probability, values > cut + 1e-7)
        if statistic in ("excess", "gap", "sup_abs"):
            assert_near(jb.expectation(problem, 16, statistic=statistic, method="exact").value, values)


def test_closed_forms_at_depth():
    def log_tail(problem, n, t, statistic):
        found = jb.tail(problem, n, t, statistic=statistic, method="exact")
        assert found.log10_upper - found.log10_lower < 1e-9 * (1 - found.log10_upper)
        return pytest.approx(found.log10_probability * np.log(10), rel=1e-11)

    assert log_tail(jb.GaussianLosses([0, 0.1], 0.5), 10**9, 0, "excess") == special.log_ndtr(-(1e7**0.5))
    # With equal means, the gap is the largest of the deviations.
    for t in (0.3, 5.0):
        with mpmath.workdps(700):
            truth = float(mpmath.log(1 - mpmath.ncdf(10 * t) ** 1000))
        for statistic in ("gap", "sup_lower"):
            assert log_tail(jb.GaussianLosses(np.zeros(1000)), 100, t, statistic) == truth
    # With correlation ½, all of M deviations are positive with probability 1/(M + 1).
    half = jb.GaussianLosses(np.zeros(50), (1 + np.eye(50)) / 2)
    assert log_tail(half, 7, 0, "reverse_gap") == np.log(1 / 51)
    assert log_tail(half, 7, 0, "sup_upper") == np.log(50 / 51)
    assert log_tail(half, 10**4, 1, "sup_abs") == np.log(100) + special.log_ndtr(-100)
    radius = jb.radius(jb.GaussianLosses([0]), 100, 1e-300, statistic="sup_upper", method="exact")
    assert radius.value == pytest.approx(stats.norm.isf(1e-300) / 10, rel=1e-10)


@pytest.mark.parametrize("statistic", ["estimation", "reverse_gap", "shifted_sup(0.25)"])
def test_samplers_agree_with_the_exact_law(statistic):
    """Each interval misses with probability 1e-4."""
    problem = jb.GaussianLosses(*EXACT["equicorrelated"])
    for method, n, effort in (("mc", 16, {"datasets": 10**6}), ("importance", 5000, {})):
        truth = jb.tail(problem, n, 0.15, statistic=statistic, method="exact").probability
        found = jb.tail(problem, n, 0.15, statistic=statistic, method=method, confidence=0.9999, **effort)
        assert found.lower < truth < found.upper < 1.12 * truth


@pytest.mark.parametrize(("statistic", "method"), [("excess", "importance"), ("gap", "mc")])
def test_a_singular_covariance(statistic, method):
    problem, values = jb.GaussianLosses(MEANS, FACTOR @ FACTOR.T), by_numpy(MEANS, FACTOR @ FACTOR.T, 16)
    with pytest.raises(jb.Unavailable, match="one or two hypotheses"):
        jb.tail(problem, 16, 0.15, statistic=statistic, method="exact")
    found = jb.tail(problem, 16, 0.15, statistic=statistic, method=method, datasets=4 * 10**6)
    assert_near(found.probability, values[statistic] > 0.15)


def test_traced_parameters():
    simulate = jax.jit(lambda *both: jb.simulate(0, jb.GaussianLosses(*both), 4, 50_000, "gap"))
    truth = by_numpy(MEANS, FACTOR @ FACTOR.T, 4, 10**6)["gap"].mean()
    assert_near(truth, np.asarray(simulate(jnp.array(MEANS), jnp.array(FACTOR @ FACTOR.T))))


def test_normal_numbers_reach_far_and_are_accurate():
    random = np.random.default_rng(0)
    high, low = random.integers(0, 2**32, (2, 10**5)) >> random.integers(0, 33, (2, 10**5))
    found = np.asarray(standard_normal(jnp.uint32(high), jnp.uint32(low)))
    truth = special.ndtri((high + (low // 2 + 0.5) / 2**31) / 2**33) * np.where(low % 2, 1, -1)
    assert abs(found).max() > 9 and abs(found - truth).max() < 2e-6


def test_facts():
    facts = jb.GaussianLosses(*EXACT["pair"]).facts()
    assert (facts.proxy, facts.loss_range, facts.independent) == (4, None, False)
    assert facts.excess_variances.tolist() == [2, 0]
    assert jb.GaussianLosses(MEANS, 2).facts().independent


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        (np.eye(2), "3 × 3"),
        ([1, -1, 1], "hypothesis 1 the variance -1"),
        (np.tril(np.ones((3, 3))), "symmetric"),
        (np.ones((3, 3)) - np.diag([1, 0, 0]), "correlation past"),
        (1.9 * np.eye(3) - 0.9, "eigenvalue -0.8"),
        (np.full((3, 3), np.nan), r"covariance\[0\]\[0\]"),
    ],
)
def test_bad_input_is_named(covariance, message):
    with pytest.raises(jb.InputError, match=message):
        jb.GaussianLosses([0, 0, 0], covariance)


def test_a_correlated_pair_deep_in_the_tail():
    # Given its own deviation x, a hypothesis wins when the other's, Normal(slope·x, rest²), is high enough.
    def wins_below(own, other, lead):
        slope, rest = 1.5 / own, mpmath.sqrt((other - 1.5**2 / own) / 400)

        def height(x):
            return (
                mpmath.npdf(x, 0, mpmath.sqrt(own / 400)) * mpmath.ncdf((slope * x + lead - x) / rest) * 1e60
            )

        return mpmath.quad(height, mpmath.linspace(-2.3, -1.5, 41)) / 1e60

    truth = float(wins_below(1, 4, -0.2) + wins_below(4, 1, 0.2))
    found = jb.tail(jb.GaussianLosses(*EXACT["pair"]), 400, 1.5, statistic="gap", method="exact")
    assert truth < 1e-50 and found.lower < truth < found.upper < truth * (1 + 1e-9)
