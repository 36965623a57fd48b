"""The law of θ̂ on thresholds: known values, arbitrary masses, and other exact routes at larger n."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from enumeration import TIE_RULES, enumerated_laws, tail_of, threshold_table

import jaxbounds as jb
from jaxbounds.problems.exact.choices import ChoiceLaw
from jaxbounds.problems.exact.walk_gaps import gap_law
from jaxbounds.problems.exact_law import Setting
from jaxbounds.problems.finite_class.walk import WalkModel
from jaxbounds.statistics.linear import STATISTICS
from jaxbounds.statistics.ties import preference


def exact_tail(problem, n, t, **options):
    return jb.tail(problem, n, t, method="exact", **options)


def test_known_tails():
    found = exact_tail(
        jb.NoisyThreshold(0.8, 0, 101), 1000, [0.003, 0.009, 0.021, 0.051, 0.099, 0.201, 0.291]
    )
    assert f"{found.probability[0]:.5e}" == "5.00972e-02"
    digits = "3.310396e-03 2.578507e-05 3.473551e-10 1.027233e-17 9.995291e-34 3.469315e-48"
    assert [f"{each:.6e}" for each in found.probability[1:]] == digits.split()
    assert (found.upper / found.lower < 1 + 1e-9).all()
    coarse = jb.NoisyThreshold(0.8, 0, 21)
    assert f"{exact_tail(coarse, 200, 0.2).probability:.9e}" == "1.794805548e-08"
    assert f"{exact_tail(coarse, 100, 0.03).probability:.10f}" == "0.0362274193"
    assert f"{exact_tail(coarse, 100, 0.03, strict=False).probability:.10f}" == "0.1807261026"
    assert f"{jb.expectation(coarse, 100, method='exact').value:.10f}" == "0.0068573064"


def test_radii_are_attainable_values():
    problem = jb.NoisyThreshold(0.8, 0, 101)
    assert jb.radius(problem, 1000, [0.0501, 0.05, 1e-300], method="exact").value.tolist() == [0, 0.006, 0.3]
    assert jb.radius(problem, 10**9, 1e-300, method="exact").value == 0


def test_an_answer_does_not_depend_on_earlier_questions():
    fresh, used = jb.NoisyThreshold(0.8, 0, 21), jb.NoisyThreshold(0.8, 0, 21)
    exact_tail(used, 2000, [0.01, 0.28])
    assert exact_tail(used, 2000, 0.1).log10_upper == exact_tail(fresh, 2000, 0.1).log10_upper


@pytest.mark.parametrize("seed", range(16))
def test_any_masses_under_every_tie_rule(seed):
    random = np.random.default_rng(seed)
    cells, n = random.integers(3, 6), int(random.integers(1, 5))
    counts = random.choice([0, 0, 1, 10**11, 10**12, 3 * 10**12], (2, cells))
    counts[seed % 2, 1] += 10**12
    positions = random.permutation(np.append(np.arange(cells), random.integers(cells)))
    model = WalkModel(*counts / counts.sum(), positions, 1e-15)
    losses = model.columns(np.arange(len(positions))).astype(int).tolist()
    for ties in TIE_RULES:
        truth = enumerated_laws(losses, counts.ravel().tolist(), n=n, ties=ties)["estimation"]
        ranks = None if ties == "random" else preference(ties, model.gaps)
        law = ChoiceLaw(model, Setting(n, STATISTICS["estimation"], model.gaps, ranks))
        cuts = np.unique(model.gaps) + 2e-15
        value, lower, upper = np.exp(law.log_tails(cuts))
        tails = np.array([tail_of(truth, Fraction(cut)) for cut in cuts])
        assert value == pytest.approx(tails, rel=1e-9, abs=0)
        assert (lower <= tails).all() and (tails <= upper).all()


@pytest.mark.parametrize("ties", ["shuffled", "worst", "best", "random"])
@pytest.mark.parametrize("shape", ["two valleys", "one valley"])
def test_agrees_with_the_recursion_on_counts(shape, ties):
    """That recursion has no tilt, no Fourier nodes and no cut tails."""
    random, n, cells = np.random.default_rng(1), 70, 9
    up = np.where(np.arange(cells) % (4 if shape == "two valleys" else 9) > 1, 0.93, 0.1)
    masses = np.array([up, 1 - up]) * random.uniform(0.2, 1, cells)
    model = WalkModel(*masses / masses.sum(), np.arange(cells), 1e-15)
    ranks = random.permutation(cells) if ties == "shuffled" else preference(ties, model.gaps)
    setting = Setting(n, STATISTICS["estimation"], model.gaps, None if ties == "random" else ranks)
    cuts = np.sort(model.gaps)[:-1]
    value, lower, upper = ChoiceLaw(model, setting).log_tails(cuts)
    _, least, most = gap_law(model, setting).log_tails(cuts)
    assert (lower <= most).all() and (least <= upper).all()
    assert (upper - lower < 1e-9).all() and value[-1] < -15


@pytest.mark.parametrize("ties", ["lowest", "worst"])
def test_agrees_with_listing_far_below_the_least_float(ties):
    parameters = (0.9999, -1, [-1, 0, 1])
    losses, weights, _ = threshold_table(*parameters)
    found, listed = (
        exact_tail(problem, 200, [0.1, 0.6], statistic="estimation").log10_probability
        for problem in (
            jb.NoisyThreshold(*parameters, ties),
            jb.LossTable(losses, np.array(weights, float), ties=ties),
        )
    )
    assert found == pytest.approx(listed, abs=1e-9)
    assert found[1] < -330


@pytest.mark.parametrize("n", [1000, 10**6])
def test_without_noise_a_far_choice_needs_an_empty_gap(n):
    found = exact_tail(jb.NoisyThreshold(1, 0, 1001), n, 0.1, strict=False)
    assert found.log10_lower <= n * mpmath.log10(mpmath.mpf(9) / 10) <= found.log10_upper
    assert found.log10_upper - found.log10_lower < 1e-10 - 5e-14 * found.log10_probability


def test_random_ties_among_many_agree_with_the_rule_for_the_worst_case(monkeypatch):
    def ask():
        return exact_tail(jb.NoisyThreshold(0.8, 0, 41, "random"), 600, 0.015)

    bracketed = ask()
    monkeypatch.setattr("jaxbounds.problems.exact.inversion.draw_order", lambda *_: np.inf)
    assert bracketed.lower <= ask().probability <= bracketed.upper
    monkeypatch.setattr("jaxbounds.problems.exact.inversion.draw_order", lambda _, nats: nats // 6)
    assert bracketed.lower <= ask().probability <= bracketed.upper  # a poor first guess is refined


def test_a_threshold_that_can_only_tie_is_impossible():
    found = exact_tail(jb.NoisyThreshold(1, 0, [0, 0.2, 0.4]), 200, 0.05)
    assert found.log10_probability == found.log10_lower == found.log10_upper == -np.inf


@pytest.mark.parametrize(("n", "statistic"), [(10**9, "excess"), (10**6, "sup_abs"), (10**4, "gap")])
def test_a_costly_question_is_refused(n, statistic):
    with pytest.raises(jb.Unavailable, match="past the limit"):
        exact_tail(
            jb.NoisyThreshold(0.8, 0, 101), n, 0.1 if statistic == "excess" else 1e-3, statistic=statistic
        )
