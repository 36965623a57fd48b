"""The short form of benchmarks/interval_coverage.py."""

import numpy as np
import pytest
from coverage_cases import covering, repeated

from jaxbounds.core.shapes import using_few_shapes

# The other cases differ from these in a readout, which test_against_enumeration.py checks.
SHORT = [
    "thresholds, ≥, worst ties, plain",
    "thresholds, 1e-8",
    "thresholds, p = 1, a lost tie",
    "squared loss, 1e-31",
    "real table, gap",
    "a rare coin, 1e-19",
]


@pytest.mark.parametrize("case", SHORT)
def test_intervals_that_stop_at_a_width_cover_the_truth(case):
    with using_few_shapes():
        truth, estimates = repeated(case, keys=40)
    # At 95% coverage, fewer than 30 of 40 has probability 3e-6.
    assert covering(estimates, truth) >= 30
    assert covering(estimates, truth * 1.15) < 30
    # Each estimate has a standard deviation under 4%, so this is 5 of their mean's.
    assert np.mean([found.probability for found in estimates]) == pytest.approx(truth, rel=0.032, abs=0)
