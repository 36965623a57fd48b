"""Each way of drawing counts against the multinomial law. A test raises a false alarm once in a million."""

import itertools

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from scipy import stats

from jaxbounds.core.count_plans import CountPlan, cheapest_plan, half_word_plans, points_plan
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
    planted = law[0] * [1.02, 1, 1, 1]  # once they sum to 1, a weight of ½ is 1% high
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


def test_half_words_draw_the_multinomial_law():
    counts = accepted_counts(*half_word_plans(N, *SINGLE))
    assert p_value(counts, *SINGLE) > ALARM
    assert p_value(counts, SINGLE[0] * [1.02, 1, 1, 1] / 1.01, SINGLE[1]) < ALARM


def test_half_words_leave_light_outcomes_to_the_top_up():
    """The first half have no entry in the table, and the next quarter have one for 1.9 of their due."""
    n, weights = 301, np.repeat([0.9, 0.9, 1.9, (2**16 - 3700) / 1000], 1000) / 2**16
    (plan,) = half_word_plans(n, weights[None], np.ones(1))

    @jax.jit
    def drawn(kernel, stream):
        counts, accepted = kernel.draw(stream, 4000)
        differences, _ = kernel.draw_differences(stream, 4000, np.int32)
        return counts.reshape(4, 1000, -1).sum(1), accepted, differences == counts[:2000] - counts[2000:]

    kernel, distance = plan.build()
    quarters, accepted, agree = zip(*(drawn(kernel, Stream.of(seed)) for seed in range(40)), strict=True)
    quarters = np.hstack(quarters)
    assert distance < 1e-12 and np.all(accepted) and np.all(agree) and (quarters.sum(0) == n).all()
    for counts, mass in zip(quarters, weights.reshape(4, -1).sum(1), strict=True):
        assert stats.binomtest(int(counts.sum()), n * len(counts), mass).pvalue > ALARM / 4
        assert stats.binomtest(int(counts.sum()), n * len(counts), 1.01 * mass).pvalue < ALARM


def test_half_words_are_not_offered_where_a_byte_could_overflow():
    assert half_word_plans(1000, np.full((1, 100), 0.01), np.ones(1))
    assert not half_word_plans(1000, np.array([[0.2, *np.full(99, 0.8 / 99)]]), np.ones(1))
    assert not half_word_plans(1000, np.full((1, 50_000), 2e-5), np.ones(1))  # 24% would miss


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
