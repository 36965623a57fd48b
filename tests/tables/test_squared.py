from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from enumeration import enumerated_laws, mean_of, tail_of

import jaxbounds as jb

COIN = jb.SquaredLoss([0, 1], [0.7, 0.3], np.linspace(0, 1, 11))
OUTCOMES, WEIGHTS, GRID = [[0, 0], [1, 0], [0, 2]], [2, 1, 1], [[0, 0], [0.5, 0.5], [0, 1], [1, 1]]


@pytest.mark.parametrize(("t", "truth"), [(0.005, 1.468940242e-2), (0.05, 1.812050546e-31)])
def test_reference_values(t, truth):
    assert jb.tail(COIN, 501, t, method="exact").probability == pytest.approx(truth, rel=1e-9, abs=0)


@pytest.mark.parametrize("shift", [0, 1e6])
def test_facts(shift):
    facts = jb.SquaredLoss(np.array([0, 1]) + shift, [0.7, 0.3], np.linspace(0, 1, 11) + shift).facts()
    assert facts.approximation == 0 and facts.best_risk == pytest.approx(0.21)
    assert vars(facts.convexity) == {"alpha": 2, "lipschitz": 2, "largest_loss": 1, "well_specified": True}


def test_a_misspecified_class_in_the_plane():
    problem = jb.SquaredLoss(OUTCOMES, WEIGHTS, GRID)
    assert not problem.facts().convexity.well_specified
    assert "approximation error is 0.0625" in problem.describe()
    table = [[(x - a) ** 2 + (y - b) ** 2 for a, b in GRID] for x, y in OUTCOMES]
    law = enumerated_laws(table, WEIGHTS, Fraction(15, 16), n=3)["excess"]
    found = jb.tail(problem, 3, 0.0625, method="exact")
    assert found.probability == pytest.approx(tail_of(law, Fraction(1, 16)), rel=1e-12)

    traced = jax.jit(lambda grid: jb.simulate(0, jb.SquaredLoss(OUTCOMES, WEIGHTS, grid), 3, 50_000))
    values = traced(jnp.array(GRID))
    assert abs(values.mean() - mean_of(law)) < 5 * values.std() / 50_000**0.5  # false alarms: 6e-7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], None, None), "hypotheses must be numeric"),
        (([], None, [0]), "outcomes must be a list"),
        (([0, np.nan], None, [0]), r"outcomes\[1\]"),
        ((OUTCOMES, None, [0, 1]), "2 coordinates, but hypotheses have 1"),
        (([0, 1], [1], [0]), "weights"),
        ((np.zeros(10**5), None, np.zeros(10**4)), "limits are"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(jb.InputError, match=message):
        jb.SquaredLoss(*arguments)
