"""Radii and means that are derived from a continuous law's tails, against closed forms."""

import numpy as np
import pytest
from scipy.special import log_ndtr, ndtri

import jaxbounds as jb


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_a_normal_mean(scale):
    problem, spread = jb.GaussianLosses([0.0], [[scale**2]]), scale / 10
    deltas = np.array([0.99, 0.05, 1e-300])
    found = jb.radius(problem, 100, deltas, statistic="sup_upper", method="exact")
    assert found.value == pytest.approx(-ndtri(deltas) * spread, rel=1e-9, abs=0)
    assert (log_ndtr(-found.lower / spread) >= np.log(deltas)).all()
    assert (log_ndtr(-found.upper / spread) <= np.log(deltas)).all()
    for statistic, truth in (("sup_upper", 0.0), ("sup_abs", spread * np.sqrt(2 / np.pi))):
        mean = jb.expectation(problem, 100, statistic=statistic, method="exact")
        assert mean.lower <= truth <= mean.upper
        assert mean.upper - mean.lower < 1e-7 * spread


def test_the_continuum_without_noise():
    """P(excess > t) = (1 − t)ⁿ for t < ½."""
    problem, n = jb.NoisyThreshold(1, 0, None), 10**6
    found = jb.radius(problem, n, 1e-12, method="exact")
    assert found.lower <= -np.expm1(np.log(1e-12) / n) <= found.upper < found.lower * (1 + 1e-7)
    mean = jb.expectation(problem, n, method="exact")
    assert mean.lower <= 1 / (n + 1) <= mean.upper < mean.lower * (1 + 1e-6)
