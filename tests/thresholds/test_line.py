"""Marginals, noise that depends on x, declared facts and edge cases, mostly on grids."""

import itertools

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from enumeration import enumerated_laws, tail_of, threshold_table
from scipy import stats

import jaxbounds as jb
from jaxbounds import Massart, Tsybakov
from jaxbounds.core.errors import InputError

GRID, STAR = [-0.7, -0.1, 0.3, 0.9], 0.2
BETA = stats.beta(2, 3, loc=-1, scale=2)
MARGINALS = {
    "uniform": (None, lambda x: 0.5),
    "beta": (BETA, lambda x: 0.75 * (1 + x) * (1 - x) ** 2),
    "arcsine": (lambda x: 0.5 + np.arcsin(x) / np.pi, lambda x: 1 / mpmath.pi / mpmath.sqrt(1 - x * x)),
}
NOISES = {
    "constant": (0.8, lambda x: 0.8),
    "step": (lambda x: 0.9 if x > 0.123 else 0.6, lambda x: 0.9 if x > 0.123 else 0.6),
    "massart": (Massart(0.2, far=0.8, width=0.5), lambda x: 0.6 + 0.3 * min(abs(x - STAR) / 0.5, 1)),
    "tsybakov": (Tsybakov(1.5), lambda x: 0.5 + 0.5 * min(abs(x - STAR), 1) ** 0.5),
}


def table_by_quadrature(density, keep):
    losses, weights, least = [], [], 0.0
    for left, right in itertools.pairwise(sorted([-1, 1, STAR, 0.123, -0.8, -0.3, 0.7, *GRID])):
        with mpmath.workdps(30):
            mass, kept = (
                float(mpmath.quad(f, [left, right])) for f in (density, lambda x: density(x) * keep(x))
            )
        least += mass - kept
        for label in (True, False):
            losses.append([int((left >= theta) != label) for theta in GRID])
            weights.append(kept if label == (left >= STAR) else mass - kept)
    return np.array(losses), np.array(weights), least


@pytest.mark.parametrize(("marginal", "noise"), list(itertools.product(MARGINALS, NOISES)))
def test_risks_agree_with_quadrature(marginal, noise):
    losses, weights, least = table_by_quadrature(MARGINALS[marginal][1], NOISES[noise][1])
    facts = jb.NoisyThreshold(NOISES[noise][0], STAR, GRID, marginal=MARGINALS[marginal][0]).facts()
    np.testing.assert_allclose(facts.risks, weights @ losses, atol=facts.rounding, rtol=0)
    assert facts.approximation == pytest.approx((weights @ losses).min() - least, abs=facts.rounding)
    positive, negative = facts.thresholds.masses_below([*GRID, 1])
    np.testing.assert_allclose((positive + negative[-1] - negative)[:-1], weights @ losses, atol=1e-11)


@pytest.mark.parametrize("method", ["exact", "mc"])
def test_a_grid_with_a_marginal_and_varying_noise(method):
    losses, weights, least = table_by_quadrature(MARGINALS["beta"][1], NOISES["massart"][1])
    law = enumerated_laws(losses.tolist(), weights.tolist(), least, n=3)["excess"]
    problem, t = jb.NoisyThreshold(NOISES["massart"][0], STAR, GRID, marginal=BETA), [0.02, 0.05, 0.2]
    found = jb.tail(problem, 3, t, method=method, datasets=10**6, confidence=1 - 1e-6)
    truth = np.array([tail_of(law, each) for each in t])
    assert ((found.lower - 1e-11 <= truth) & (truth <= found.upper + 1e-11)).all()
    assert (found.upper - found.lower < 0.01).all()


def test_traced_thresholds_with_a_marginal_and_varying_noise():
    def problem(thresholds):
        return jb.NoisyThreshold(NOISES["massart"][0], STAR, thresholds, marginal=BETA)

    values = np.asarray(jax.jit(lambda grid: jb.simulate(1, problem(grid), 3, 100_000))(jnp.array(GRID)))
    truth = jb.expectation(problem(GRID), 3, method="exact").value
    assert abs(values.mean() - truth) < 5 * values.std() / len(values) ** 0.5  # false alarms: 6e-7


