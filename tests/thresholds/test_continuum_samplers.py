"""The continuum's samplers, against exact laws and against sorting every point in NumPy.

Each comparison raises a false alarm with probability under 1e-6, and there are fewer than 1,000.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxbounds as jb
from jaxbounds import Tsybakov
from jaxbounds.core.errors import Unavailable
from jaxbounds.core.streams import Stream
from jaxbounds.problems.continuum.tilted_walks import TiltedWalks
from jaxbounds.problems.continuum.variates import BETA_ACCEPTANCE, order_statistic, spacing, uniform
from jaxbounds.statistics.linear import as_statistic

SURE = {"confidence": 1 - 1e-6}
DATASETS = 100_000


def cuts_of(values, levels):
    # Multiples of 1/40 are atoms of most statistics at n = 40.
    return np.concatenate(
        [np.quantile(values, levels) + 1e-9, np.round(40 * np.quantile(values, levels)) / 40]
    )


def agrees(found, hits):
    """Whether each interval meets that of the sorted datasets, which are in the event where `hits` says."""
    limits = np.array([stats.binomtest(k, len(hits)).proportion_ci(1 - 1e-6) for k in hits.sum(0).tolist()])
    return bool(((found.lower <= limits[:, 1]) & (limits[:, 0] <= found.upper)).all())


def check_plain(problem, n, statistic, values):
    t = cuts_of(values, [0.1, 0.5, 0.9, 0.99])
    for strict in (True, False):
        found = jb.tail(
            problem, n, t, statistic=statistic, strict=strict, method="mc", datasets=DATASETS, **SURE
        )
        assert agrees(found, values[:, None] > t + (1e-12 if strict else -1e-12))


def check_tilted(problem, n, statistic, values):
    t = np.quantile(values, [0.99]) + 1e-9
    found = jb.tail(problem, n, t, statistic=statistic, method="importance", datasets=DATASETS, **SURE)
    assert agrees(found, values[:, None] > t)
    assert found.upper < 1.5 * found.lower


@pytest.mark.parametrize(
    ("statistic", "ties"),
    [
        *(("excess", ties) for ties in ("lowest", "highest", "random")),
        ("estimation", "lowest"),
        ("gap", "lowest"),
        ("reverse_gap", "best"),
        ("reverse_gap", "worst"),
        ("sup_abs", "lowest"),
        ("sup_lower", "lowest"),
        ("shifted_sup(0.25)", "lowest"),
    ],
)
def test_plain_simulation_agrees_with_sorting(by_sorting, statistic, ties):
    check_plain(
        jb.NoisyThreshold(0.75, 0.2, None, ties), 40, statistic, by_sorting(40, 0.75, 0.6, ties)[statistic]
    )


@pytest.mark.parametrize(
    ("p", "ties", "statistic"),
    [
        (0.78, "lowest", "excess"),
        (0.75, "highest", "excess"),
        (0.75, "worst", "reverse_gap"),
        (0.85, "lowest", "sup_abs"),
    ],
)
def test_the_comparison_catches_a_planted_fault(by_sorting, p, ties, statistic):
    values = by_sorting(40, 0.75, 0.6, "lowest")[statistic]
    with pytest.raises(AssertionError):
        check_plain(jb.NoisyThreshold(p, 0.2, None, ties), 40, statistic, values)


@pytest.mark.parametrize(
    ("statistic", "ties"), [("gap", "highest"), ("reverse_gap", "best"), ("shifted_sup(0.25)", "lowest")]
)
def test_importance_sampling_agrees_with_sorting(by_sorting, statistic, ties):
    check_tilted(
        jb.NoisyThreshold(0.75, 0.2, None, ties), 40, statistic, by_sorting(40, 0.75, 0.6, ties)[statistic]
    )


def quadratic_keep(u):
    return 0.5 + abs(u - 0.5)


def quadratic_excess(u):
    return (u - 0.5) ** 2


@pytest.mark.parametrize(("check", "statistic"), [(check_plain, "sup_abs"), (check_tilted, "excess")])
def test_noise_that_depends_on_x(by_sorting, check, statistic):
    values = by_sorting(40, quadratic_keep, 0.5, "worst", quadratic_excess, 0.25)[statistic]
    # With this marginal and this p, the noise is the same function of X's rank.
    marginal = stats.beta(2, 1, loc=-1, scale=2)
    problem = jb.NoisyThreshold(
        lambda x: quadratic_keep(marginal.cdf(x)), 2**0.5 - 1, None, "worst", marginal
    )
    check(problem, 40, statistic, values)


@pytest.mark.parametrize(
    ("p", "theta_star", "n", "t", "statistic", "method"),
    [
        (0.8, 0.3, 10**9, [1e-10, 1e-9, 5e-9, 2e-8], "excess", "mc"),
        (0.8, 0, 1, [0, 0.1, 0.2999, 0.25], "excess", "mc"),
        (1, -1, 40, [1 / 40, 0.08, 0.15, 0.25], "sup_abs", "mc"),
        (1, 1, 47, [0.05, 0.1, 0.15, 0.25], "sup_abs", "mc"),
        (1, 1, 25, [0.01, 0.05, 0.1, 0.3], "excess", "mc"),
        (1, -1, 5200, [0.008, 0.01, 0.014, 0.02], "sup_abs", "mc"),
        (1, 1, 100, [0.6], "sup_abs", "importance"),
    ],
)
def test_samplers_agree_with_exact_laws(p, theta_star, n, t, statistic, method):
    problem = jb.NoisyThreshold(p, theta_star, None)
    truth = jb.tail(problem, n, t, statistic=statistic, method="exact").probability
    datasets = DATASETS // 4 if n > 1000 and statistic == "sup_abs" else 3 * DATASETS
    found = jb.tail(problem, n, t, statistic=statistic, method=method, datasets=datasets, **SURE)
    assert ((found.lower <= truth) & (truth <= found.upper)).all()
    assert (found.upper - found.lower)[0] < 0.5 * truth[0]


def check_tilted_walks(drawn, true, n, t):
    truth = jb.tail(true, n, t, method="exact").probability
    found = jb.tail(drawn, n, t, method="importance", datasets=4 * DATASETS, **SURE)
    assert found.lower <= truth <= found.upper < 1.15 * found.lower


@pytest.mark.parametrize(
    ("p", "theta_star", "ties", "n", "t"),
    [
        # Walks of several blocks, which run out of points on a side, or never do.
        (0.6, 0.1, "lowest", 250, 0.04),
        (0.6, 0.55, "highest", 250, 0.04),
        (0.7, 0.3, "lowest", 10**7, 1.6e-6),
        # Walks of one short block: ties between the sides, an end as θ̂, no noise, and a deep tail.
        (0.75, 0.2, "worst", 5, 0.03),
        (0.75, 0.2, "best", 5, 0.03),
        (0.9, 0, "worst", 3, 0.39),
        (0.6, -1, "best", 4, 0),
        (1, 0.5, "worst", 30, 0.3),
        (0.999, 0.9, "worst", 30, 0.7),
    ],
)
def test_tilted_walks_agree_with_the_ballot_law(p, theta_star, ties, n, t):
    problem = jb.NoisyThreshold(p, theta_star, None, ties)
    assert isinstance(problem.tilted_sampler(n, as_statistic("excess"), t).kernel, TiltedWalks)
    check_tilted_walks(problem, problem, n, t)


def test_tilted_walks_with_a_planted_fault_disagree():
    with pytest.raises(AssertionError):
        check_tilted_walks(*(jb.NoisyThreshold(p, 0.1, None) for p in (0.605, 0.6)), 250, 0.04)


def test_a_spacing_is_a_logarithm():
    words = np.unique(np.append(np.geomspace(1, 2**32 - 1, 100_000), [0, 2**31, 2**32 - 1]).astype(np.uint32))
    found = np.asarray(jax.jit(spacing)(words))
    np.testing.assert_allclose(found, 32 - np.log2(words + 0.5), rtol=1e-7, atol=3e-7)
    assert found.min() > 0


def test_order_statistics_are_beta_and_equally_often_accepted():
    @jax.jit
    def draw(rank, count):
        first, second = Stream.of(5).word_pairs(0, 2, 400_000)
        place, log_chance = order_statistic((first[0], second[0]), rank, count)
        return place, jnp.log(uniform(first[1])) < log_chance

    for rank, count in [(1, 1), (2, 7), (1, 10**9), (40, 2000), (5000, 10**9)]:
        place, accepted = map(np.asarray, draw(np.int32(rank), np.int32(count)))
        assert stats.binomtest(int(accepted.sum()), len(accepted), BETA_ACCEPTANCE).pvalue > 1e-6
        assert stats.kstest(place[accepted], stats.beta(rank, count + 1 - rank).cdf).pvalue > 1e-6


@pytest.mark.parametrize(("statistic", "ties"), [("gap", "random"), ("excess", "best")])
def test_the_literal_path_under_vmap_over_p(by_sorting, statistic, ties):
    def values(p):
        return jb.simulate(3, jb.NoisyThreshold(p, 0.2, None, ties), 40, 10_000, statistic)

    right, wrong = np.round(np.asarray(jax.vmap(values)(jnp.array([0.75, 0.9], jnp.float32)), float), 5)
    truth = np.round(by_sorting(40, 0.75, 0.6, ties)[statistic], 5)
    assert stats.ks_2samp(right, truth).pvalue > 1e-6 > stats.ks_2samp(wrong, truth).pvalue


def test_a_noise_form_follows_a_traced_theta_star(by_sorting):
    values = jax.jit(
        lambda star: jb.simulate(3, jb.NoisyThreshold(Tsybakov(2), star, None, "worst"), 40, 10_000)
    )
    truth = by_sorting(40, quadratic_keep, 0.5, "worst", quadratic_excess, 0.25)["excess"]
    right, wrong = (np.round(np.asarray(values(star), float), 4) for star in (0.0, 0.5))
    assert stats.ks_2samp(right, truth.round(4)).pvalue > 1e-6 > stats.ks_2samp(wrong, truth.round(4)).pvalue


def test_impossible_events_are_exactly_zero():
    for method in ("mc", "importance"):
        assert jb.tail(jb.NoisyThreshold(1, -1, None), 10, 0, method=method).upper == 0
        assert (
            jb.tail(jb.NoisyThreshold(0.8, 0, None), 11, 0.26, statistic="reverse_gap", method=method).upper
            == 0
        )


def test_limits_are_refused():
    with pytest.raises(Unavailable, match="lower n"):
        jb.tail(jb.NoisyThreshold(Tsybakov(2), 0, None), 10**9, 0.1, statistic="sup_abs", method="mc")
    with pytest.raises(Unavailable, match="traced parameters"):
        jax.jit(lambda p: jb.simulate(0, jb.NoisyThreshold(p, 0, None), 10**7, 1))(0.8)
