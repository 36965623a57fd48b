"""A problem's tails against an enumerated law, where a boundary is most easily got wrong."""

import numpy as np
from enumeration import tail_of

import jaxbounds as jb


def assert_matches(problem, n, law, statistic, method, scale=1.0):
    """At 0, at attainable values, and past both ends. Each interval misses with probability 1e-6."""
    values = sorted(law)
    values = [values[0] - 1, values[0], 0, values[len(values) // 2], values[-1], values[-1] + 1]
    options = {"statistic": statistic, "method": method, "datasets": 20_000, "confidence": 1 - 1e-6}
    for strict in (True, False):
        found = jb.tail(problem, n, [float(value) * scale for value in values], strict=strict, **options)
        truth = np.array([tail_of(law, value, strict) for value in values])
        assert (found.lower <= truth * (1 + 1e-12)).all() and (truth <= found.upper * (1 + 1e-12)).all()
        assert (found.upper - found.lower < (1e-9 if method == "exact" else 0.2)).all()
        assert (found.upper[truth == 0] == 0).all()