def test_facts_and_description():
    well, badly = jb.NoisyThreshold(0.8, 0.1, 21), jb.NoisyThreshold(0.8, 0.13, 21)
    assert well.facts().thresholds.star_in_class and "approximation" not in well.describe()
    assert not badly.facts().thresholds.star_in_class and "approximation error is 0.009" in badly.describe()
    assert badly.facts().approximation == pytest.approx(0.009)
    curved = jb.NoisyThreshold(Tsybakov(2), 0, None, marginal=stats.triang(0.5, -1, 2))
    facts = curved.facts()
    assert (facts.hypotheses, facts.thresholds.p, facts.best_risk) == (None, None, pytest.approx(1 / 3))
    assert facts.thresholds.density == pytest.approx(1, abs=1e-3)
    assert "Tsybakov(kappa=2.0" in curved.describe() and "triang(0.5, -1, 2)" in curved.describe()


def test_with_constant_noise_only_ranks_matter():
    other = jb.NoisyThreshold(0.75, BETA.ppf(0.6), None, marginal=BETA)
    assert jb.tail(other, 40, 0.08).probability == pytest.approx(0.13622673, abs=5e-9)


@pytest.mark.parametrize(
    ("p", "theta_star", "thresholds", "n"),
    [
        (0.8, 0.1, [0.5, -0.25, 0.5, 0, -0.75], 4),
        (1, -1, [-1, 0, 1], 3),
        (0.7, 1, [0.3, 1, -1], 1),
        (0.8, 0.3, [0.3], 2),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_edges_of_grids(p, theta_star, thresholds, n, dtype):
    problem = jb.NoisyThreshold(dtype(p), dtype(theta_star), np.array(thresholds, dtype))
    law = enumerated_laws(*threshold_table(p, theta_star, thresholds), n=n)["excess"]
    for strict in (True, False):
        found = jb.tail(problem, n, list(map(float, law)), strict=strict, method="exact").probability
        np.testing.assert_allclose(found, [tail_of(law, t, strict) for t in law], rtol=1e-9)


def test_a_function_that_pools_its_argument_is_read_one_x_at_a_time():
    pooling = jb.NoisyThreshold(lambda x: 0.5 + np.max([x, -x]) / 2, 0, None)
    assert pooling.facts().best_risk == pytest.approx(0.25, abs=1e-12)


def test_a_float32_grid_holds_theta_star():
    assert jb.NoisyThreshold(0.8, 0.3, jnp.linspace(-1, 1, 21, dtype=jnp.float32)).facts().approximation == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jb.NoisyThreshold(marginal=stats.norm(0, 0.5)), "all its mass in"),
        (lambda: jb.NoisyThreshold(marginal=BETA.pdf), "not a density"),
        (lambda: jb.NoisyThreshold(marginal=stats.bernoulli(0.3)), "atom at x"),
        (lambda: jb.NoisyThreshold(marginal="beta"), "marginal must be a scipy"),
        (lambda: jb.NoisyThreshold(p=lambda x: (x + 1) / 2), r"p must lie in \[0.5, 1\]"),
        (lambda: jb.NoisyThreshold(p=lambda x: np.nan * x), "p must be finite"),
        (lambda: jb.NoisyThreshold(p=lambda x, y: 0.8), "function of one number"),
        (lambda: jb.NoisyThreshold(p=lambda x: 0.5).facts(), "above 0.5 somewhere"),
        (lambda: jb.NoisyThreshold(p=0.5), "p must be above 0.5"),
        (lambda: jb.NoisyThreshold(theta_star=1.5, thresholds=None), "theta_star must lie"),
        (lambda: Massart(0), "margin must be above 0"),
        (lambda: Tsybakov(0.5), "kappa must be at least 1"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()
