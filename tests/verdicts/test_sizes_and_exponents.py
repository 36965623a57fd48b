"""Against SciPy's binomial law. Where a call simulates, it misses with probability at most 1e-3."""

import json
import math

import numpy as np
import pytest
from scipy import stats

import jaxbounds as jb
from jaxbounds.methods.base import Method
from jaxbounds.methods.evidence import Sampled
from jaxbounds.methods.question import Effort, Question
from jaxbounds.verdicts import true_sizes

COIN = jb.LossTable([[1.0], [0.0]], weights=[0.3, 0.7])
ASKED = {"t": 0.1, "delta": 0.05, "statistic": "sup_upper"}


def chance(n):
    return stats.binom.sf(4 * n // 10, n, 0.3)


def least_sufficient_n():
    n = np.arange(1, 1000)
    fails = chance(n) > 0.05
    assert not fails[: n[fails].max()].all(), "the truth should not be monotone here"
    return n[fails].max() + 1


def test_exact_search_finds_the_last_failure():
    @jb.bound(statistic="sup_upper")
    def too_good(facts, n, t):
        return math.exp(-20 * n * t**2)

    sizes = jb.sample_size(COIN, bounds=["hoeffding", too_good, "martingale"], **ASKED)
    row = sizes.rows[0]
    assert row["n"] == math.ceil(math.log(20) / 0.02)
    assert row["true_n_lower"] == row["true_n"] == row["true_n_upper"] == least_sufficient_n()
    assert row["ratio"] == row["n"] / row["true_n"]
    assert [each["verdict"] for each in sizes] == [None, "violated", "not applicable"]
    assert f"true sample size is {row['true_n']}." in str(sizes)
    assert json.loads(sizes.to_json())[0]["n"] == sizes.to_pandas()["n"][0]


def test_a_short_search_still_brackets_and_the_exact_method_closes_it(monkeypatch):
    monkeypatch.setattr(true_sizes, "_SCAN_SECONDS", 0.01)
    sizes = jb.sample_size(COIN, bounds="hoeffding", **ASKED)
    (row,) = sizes
    assert row["true_n_lower"] <= least_sufficient_n() < row["true_n_upper"]
    assert chance(row["enough_n"]) <= 0.05 < chance(row["true_n_lower"] - 1)
    assert f"every n from {row['true_n_upper']} on is proven" in str(sizes)
    (row,) = jb.sample_size(COIN, bounds="hoeffding", method="exact", **ASKED)
    assert row["true_n_lower"] == row["true_n_upper"] == least_sufficient_n()


def test_simulation_brackets():
    (row,) = jb.sample_size(COIN, bounds="hoeffding", method="mc", rel_error=0.2, **ASKED)
    assert least_sufficient_n() / 2 < row["true_n_lower"] <= least_sufficient_n() <= row["true_n_upper"]
    assert chance(row["enough_n"]) <= 0.05 and row["enough_n"] < row["true_n_upper"]


class Counted(Method):
    """Plain simulation of an event whose probability is `bias` × exp(−n/400), with nothing to compile."""

    name = "mc"

    def __init__(self, seed, bias=1.0):
        self.random, self.bias, self.datasets = np.random.default_rng(seed), bias, 0

    def tails(self, question, cuts, effort):
        datasets = effort.datasets or int(2 * math.log(2 / effort.alpha) / (0.05 * effort.rel_error**2))
        hits = self.random.binomial(datasets, min(self.bias * math.exp(-question.n / 400), 1))
        self.datasets += datasets
        return [Sampled("mc", datasets, hits, None, 0.0, False, 0.0, 0.0)]


@pytest.mark.parametrize(("datasets", "ceiling"), [(None, 5000), (None, None), (200_000, 5000)])
def test_simulation_closes_in_on_the_crossing(datasets, ceiling):
    """Each of the 30 searches is wrong with probability at most 1e-5."""
    question, effort = Question.of(COIN, 1, "sup_upper"), Effort.of(datasets, None, 1 - 1e-5, 0)
    truth = math.ceil(400 * math.log(20))
    for method in map(Counted, range(10)):
        found = true_sizes.true_size(question, 0.1, 0.05, ceiling, method, effort)
        assert 0.85 * truth < found.lower <= truth <= found.enough < 1.15 * truth
        assert found.value == pytest.approx(truth, rel=0.02) and found.upper == ceiling
        assert method.datasets < 4e6
    assert true_sizes.true_size(question, 0.1, 0.05, ceiling, Counted(0, bias=1.5), effort).lower > truth


def test_a_t_below_the_approximation_error_is_never_reached():
    row = jb.sample_size(jb.NoisyThreshold(0.8, 0.0, [0.5, 0.9]), t=0.01, delta=0.05).rows[0]
    assert (row["n"], row["true_n"], row["true_n_upper"]) == (None, None, None)
    assert row["true_n_lower"] > 10**6


@pytest.mark.parametrize("method", ["exact", "mc"])
def test_exponent_covers_the_slope_of_the_true_quantiles(method):
    ns = np.array([50, 500, 5000])
    truth = np.polyfit(np.log(ns), np.log(stats.binom.isf(0.05, ns, 0.3) / ns - 0.3), 1)[0]
    fit = jb.radius_exponent(COIN, ns, 0.05, statistic="sup_upper", bounds="hoeffding", method=method)
    assert fit.lower - 1e-9 <= truth <= fit.upper + 1e-9 < fit.lower + 0.1
    assert fit.rows[1]["exponent"] == pytest.approx(-0.5)
    assert "-0.500" in str(fit)


def test_a_radius_of_zero_has_no_exponent():
    fit = jb.radius_exponent(jb.NoisyThreshold(0.8, 0.0, 5), [10, 1000], 0.05, bounds="hoeffding_erm")
    assert fit.value is None
    assert "0 at n = 1,000" in fit.rows[0]["reason"]
    with pytest.raises(jb.InputError, match="two different"):
        jb.radius_exponent(COIN, [10, 10], 0.05)
