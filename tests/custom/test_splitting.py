"""Splitting against exact values. Unless a test says otherwise, intervals are at confidence 1 − 1e-4."""

import dataclasses

import numpy as np
import pytest
from black_boxes import LOSSES, WEIGHTS, covers, normal_mean, table
from enumeration import enumerated_laws, tail_of
from scipy import stats

import jaxbounds as jb
from jaxbounds.methods.splitting_runs import Replicated

SPLIT = {"method": "splitting", "rel_error": 0.4, "confidence": 1 - 1e-4}
SMALL, LARGE = 12, 200  # each n, statistic and source of losses costs seconds to compile


def small_law(statistic="excess", ties="lowest"):
    return enumerated_laws(LOSSES, WEIGHTS, n=SMALL, ties=ties)[statistic]


def test_auto_splits_for_a_deep_tail_of_a_black_box_and_not_for_a_common_one():
    losses = np.array([[0, 0.5, 1], [0.5, 0, 1], [0, 0.3, -2], [0, 0.2, 1]])
    found = jb.tail(table(losses), LARGE, [0.01, 0.2], rel_error=0.2)
    assert (found.method, found.guarantee, found.converged) == ("mc+splitting", "asymptotic", True)
    truth = jb.tail(jb.LossTable(losses, WEIGHTS), LARGE, [0.01, 0.2], method="exact").probability
    assert truth[1] < 1e-7 and found.probability == pytest.approx(truth, rel=0.35)


def test_intervals_cover():
    """With true coverage of 95%, fewer than 33 of 40 cover once in 1400. A bias of 40% is caught."""
    law, problem = small_law(), table()
    runs = [jb.tail(problem, SMALL, 0.1, method="splitting", rel_error=0.3, key=key) for key in range(40)]
    truth = tail_of(law, 0.1)
    assert all(run.converged for run in runs)
    assert sum(covers(run, truth) for run in runs) >= 33
    assert sum(covers(run, 1.4 * truth) for run in runs) < 10
    assert np.mean([run.probability for run in runs]) == pytest.approx(truth, rel=0.05)
    assert runs[0] == jb.tail(problem, SMALL, 0.1, method="splitting", rel_error=0.3, key=0)


def test_the_tie_rule_is_applied():
    truths = {ties: tail_of(small_law(ties=ties), 0.1) for ties in ("worst", "best")}
    for ties, other in (("worst", "best"), ("best", "worst")):
        found = jb.tail(table(ties=ties), SMALL, 0.1, **SPLIT | {"rel_error": 0.1})
        assert covers(found, truths[ties])
        assert not covers(found, truths[other])


# At the far end of its binomial, few observations are left to gain.
COIN_AND_CONSTANTS = [[0, 0.4, 0.7]] + [[0.3, 0.4, 0.7]] * 3


@pytest.mark.parametrize(
    ("losses", "depth", "strict"),
    [(LOSSES, 1e-5, True), (LOSSES, 1e-5, False), (COIN_AND_CONSTANTS, 1e-18, False)],
)
def test_a_built_in_problem_at_an_attainable_gap(losses, depth, strict):
    problem, n, event = jb.LossTable(losses, WEIGHTS), 32, {"statistic": "gap", "strict": strict}
    t = jb.radius(problem, n, depth, statistic="gap", method="exact").value
    found = jb.tail(problem, n, t, **event, **SPLIT)
    assert covers(found, jb.tail(problem, n, t, method="exact", **event).probability)
    assert found.converged and 0 < found.datasets < 2 * 10**7


def test_a_users_statistic_under_random_ties():
    own = jb.statistic(lambda empirical, true, chosen: 100 * (empirical - true)[chosen])
    law = small_law("reverse_gap", "random")
    t = min(value for value in law if tail_of(law, value) < 1e-4)
    assert covers(
        jb.tail(table(ties="random"), SMALL, 100 * float(t), statistic=own, **SPLIT), tail_of(law, t)
    )


def test_a_far_hypothesis_that_carries_the_event_is_not_lost_to_a_near_one():
    losses = np.array([[0, 0.01, 1], [0, 0.01, 1], [0, -0.005, -3], [0, 0.01, 1]])
    assert covers(jb.tail(table(losses), LARGE, 0.001, **SPLIT), stats.binom.sf(LARGE // 4, LARGE, 1 / 8))


def test_the_radius_of_a_learner():
    found = jb.radius(normal_mean(), 8, 1e-8, method="splitting")
    assert covers(found, stats.chi2.isf(1e-8, 1) / 8)
    assert (found.converged, found.guarantee) == (True, "asymptotic")


def test_a_radius_on_a_lattice_is_found_exactly():
    law = small_law()
    for value in sorted(law):
        delta = np.sqrt(tail_of(law, value, False) * max(tail_of(law, value), 1e-9))
        found = jb.radius(table(), SMALL, delta, method="splitting")
        assert [found.lower, found.value, found.upper] == pytest.approx([float(value)] * 3)


def test_extinction_is_a_failure_and_auto_then_gives_an_upper_limit():
    losses = LOSSES.copy()
    losses[:, 2] = 0.7  # never picked
    with pytest.raises(jb.Unavailable, match=r"at t = 0\.1, splitting died out"):
        jb.tail(table(losses), SMALL, 0.1, **SPLIT)
    found = jb.tail(table(losses), SMALL, 0.1, datasets=10**6, rel_error=0.1)
    assert (found.method, found.converged) == ("mc", False)
    assert 0 < found.upper < 1e-4


def test_datasets_caps_the_work():
    assert 50_000 < jb.tail(table(), SMALL, 0.1, method="splitting", datasets=60_000).datasets <= 60_000
    with pytest.raises(jb.Unavailable, match="needs datasets of at least"):
        jb.tail(table(), SMALL, 0.1, method="splitting", datasets=100)


def test_runs_that_all_agree_still_leave_an_interval():
    agreeing = Replicated("splitting", 6144, 24, 256, 24.0, 24.0, 0, 0.0, 0.0)
    assert agreeing.log_limits(0.05).lower < np.log(stats.beta.ppf(0.025, 6144, 1)) + 1e-12
    assert dataclasses.replace(agreeing, least_variance=0.1).log_limits(0.05).lower < np.log(0.9)
