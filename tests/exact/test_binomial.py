"""Binomial masses and tails against mpmath and known values."""

import mpmath
import numpy as np
import pytest

from jaxbounds.core.binomial import log_binomial_pmf, log_binomial_tail, log_rounding


def true_logs(k, n, p):
    """ln P(X = k) and ln P(X ≥ k). The tail's terms are ratios of neighbours, in extended precision."""
    with mpmath.workdps(50):
        p = mpmath.mpf(p)
        mass = mpmath.log(mpmath.binomial(n, k)) + k * mpmath.log(p) + (n - k) * mpmath.log(1 - p)
        odds = np.longdouble(mpmath.nstr(p / (1 - p), 25))
    counts = np.arange(k, min(n, k + 200 + int(16 * np.sqrt(n * float(p * (1 - p))))), dtype=np.longdouble)
    return float(mass), float(mass + float(np.log1p(np.cumprod(odds * (n - counts) / (counts + 1)).sum())))


@pytest.mark.parametrize("n", [1, 7, 40, 1000, 10**6, 10**9])
@pytest.mark.parametrize("p", [1e-300, 1e-12, 1e-7, 0.01, 0.3, 0.5, 0.97, 1 - 1e-7])
def test_masses_and_tails_are_within_their_stated_error(n, p):
    spread = np.sqrt(n * p * (1 - p)) + 0.3
    ks = np.unique(np.clip(np.round(n * p + spread * np.array([-3, 0, 1, 4, 5.2, 7, 40, 1e3, 1e12])), 1, n))
    masses, tails = np.array([true_logs(int(k), n, p) for k in ks]).T
    assert (abs(log_binomial_pmf(ks, n, p) - masses) <= log_rounding(n, masses)).all()
    assert (abs(log_binomial_tail(ks, n, p) - tails) <= log_rounding(n, tails)).all()


def test_known_tails():
    assert log_binomial_tail(200, 205, 0.01) == pytest.approx(-899.305620774584, abs=1e-11)
    assert log_binomial_tail(4200, 5000, 0.3) == pytest.approx(-3147.765, abs=5e-4)
    assert np.exp(log_binomial_tail(420, 1000, 0.3)) == pytest.approx(6.115470381647e-16, rel=1e-12, abs=0)


def test_certain_and_impossible_counts():
    assert log_binomial_tail([-1, 0, 6], 5, 0.3).tolist() == [0, 0, -np.inf]
    assert log_binomial_tail([1, 5], 5, [0.0, 1.0]).tolist() == [-np.inf, 0]
    assert log_binomial_pmf([-1, 6, 1, 4], 5, [0.3, 0.3, 0, 1]).tolist() == [-np.inf] * 4
    assert log_binomial_pmf([0, 5, 0], [5, 5, 0], [0, 1, 0.3]) == pytest.approx(0, abs=1e-15)
