"""Users' own statistics. Each interval is at confidence 1 − 1e-6."""

import numpy as np
import pytest
from black_boxes import LOSSES, WEIGHTS, covers, table
from enumeration import enumerated_law, tail_of

import jaxbounds as jb

N = 6


@jb.statistic
def gap_in_best_risks(chosen, true, empirical):
    return (true[chosen] - empirical[chosen]) / true.min()


# Each statistic, its formula in fractions, and the power of the losses' unit that it is measured in.
FORMULAS = {
    gap_in_best_risks: (lambda seen, true, chosen: (true[chosen] - seen[chosen]) / min(true), 0),
}


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("make", [table, lambda losses: jb.LossTable(losses, WEIGHTS)])
@pytest.mark.parametrize("statistic", FORMULAS, ids=lambda statistic: statistic.name)
def test_the_law_at_attainable_values_whatever_the_scale_of_the_losses(statistic, make, scale):
    formula, power = FORMULAS[statistic]
    law = enumerated_law(formula, LOSSES, WEIGHTS, n=N)
    values = sorted(law, key=law.get)[-12:]
    t = np.array(values, float) * scale**power
    options = {"statistic": statistic, "datasets": 30_000, "confidence": 1 - 1e-6, "method": "mc"}
    for strict in (True, False):
        found = jb.tail(make(LOSSES * scale), N, t, strict=strict, **options)
        assert covers(found, np.array([tail_of(law, value, strict) for value in values]))


def test_estimated_risks_give_a_margin_in_the_statistics_own_units():
    exact, estimated = table(), table(risks=None, risk_draws=10**5)
    moved = abs(
        np.subtract(*(jb.simulate(0, each, N, 1000, gap_in_best_risks) for each in (exact, estimated)))
    )
    margin = estimated.uncertainty(N, gap_in_best_risks)
    assert 0 < moved.max() < margin
    scaled = table(LOSSES * 1e6, risks=None, risk_draws=10**5)
    assert scaled.uncertainty(N, gap_in_best_risks) == pytest.approx(margin, rel=1e-3)


def test_names_and_mistakes():
    assert gap_in_best_risks.name == "gap_in_best_risks"
    assert jb.statistic(name="least")(lambda empirical: empirical.min()).name == "least"
    with pytest.raises(jb.InputError, match="takes 'risks'; its arguments must be among empirical"):
        jb.statistic(lambda risks: 0.0)
    with pytest.raises(jb.InputError, match=r"must return one number, got shape \(3,\)"):
        jb.simulate(0, table(), N, 1, jb.statistic(lambda empirical: empirical))


@pytest.mark.parametrize("name", ["excess", "sup_abs", "shifted_sup(0.5)"])
def test_a_built_in_name_is_refused_since_its_bounds_would_be_applied(name):
    with pytest.raises(jb.InputError, match="built-in"):
        jb.statistic(lambda empirical: empirical.min(), name=name)
