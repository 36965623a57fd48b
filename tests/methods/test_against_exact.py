"""Each plan for a walk's counts, at the size where it is chosen, against the exact law.

Two intervals a test, at confidence 1 − 1e-6, raise a false alarm twice in a million.
"""

import numpy as np
import pytest

import jaxbounds as jb
from jaxbounds.statistics.linear import as_statistic

# n, p, the number of thresholds, and values of t.
CASES = {
    "half words": (151, 0.55, 151, [0.005, 0.02]),
    "points": (20, 0.55, 151, [0.005, 0.02]),
    "cells and a remainder": (800, 0.7, 201, [0.001, 0.003]),
    "cells and a top-up": (400, 0.55, 41, [0.002, 0.01]),
}


def plan_of(counts):
    if counts.cells is None:
        return "points" if counts.half_words is None else "half words"
    return "cells and a top-up" if counts.remainder is None else "cells and a remainder"


@pytest.mark.parametrize("plan", CASES)
def test_the_excess_risk_follows_its_exact_law(plan):
    n, p, count, t = CASES[plan]
    problem, flipped = (jb.NoisyThreshold(p, 0.503, count, ties=ties) for ties in ("lowest", "highest"))
    assert plan_of(problem.sampler(n, as_statistic("excess"), 1e-12).kernel.sums.counts) == plan
    found = jb.tail(problem, n, t, method="mc", datasets=2_000_000, confidence=1 - 1e-6)

    def covers(truth):
        return np.all((found.lower <= truth) & (truth <= found.upper))

    truth, other = (jb.tail(each, n, t, method="exact").probability for each in (problem, flipped))
    assert covers(truth) and not covers(1.01 * truth) and not covers(other)
