"""Failure rates against enumeration. Each interval misses with probability at most 1e-3."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from enumeration import threshold_table

import jaxbounds as jb
from jaxbounds.bounds.empirical import Sample, data_bound, empirical_bernstein

LOSSES, WEIGHTS = np.array([[0.0, 0.7], [0.31, 0.1], [2.0, 1.3]]), np.array([0.5, 0.3, 0.2])
N, DELTA = 5, 0.1


@data_bound(statistic=["sup_lower", "gap"])
def plug_in(facts, n, delta, sample):
    return jnp.sqrt(sample.variances * jnp.log(1 / delta) / n)


def failure_rate(losses, weights, at_erm):
    losses, weights, rate = np.array(losses, float), np.array(weights, float), 0.0
    for rows in map(list, itertools.product(range(len(weights)), repeat=N)):
        seen = losses[rows]
        fails = weights @ losses - seen.mean(0) > np.sqrt(seen.var(0, ddof=1) * np.log(1 / DELTA) / N)
        rate += weights[rows].prod() * (fails[seen.mean(0).round(9).argmin()] if at_erm else fails.any())
    return rate


def custom():
    return jb.Custom(
        sample=lambda key: jax.random.choice(key, 3, p=jnp.asarray(WEIGHTS, jnp.float32)),
        loss=lambda column, row: jnp.asarray(LOSSES, jnp.float32)[row, column],
        hypotheses=[0, 1],
        risks=WEIGHTS @ LOSSES,
        facts={"loss_range": (0, 2)},
    )


CASES = {
    "shifted, at erm": (lambda: jb.LossTable(1e6 + 1e3 * LOSSES, WEIGHTS), (LOSSES, WEIGHTS), "gap"),
    "0-1": (
        lambda: jb.NoisyThreshold(0.8, 0.0, [0.0, 0.5]),
        threshold_table(0.8, 0, [0, 0.5])[:2],
        "sup_lower",
    ),
    "custom": (custom, (LOSSES, WEIGHTS), "sup_lower"),
}


@pytest.mark.parametrize("case", CASES)
def test_failure_rate_agrees_with_enumeration(case):
    problem, table, statistic = CASES[case]
    (row,) = jb.verify(problem(), N, delta=DELTA, statistic=statistic, bounds=plug_in, datasets=100_000)
    assert row["verdict"] == "violated"
    assert (
        row["lower"] <= failure_rate(*table, at_erm=statistic == "gap") <= row["upper"] < row["lower"] + 0.012
    )


def test_empirical_bernstein_formula_and_verdict():
    facts = jb.Facts(hypotheses=5, loss_range=(1.0, 3.0))
    radius = empirical_bernstein.function(facts, 101, 0.1, Sample(jnp.zeros(1), jnp.array([0.25])))
    assert float(radius[0]) == pytest.approx(np.sqrt(0.5 * np.log(100) / 101) + 14 * np.log(100) / 300)
    problem = jb.LossTable(LOSSES, WEIGHTS)
    report = jb.verify(problem, [1, 200], delta=0.05, statistic="sup_abs", bounds="empirical_bernstein")
    assert [row["verdict"] for row in report] == ["not applicable", "holds"]
    assert "true P(fails)" in str(report)


def test_a_broken_function_is_named():
    @data_bound
    def wrong_shape(facts, n, delta, sample):
        return jnp.ones(7)

    with pytest.raises(jb.InputError, match="wrong_shape"):
        jb.verify(jb.LossTable(LOSSES, WEIGHTS), N, delta=DELTA, statistic="sup_lower", bounds=wrong_shape)
