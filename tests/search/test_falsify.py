import math
import runpy
from pathlib import Path

import jax
import mpmath
import numpy as np
import pytest

import jaxbounds as jb
from jaxbounds.bounds import CATALOGUE
from jaxbounds.search import hunt, probing

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "falsify.py"))
FALSE = {bound.name: bound for bound in BENCHMARK["FALSE"]}
QUICK = {"restarts": 2, "steps": 3}
COINS = {"kind": "table", "hypotheses": 1, "outcomes": 2}


def assert_code_reproduces(found, capsys):
    capsys.readouterr()
    exec(found.code, {})
    assert capsys.readouterr().out == f"{found.report}\n"
    assert found.code.strip() in str(found)


def coin_of(problem):
    losses, weights = np.asarray(problem.losses), np.asarray(problem.weights)
    assert losses.shape == (2, 1)
    return losses.min(), losses.max(), weights[losses.argmax()] / weights.sum()


# Each claim's exponent for one draw, from a coin's variance, its two values, its mean and t.
@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("bernstein_uncentred", lambda v, low, high, mean, t: t**2 / (2 * v + 2 * max(-low, high) * t / 3)),
        ("bernstein_half_variance", lambda v, low, high, mean, t: t**2 / (v + 2 * (high - mean) * t / 3)),
        ("hoeffding_with_2_2", lambda v, low, high, mean, t: 2.2 * t**2 / (high - low) ** 2),
    ],
)
def test_known_false_claims_fall_with_no_hint(name, rate, capsys):
    found = jb.falsify(FALSE[name])
    assert found and found.refuted and found.log10_slack < 0
    (low, high, chance), n, t = coin_of(found.problem), found.n, found.t
    least = math.ceil(n * (chance + t / (high - low)) - 1e-9)
    truth = mpmath.betainc(least, n - least + 1, 0, chance, regularized=True)
    assert found.report.rows[0]["log10_probability"] == pytest.approx(float(mpmath.log10(truth)), abs=1e-8)
    variance, mean = chance * (1 - chance) * (high - low) ** 2, low + chance * (high - low)
    assert mpmath.log(truth) > -n * rate(variance, low, high, mean, t)
    assert n <= 1000 and float(f"{n:.0e}") == n and float(f"{t:.3e}") == t and round(chance, 4) == chance
    assert_code_reproduces(found, capsys)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("hoeffding_with_2_02", COINS),
        ("erm_without_union_at_large_n", {"kind": "independent"}),
        ("erm_radius_with_7", {}),
        ("fast_rate_for_all", QUICK),
        ("fast_rate_at_any_noise", {"kind": "threshold"} | QUICK),
        ("convex_rate_too_fast", {"kind": "squared"} | QUICK),
        ("gap_without_union", {"hypotheses": 2} | QUICK),
        ("normal_tail", QUICK),
        ("reverse_bernstein", QUICK),
        ("deviation_grows_with_the_class", QUICK),
        ("fast_mean", QUICK),
    ],
)
def test_every_form_and_side_of_false_claim_falls(name, family, capsys):
    found = jb.falsify(FALSE[name], **family)
    assert found.refuted
    assert (found.delta is not None) == (FALSE[name].form == "radius")
    assert_code_reproduces(found, capsys)


@pytest.mark.parametrize("name", [name for name, bound in CATALOGUE.items() if not bound.specimen])
def test_no_true_bound_falls(name):
    found = jb.falsify(name, restarts=1, steps=1, outcomes=2, hypotheses=(1, 32), loss_range=(0, 1))
    assert not found and not found.refuted and found.problem is None and found.code is None
    assert found.evaluations > 0 and "No counterexample" in str(found) and "no proof" in str(found)


def test_the_case_stays_in_the_family():
    family = {"n": (37, 45), "hypotheses": 2, "outcomes": 3, "loss_range": (2, 7), "ties": "lowest"}
    found = jb.falsify(FALSE["normal_tail"], kind="table", max_probability=1e-6, **family, **QUICK)
    losses = np.asarray(found.problem.losses)
    assert found.refuted and 37 <= found.n <= 45 and found.report.rows[0]["probability"] <= 1e-6
    assert losses.shape == (3, 2) and losses.min() >= 2 and losses.max() <= 7


def test_a_claim_about_the_unit_range_falls_only_outside_it():
    @jb.bound(statistic="sup_upper")
    def unit_hoeffding(facts, n, t):
        return math.exp(-2 * n * t**2)

    assert "loss_range=(0, 1)" in str(jb.falsify(unit_hoeffding, **COINS, **QUICK))
    assert not jb.falsify(unit_hoeffding, loss_range=(0, 1), **COINS, **QUICK)


