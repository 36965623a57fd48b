"""Each way of drawing counts against the multinomial law. A test raises a false alarm once in a million."""

import itertools

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from scipy import stats

from jaxbounds.core.count_plans import CountPlan, cheapest_plan, points_plan
from jaxbounds.core.poisson import poisson_law
from jaxbounds.core.streams import Stream

ALARM = 1e-6
N = 7
SINGLE = np.array([[0.5, 0.1, 0.15, 0.25]]), np.ones(1)
# The components' big outcome differs in mass, so they are rejected at different rates.
MIXED = np.array([[0.8, 0.1, 0.0, 0.1], [0.1, 0.3, 0.4, 0.2]]), np.array([0.6, 0.4])
PLANS = {
    "points": lambda law: points_plan(N, *law),
    "remainder": lambda law: CountPlan(N, *law, N, 0, paired=False),
    "paired remainder": lambda law: CountPlan(N, *law, N, 0, paired=True),
    "top-up": lambda law: CountPlan(N, *law, N - 2, 4, paired=False),
    "paired top-up": lambda law: CountPlan(N, *law, N - 2, 4, paired=True),
}


@jax.jit
def attempts(kernel):
    counts, accepted = kernel.draw(Stream.of(0), 2**20)
    return counts.T, accepted


def accepted_counts(plan):
    counts, accepted = map(np.asarray, attempts(plan.build()[0]))
    assert accepted.mean() == pytest.approx(plan.acceptance, abs=0.003)
    assert (counts[accepted].sum(1) == plan.n).all()
    return counts[accepted]


def p_value(counts, weights, shares):
    cases = np.array([case for case in itertools.product(range(N + 1), repeat=4) if sum(case) == N])
    expected = len(counts) * shares @ [stats.multinomial.pmf(cases, N, law) for law in weights]
    digits = (N + 1) ** np.arange(4)
    seen = np.bincount(counts @ digits, minlength=(N + 1) ** 4)[cases @ digits]
    group = np.where(expected < 20, expected.argmax(), np.arange(len(cases)))
    kept = np.unique(group)
    return stats.chisquare(np.bincount(group, seen)[kept], np.bincount(group, expected)[kept]).pvalue


@pytest.mark.parametrize("law", [SINGLE, MIXED], ids=["single", "mixed"])
@pytest.mark.parametrize("name", PLANS)
def test_counts_are_multinomial(name, law):
    counts = accepted_counts(PLANS[name](law))
    assert p_value(counts, *law) > ALARM
    planted = law[0] * [1.02, 1, 1, 1]
    assert p_value(counts, planted / planted.sum(1, keepdims=True), law[1]) < ALARM


@pytest.mark.parametrize(
    ("name", "dtype"), [("points", np.int8), ("remainder", np.int8), ("paired top-up", np.int32)]
)
def test_differences_are_those_of_the_counts(name, dtype):
    @jax.jit
    def both(kernel):
        counts, accepted = kernel.draw(Stream.of(0), 999)
        return jnp.split(counts, 2), accepted, kernel.draw_differences(Stream.of(0), 999, dtype)

    (first, second), accepted, (differences, also_accepted) = jax.tree.map(
        np.asarray, both(PLANS[name](SINGLE).build()[0])
    )
    assert np.array_equal(accepted, also_accepted) and accepted.mean() > 0.5
    assert np.array_equal((first - second)[:, accepted], differences[:, accepted])


@pytest.mark.parametrize(("paired", "dtype"), [(True, np.int8), (False, np.int32)])
def test_comparing_points_with_rows_counts_what_a_scatter_does(paired, dtype, monkeypatch):
    def drawn():
        def both(kernel):
            return kernel.draw(Stream.of(0), 999), kernel.draw_differences(Stream.of(0), 999, dtype)

        return jax.jit(both)(CountPlan(N, *SINGLE, N - 2, 4, paired).build()[0])

    compared = drawn()
    monkeypatch.setattr("jaxbounds.core.counts._MOST_COMPARED", 0)
    jax.tree.map(np.testing.assert_array_equal, drawn(), compared)
    monkeypatch.setattr("jaxbounds.core.counts._MOST_BESIDE_A_BYTE", 0)
    jax.tree.map(np.testing.assert_array_equal, drawn(), compared)


def test_counts_come_in_pairs_at_an_n_that_would_not_fit_in_one():
    n, weights = 100_000, np.full((1, 4000), 1 / 4000)
    plan = cheapest_plan(n, weights, np.ones(1), 0)
    counts, accepted = map(np.asarray, jax.jit(lambda kernel: kernel.draw(Stream.of(0), 64))(plan.build()[0]))
    assert plan.paired and (counts[:, accepted].sum(0) == n).all()
    rare = counts[:, accepted] > 35
    assert stats.binomtest(int(rare.sum()), rare.size, stats.binom.sf(35, n, 1 / 4000)).pvalue > ALARM


def test_counts_stay_exact_at_a_billion_points():
    weights = np.array([0.3, 1e-9, 0.5 - 1e-9, 0.2])
    counts = accepted_counts(cheapest_plan(10**9, weights[None], np.ones(1), 0))
    for column, weight in zip(counts.T, weights, strict=True):
        cut = int(1e9 * weight + np.sqrt(1e9 * weight))
        chance = stats.binom.sf(cut, 10**9, weight)
        assert stats.binomtest(int((column > cut).sum()), len(column), chance).pvalue > ALARM / 4


@pytest.mark.parametrize("mean", [1e-12, 0.3, 47.5, 1e9])
def test_poisson_tables_match_mpmath(mean):
    counts, chances = poisson_law(mean)
    with mpmath.workdps(40):
        for index in (0, chances.argmax(), len(counts) // 2 + 3):
            count = int(counts[index])
            truth = mpmath.exp(count * mpmath.log(mean) - mean - mpmath.loggamma(count + 1))
            assert chances[index] == pytest.approx(float(truth), rel=1e-11, abs=0)
