"""Where a call simulates, its intervals miss with probability at most 1e-3 in all."""

import math
import pickle
from fractions import Fraction

import pytest
from enumeration import enumerated_laws, mean_of, tail_of

import jaxbounds as jb
from jaxbounds.methods.question import Effort
from jaxbounds.testing import assert_bound_holds
from jaxbounds.verdicts import plan as planning
from jaxbounds.verdicts.judging import judge

GRID = jb.NoisyThreshold(p=0.8, theta_star=0.0, thresholds=101)
COARSE = jb.NoisyThreshold(p=0.8, theta_star=0.0, thresholds=21)
RARE_COIN = jb.LossTable([[1.0], [-1.0]], weights=[0.01, 0.99])


def constant(value, **options):
    return jb.bound(lambda facts, n, t: value, **options)


def test_main_example_agrees_with_known_values():
    report = jb.verify(GRID, n=1000, delta=0.05)
    rows = {row["bound"]: row for row in report}
    assert {"hoeffding_erm", "bernstein_erm", "chernoff_erm", "martingale"} <= set(rows)
    assert not any(jb.bounds.CATALOGUE[name].specimen for name in rows)
    assert {row["verdict"] for row in report} == {"holds"}
    row = rows["hoeffding_erm"]
    assert (row["t"], row["true_radius"]) == pytest.approx((0.12338, 0.006), abs=1e-5)
    assert row["probability"] == pytest.approx(1.84e-21, rel=0.003, abs=0)
    assert row["radius_ratio"] == pytest.approx(0.12338 / 0.006, rel=1e-4)
    assert row["log10_slack"] == pytest.approx(math.log10(0.05 / 1.84e-21), abs=0.002)
    text = str(report)
    assert text.startswith(GRID.describe()) and "1.84e-21" in text
    assert max(map(len, text.splitlines())) <= 100
    assert report.to_pandas().set_index("bound").loc["hoeffding_erm", "t"] == row["t"]


def test_uncentred_bernstein_is_refuted_and_bernstein_holds():
    bounds = ["bernstein_uncentred", "bernstein"]
    false, true = jb.verify(RARE_COIN, n=1000, t=0.08, statistic="sup_upper", bounds=bounds)
    assert (false["verdict"], true["verdict"]) == ("violated", "holds")
    assert false["bound_value"] == pytest.approx(1.067e-21, rel=1e-3, abs=0)
    assert false["lower"] * (1 - 1e-9) <= 8.306371435e-20 <= false["upper"] * (1 + 1e-9)


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_each_bound_is_judged_on_its_own_event(method):
    """P(excess > 0.03) = 0.0362 and P(excess ≥ 0.03) = 0.1807: the planted 0.1 lies between them."""
    bounds = [
        constant(0.1, strict=strict, side=side) for side in ("upper", "lower") for strict in (True, False)
    ]
    report = jb.verify(COARSE, n=100, t=0.03, bounds=bounds, method=method)
    assert [row["verdict"] for row in report] == ["holds", "violated", "violated", "holds"]
    assert len({row["bound"] for row in report}) == 4
    for row, truth in zip(report, [0.0362274193, 0.1807261026] * 2, strict=True):
        assert row["lower"] - 1e-9 <= truth <= row["upper"] + 1e-9
        assert (row["log10_slack"] > 0) == (row["verdict"] == "holds")


def test_many_points_agree_with_enumeration():
    losses, weights = [[0, 1, 1], [1, 0, 1], [0, 0, 0], [1, 1, 0]], [4, 2, 3, 1]
    problem, ts = jb.LossTable(losses, weights), [-1, 0, 0.2, 0.45, 2]
    report = jb.verify(problem, n=[1, 4], t=ts, statistic="sup_lower")
    assert not report.violations
    assert {(row["n"], row["t"]) for row in report} == {(n, t) for n in (1, 4) for t in ts}
    laws = {n: enumerated_laws(losses, weights, n=n) for n in (1, 4)}
    for row in report:
        truth = tail_of(laws[row["n"]]["sup_lower"], Fraction(str(row["t"])), row["strict"])
        assert row["lower"] - 1e-12 <= truth <= row["upper"] + 1e-12

    (row,) = jb.verify(problem, n=4)
    assert (row["bound"], row["verdict"]) == ("hoeffding_erm_mean", "holds")
    assert row["lower"] - 1e-12 <= mean_of(laws[4]["excess"]) <= row["upper"] + 1e-12


def test_false_bound_on_a_mean_is_violated():
    """E[excess] = 0.006857."""
    bounds = [jb.bound(lambda facts, n, value=value: value, form="mean") for value in (0.006, 0.008)]
    assert [row["verdict"] for row in jb.verify(COARSE, n=100, bounds=bounds)] == ["violated", "holds"]


def test_attained_bound_holds():
    coin = jb.LossTable([[1.0], [0.0]], weights=[0.3, 0.7])
    (row,) = jb.verify(coin, n=2000, t=0.7, statistic="sup_upper", bounds="chernoff")
    assert row["verdict"] == "holds"
    assert (row["log10_probability"], row["log10_slack"]) == pytest.approx(
        (2000 * math.log10(0.3), 0), abs=1e-8
    )


