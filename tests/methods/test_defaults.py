"""Cases that could mislead the default settings. Each interval misses once in 10,000 keys."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from black_boxes import covers
from scipy import stats

import jaxbounds as jb
from jaxbounds.core.loop import Totals
from jaxbounds.methods.evidence import Limits, Sampled, is_narrow, relative_half_width
from jaxbounds.methods.measuring import as_method, measure_tails
from jaxbounds.methods.question import Effort, Question
from jaxbounds.methods.stopping import stopping_rule

SURE = {"confidence": 1 - 1e-4}
N, CLIFF, FALL = 8, np.float32(-1.42), np.float32(1e4)
FALLS = stats.norm.cdf(CLIFF * np.sqrt(N))  # 3e-5
# The risk rises gently with the sample mean, and jumps on the far side, where no score leads.
CLIFF_EDGE = jb.Custom(
    jax.random.normal,
    learner=lambda key, z: z.mean(),
    risk=lambda mean: jnp.where(mean < CLIFF, FALL, jnp.maximum(mean, 0)),
    best_risk=0,
)


def test_auto_does_not_trust_splitting_where_plain_datasets_contradict_it():
    t, options = 2.0, {"rel_error": 0.5, **SURE}
    truth = FALLS + stats.norm.sf(2 * np.sqrt(N))
    found = jb.tail(CLIFF_EDGE, N, t, **options)
    assert covers(found, truth) and found.converged and found.guarantee == "finite-sample"


def test_a_radius_far_beyond_the_usual_values_is_found():
    found = jb.radius(CLIFF_EDGE, N, FALLS / 8, **SURE)
    assert found.method == "mc" and covers(found, FALL) and found.lower > FALL / 2 and found.upper < 2 * FALL


def test_an_unbounded_mean_does_not_stop_before_it_could_meet_a_rare_large_value():
    found = jb.expectation(CLIFF_EDGE, N, rel_error=0.4, **SURE)
    assert covers(found, 1 / np.sqrt(2 * np.pi * N) + FALLS * FALL) and found.converged


def test_an_infinite_interval_is_never_narrow():
    assert not is_narrow(Limits(np.inf, 1.0, np.inf), 0.05) and not is_narrow(Limits(0.0, 0.0, 1e-300), 0.05)
    assert is_narrow(Limits(0.0, 0.0, 0.0), 0.05) and is_narrow(Limits(-1.0, -1.04, -0.96), 0.05)


@pytest.mark.parametrize(("mean", "reached"), [(2e-5, True), (2e-6, False)])
def test_a_run_on_small_weights_gives_up_only_if_the_cap_is_too_small(mean, reached):
    cap, effort = 10**7, Effort.of(None, None, 0.95, 0)

    def errors(totals):
        found = Sampled("importance", totals.datasets, *totals.sums, 0.0, True, 0.0, 0.0, 0.5)
        return relative_half_width(found.log_limits(effort.alpha))

    def after(datasets):
        return Totals(datasets, datasets * np.array([mean, mean / 50]))

    assert errors(after(cap // 30 + 1)) > 1 and (errors(after(cap)) < 0.05) == reached
    assert stopping_rule(errors, effort, cap)(after(cap // 30 + 1)) != reached


def test_a_rough_value_ends_a_run_only_under_the_level_that_the_caller_names(monkeypatch):
    monkeypatch.setattr("jaxbounds.methods.question.DEFAULT_WORK_NS", 1e9)
    question, effort = Question.of(CLIFF_EDGE, N, "excess"), Effort.of(None, 0.01, 0.95, 0)

    def width(log_settled):  # P is 0.079
        rough = dataclasses.replace(effort, log_settled=log_settled)
        (found,) = measure_tails(question, np.array([0.5]), as_method("mc"), rough)
        return relative_half_width(found.log_limits(effort.alpha))

    assert width(np.log(0.07)) <= 0.01 < width(np.log(0.2)) / 2


def test_weights_too_small_to_square_do_not_count_as_many_datasets():
    assert Sampled("importance", 100, 1e-25, 0.0, 0.0, True, 0.0, 0.0).effective_sample_size == 1
