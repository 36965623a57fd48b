"""Every exact law against enumeration in fractions: tails at and between all values, radii and means."""

import math
from fractions import Fraction

import numpy as np
import pytest
from enumeration import STATISTICS, TIE_RULES, enumerated_laws, mean_of, tail_of, threshold_table

import jaxbounds as jb

THRESHOLDS = {
    "off the grid": (0.8, 0.1, [-0.75, -0.25, 0, 0.5], 4),
    "no mass outside": (0.7, 0, [-1, -0.5, 0, 0.5, 1], 5),
    "unsorted and repeated": (0.6, -0.25, [0.5, -0.5, 0, 0.5, -1, 0], 3),
    "no noise": (1, 0, [-0.8, 0, 0.2], 6),
    "no noise, truth in a cell": (1, 0.1, [0.5, -1, -0.5, 1], 2),
    "truth at an end": (0.9, -1, [-1, 0, 1], 7),
    "one point": (0.8, 0, [-1, -0.2, 0.6, 1], 1),
    "two thresholds": (0.75, 0.2, [0.5, -0.5, 0.5], 5),
    "one threshold": (0.75, 0.2, [0.5], 9),
}
TABLES = {
    "0-1": ([[0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 1]], [4, 3, 2, 1], 5),
    "real ties": ([[0.1, 0.3, 0.1234567891], [0.2, 0, 0.3], [0.3, 0.3, 0.2765432109]], [1, 2, 4], 6),
    "two outcomes": ([[0, 0.0625, 0.25, 1, 0.25], [1, 0.5625, 0.25, 0, 0.25]], [7, 3], 8),
    "two real outcomes": ([[0, 0.3141592653, 0.9], [0.6283185306, 0.3141592653, 0.1]], [2, 3], 6),
    "identical, with a zero weight": ([[0, 0], [1, 1], [5, 5], [9, 9]], [3, 2, 1, 0], 7),
    "one outcome": ([[2, 1, 1]], [1], 3),
    "many outcomes": ([[k % 5, k % 3, k % 4] for k in range(12)], [1] * 12, 2),
}


def assert_tails(problem, n, statistic, law, most=14):
    values = sorted(law)
    points = [*values[:: len(values) // most + 1], values[-1], values[-1] + 1]
    for strict in (True, False):
        t = [float(point) for point in points]
        found = jb.tail(problem, n, t, statistic=statistic, strict=strict, method="exact")
        truth = np.array([tail_of(law, point, strict) for point in points])
        assert found.probability == pytest.approx(truth, rel=1e-10, abs=0)
        assert (found.lower <= truth).all() and (truth <= found.upper).all()
        assert (found.upper - found.lower <= 1e-9 * truth).all()


def assert_radius_and_mean(problem, n, statistic, law):
    deltas = [0.731, 0.0517, 1e-300]
    found = jb.radius(problem, n, deltas, statistic=statistic, method="exact")
    truth = [float(min(value for value in law if tail_of(law, value) <= delta)) for delta in deltas]
    for field in (found.value, found.lower, found.upper):
        assert field == pytest.approx(truth, abs=1e-13)
    mean = jb.expectation(problem, n, statistic=statistic, method="exact")
    assert mean.lower - 1e-14 <= mean_of(law) <= mean.upper + 1e-14
    assert mean.upper - mean.lower < 1e-9


def assert_laws(problem, n, laws, ties):
    # The sups ignore ties, and the other two statistics of θ̂ are these, shifted or negated.
    for statistic in STATISTICS if ties == "lowest" else ("excess", "gap"):
        assert_tails(problem, n, statistic, laws[statistic])
        if statistic not in ("sup_lower", "sup_upper"):  # theirs come from the tails, just as sup_abs's do
            assert_radius_and_mean(problem, n, statistic, laws[statistic])


@pytest.mark.parametrize("ties", TIE_RULES)
@pytest.mark.parametrize("case", THRESHOLDS)
def test_thresholds(case, ties):
    *parameters, n = THRESHOLDS[case]
    laws = enumerated_laws(*threshold_table(*parameters), n=n, ties=ties)
    assert_laws(jb.NoisyThreshold(*parameters, ties=ties), n, laws, ties)


@pytest.mark.parametrize("ties", TIE_RULES)
@pytest.mark.parametrize("case", TABLES)
def test_tables(case, ties):
    losses, weights, n = TABLES[case]
    assert_laws(
        jb.LossTable(losses, weights, ties=ties), n, enumerated_laws(losses, weights, n=n, ties=ties), ties
    )


@pytest.mark.parametrize("ties", ["lowest", "highest", "random"])
def test_a_choice_between_two_lattice_losses(ties):
    losses, weights, n = (
        [[0, 2, 2], [1, 0, 0], [3, 3, 3], [2, 0, 0], [0, 1, 1], [0, 3, 3]],
        [2, 3, 1, 2, 1, 1],
        21,
    )
    differences = [[first - second + 3, 3, 3] for first, second, _ in losses]
    law = enumerated_laws(differences, weights, n=n, ties=ties)["excess"]
    assert_tails(jb.LossTable(losses, weights, ties=ties), n, "excess", law)


@pytest.mark.parametrize("weights", [[5, 3, 1, 1, 2], [1, 1, 1, 1, Fraction(1, 10**40)]])
def test_a_lattice_mean(weights):
    losses, n = [[0.25], [0.5], [1], [1.25], [3]], 30
    problem, laws = jb.LossTable(losses, np.array(weights, float)), enumerated_laws(losses, weights, n=n)
    for statistic in ("sup_upper", "gap", "sup_abs"):
        law = {}
        for value, chance in laws[statistic].items():  # a weight of 1e-40 splits values by less than rounding
            value = Fraction(round(value * 10**30), 10**30)
            law[value] = law.get(value, 0) + chance
        points = sorted(law)[:: len(law) // 25]
        found = jb.tail(problem, n, [float(point) for point in points], statistic=statistic, method="exact")
        tails = [
            sum(chance for value, chance in law.items() if value > point + Fraction(1, 10**20))
            for point in points
        ]
        truth = [
            math.log10(tail.numerator) - math.log10(tail.denominator) if tail else -np.inf for tail in tails
        ]
        assert found.log10_probability == pytest.approx(truth, abs=1e-9)
        assert found.log10_lower == pytest.approx(truth, abs=1e-8)
        mean = jb.expectation(problem, n, statistic=statistic, method="exact")
        assert mean.value == pytest.approx(mean_of(law), abs=1e-12)


def test_a_tail_that_equals_delta_leaves_the_radius_open_above():
    found = jb.radius(jb.LossTable([[0], [1]]), 2, 0.25, statistic="sup_upper", method="exact")
    assert (found.value, found.lower, found.upper) == (0, 0, 0.5)