def test_a_formula_that_underflows_is_not_said_to_hold():
    """Both claim exp(−20000), and the truth is about exp(−1650)."""
    plain = jb.bound(lambda facts, n, t: math.exp(-20 * n * t**2), statistic="sup_upper")
    logged = jb.bound(lambda facts, n, t: -20 * n * t**2, statistic="sup_upper", form="log_tail")
    report = jb.verify(RARE_COIN, n=1000, t=1.0, statistic="sup_upper", bounds=[plain, logged])
    assert [row["verdict"] for row in report] == ["undecided", "violated"]
    assert "log_tail" in report.rows[0]["reason"]


def test_unmet_assumption_is_named():
    report = jb.verify(RARE_COIN, n=10, t=0.1, bounds=["martingale", "hoeffding"])
    assert [row["verdict"] for row in report] == ["not applicable"] * 2
    assert "thresholds" in report.rows[0]["reason"] and "not of excess" in report.rows[1]["reason"]
    assert "martingale: not applicable" in str(report)
    assert report.to_pandas()["probability"].isna().all()


@pytest.mark.parametrize("options", [{}, {"rel_error": 0.05}, {"datasets": 1000}])
def test_only_a_default_call_may_settle_for_a_rough_value(options, monkeypatch):
    runs, measure_tails = [], planning.measure_tails
    monkeypatch.setattr(planning, "measure_tails", lambda *given: runs.append(given) or measure_tails(*given))
    (row,) = jb.verify(COARSE, 100, t=0.25, bounds="bernstein_erm", **options)
    far_below = math.log(row["bound_value"] / 1000)
    assert runs[0][3].log_settled == (-math.inf if options else pytest.approx(far_below))


def test_one_run_serves_all_bounds_and_can_be_judged_again(monkeypatch):
    runs, measure_tails = [], planning.measure_tails
    monkeypatch.setattr(planning, "measure_tails", lambda *given: runs.append(given) or measure_tails(*given))
    options = {"t": [0.01, 0.04, 0.25], "bounds": ["hoeffding_erm", "bernstein_erm"], "method": "mc"}
    measured = planning.measure(planning.Plan.of(COARSE, 100, **options), Effort.of(20_000, None, 0.999, 0))
    assert [list(run[1]) for run in runs] == [options["t"]]
    stored = pickle.loads(pickle.dumps(measured))
    assert judge(stored, 1 - 0.999).rows == jb.verify(COARSE, 100, datasets=20_000, **options).rows
    assert judge(stored, 1e-9).rows[0]["upper"] > judge(stored, 1e-3).rows[0]["upper"]


def test_a_run_that_stops_short_says_so():
    report = jb.verify(
        COARSE, 100, t=0.04, bounds="hoeffding_erm", method="mc", datasets=1000, rel_error=0.01
    )
    assert report.rows[0]["converged"] is False
    assert "stopped short" in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0, "t": 0.1}, "n must be at least 1"),
        ({"n": [10, 2.5], "t": 0.1}, "n must be a whole number"),
        ({"n": True, "t": 0.1}, "n must be a whole number"),
        ({"n": 10, "t": []}, "t must hold"),
        ({"n": 10, "t": math.nan}, "t must be"),
        ({"n": 10, "delta": [0.1, 1]}, "delta must be"),
        ({"n": 10, "t": 0.1, "bounds": "hoefding_erm"}, "Did you mean 'hoeffding_erm'"),
        ({"n": 10, "t": 0.1, "bounds": []}, "bounds is empty"),
        ({"n": 10, "t": 0.1, "bounds": [len]}, "@jaxbounds.bound"),
        ({"n": 10, "bounds": "hoeffding_erm"}, "give t or delta"),
        ({"n": 10, "t": 0.1, "bounds": "empirical_bernstein"}, "give delta"),
        ({"n": range(1, 1000), "t": range(1000)}, "past the limit"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(jb.InputError, match=message):
        jb.verify(COARSE, **options)


def test_assert_bound_holds():
    assert len(assert_bound_holds("bernstein", RARE_COIN, 1000, t=[0.0, 0.08])) == 2
    failing = {
        "violated at 1 of 1": (constant(0.01), {}),
        "is undecided": (constant(0.0362274193), {"method": "mc", "datasets": 20_000}),
        "no point: it is vacuous": (constant(2.0), {}),
        "no point: it is not applicable": ("strongly_convex", {}),
    }
    for message, (bound, options) in failing.items():
        with pytest.raises(AssertionError, match=message):
            assert_bound_holds(bound, COARSE, 100, t=0.04, **options)


def test_a_radius_is_judged_at_the_delta_that_was_asked():
    """Five heads have chance 1/32, so this capped radius holds at δ = 0.05, and fails at δ = 0.01."""

    @jb.bound(statistic="sup_upper", form="radius")
    def capped(facts, n, delta):
        return min(0.5, math.sqrt(math.log(1 / delta) / (2 * n)))

    report = jb.verify(jb.LossTable([0, 1]), 5, delta=[0.05, 0.01], statistic="sup_upper", bounds=capped)
    rows = report.to_pandas()
    assert list(rows.verdict) == ["holds", "violated"]
    assert list(rows.bound_value) == pytest.approx([0.05, 0.01])