def test_a_key_fixes_the_result():
    def search(key):
        found = jb.falsify(FALSE["normal_tail"], n=(50, 500), key=key, **QUICK)
        return found.code, found.evaluations

    assert search(7) == search(jax.random.key(7)) != search(8)


def test_a_radius_that_is_undefined_for_large_delta_still_falls():
    @jb.bound(statistic="sup_upper", form="radius")
    def iterated(facts, n, delta):
        return facts.width * math.sqrt(math.log(math.log(1 / delta)) / n)

    assert jb.falsify(iterated, n=(100, 1000), **COINS, **QUICK).refuted


@pytest.fixture
def no_exact_laws(monkeypatch):
    monkeypatch.setattr(probing, "CHEAP_SECONDS", -1.0)
    monkeypatch.setattr(hunt, "_EXACT_SECONDS", -1.0)


def test_a_simulated_confirmation_prints_its_key(no_exact_laws, capsys):
    found = jb.falsify(FALSE["hoeffding_with_2_2"], **COINS, **QUICK)
    assert found.refuted and "key=" in found.code and found.report.confidence == pytest.approx(0.9999)
    assert_code_reproduces(found, capsys)


def test_a_misled_search_refutes_nothing_and_keeps_its_error_budget(no_exact_laws, monkeypatch):
    calls = []

    def verify(problem, **options):
        calls.append(options)
        return jb.verify(problem, **options)

    monkeypatch.setattr(probing, "approximate_log_tails", lambda events: np.zeros(len(events)))
    monkeypatch.setattr(hunt, "shrink", lambda claim, chart, x, case: case)
    monkeypatch.setattr(hunt, "verify", verify)
    monkeypatch.setattr(hunt, "MOST_SIMULATIONS", 3)
    found = jb.falsify("hoeffding", n=100, confidence=0.99, steps=1, **COINS)
    assert not found and int(str(found).split()[-1].rstrip(".")) > 3  # leads left unconfirmed
    assert len({each["key"] for each in calls}) == len(calls) == 3
    assert sum(1 - each["confidence"] for each in calls) == pytest.approx(0.01)


def test_points_where_the_formula_fails_are_skipped_and_reported():
    @jb.bound(statistic="sup_upper")
    def partial(facts, n, t):
        return math.exp(-2 * n * t**2 / facts.width**2) + 0 * math.log(n - 100)

    found = jb.falsify(partial, n=(1, 1000), **COINS, **QUICK)
    assert not found and "gave no number" in str(found)
    with pytest.raises(jb.InputError, match="partial"):
        jb.falsify(partial, n=(1, 50), **COINS, **QUICK)


@pytest.mark.parametrize(
    ("bound", "options", "error", "words"),
    [
        ("hoefding", {}, jb.InputError, "Did you mean 'hoeffding'"),
        (lambda facts, n, t: 1, {}, jb.InputError, "@jaxbounds.bound"),
        ("hoeffding", {"statistic": "excess"}, jb.InputError, "not of excess"),
        ("hoeffding", {"kind": "tables"}, jb.InputError, "Did you mean 'table'"),
        ("hoeffding", {"n": (10, 1)}, jb.InputError, "n must be a pair"),
        ("hoeffding", {"n": [1, 2, 3]}, jb.InputError, "n must be one number or a pair"),
        ("hoeffding", {"n": 0}, jb.InputError, "n must be at least 1"),
        ("hoeffding", {"outcomes": 1000}, jb.InputError, "outcomes must be at most"),
        ("hoeffding", {"loss_range": (1, 1)}, jb.InputError, "loss_range"),
        ("hoeffding", {"max_probability": 0}, jb.InputError, "max_probability"),
        ("hoeffding", {"restarts": 0}, jb.InputError, "restarts"),
        ("hoeffding", {"kind": "threshold", "loss_range": (2, 3)}, jb.InputError, "no problem of kind"),
        ("hoeffding_erm", {"hypotheses": 1}, jb.InputError, "no problem of kind"),
        ("dkw", COINS | QUICK, jb.Unavailable, "needs a class of thresholds"),
        ("empirical_bernstein", {}, jb.Unavailable, "depends on the data"),
    ],
)
def test_bad_input_names_its_cause(bound, options, error, words):
    with pytest.raises(error, match=words):
        jb.falsify(bound, **options)
