"""On random small problems, every bound that applies agrees with the truth in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from enumeration import STATISTICS, TIE_RULES, enumerated_laws, mean_of, tail_of, threshold_table
from scipy import stats

import jaxbounds as jb
from jaxbounds import bounds

TOLERANCE = 1e-9
CASES = 30  # each kind of problem under each tie rule, twice


def _table(rng, ties):
    outcomes, hypotheses = rng.integers(1, 4, endpoint=True, size=2)
    levels = [[0, 1], [0, 0.1, 0.7], [-1, 0.25, 0.3, 2]][rng.integers(3)]
    losses = rng.choice(levels, (outcomes, hypotheses)).tolist()
    weights = rng.choice([1, 2, 3, 50], outcomes).tolist()
    return jb.LossTable(losses, weights, ties=ties), (losses, weights)


def _thresholds(rng, ties):
    p, points = float(rng.choice([0.55, 0.8, 0.95, 1])), rng.choice([-1, -0.6, 0, 0.2, 1], 3).tolist()
    star = float(rng.choice([*points, -1, 0.1]))
    return jb.NoisyThreshold(p, star, points, ties), threshold_table(p, star, points)


def _squared(rng, ties):
    heads = Fraction(int(rng.integers(1, 8)), 8)
    grid = [Fraction(int(k), 8) for k in rng.choice(9, 3)] + [heads] * int(rng.random() < 0.8)
    losses = [[(theta - z) ** 2 for theta in grid] for z in (0, 1)]
    problem = jb.SquaredLoss([0, 1], [float(1 - heads), float(heads)], list(map(float, grid)), ties)
    return problem, (losses, [1 - heads, heads], heads * (1 - heads))


def _problem(seed):
    rng = np.random.default_rng(seed)
    return rng, *(_table, _thresholds, _squared)[seed % 3](rng, TIE_RULES[seed % 5])


def _case(seed):
    rng, problem, table = _problem(seed)
    n = int(rng.integers(1, 40 if len(table[0]) <= 2 else 7))
    return rng, problem.facts(), n, enumerated_laws(*table, n=n, ties=problem.ties)


def _violations(bound, facts, n, statistic, law, rng):
    attainable = sorted(law)
    some = [attainable[index] for index in {0, len(law) - 1, *rng.choice(len(law), 4).tolist()}]
    points = [*some, Fraction(0), Fraction(-1, 7), *(value + Fraction(1, 10**6) for value in some)]
    sign, found = 1 if bound.side == "upper" else -1, []
    for strict in (True, False):
        logs = bound.log_tail(facts, n, list(map(float, points)), statistic, strict=strict)
        assert not np.isnan(logs).any()
        for t, claim in zip(points, np.exp(logs), strict=True):
            truth = tail_of(law, t, strict)
            if sign * (truth - claim) > TOLERANCE * truth:
                found.append((bound.name, statistic, float(t), strict, truth, claim))
    return found


@pytest.mark.parametrize("seed", range(CASES))
def test_no_bound_is_violated(seed):
    rng, facts, n, laws = _case(seed)
    for statistic in STATISTICS:
        for bound in bounds.applicable(facts, statistic):
            assert not _violations(bound, facts, n, statistic, laws[statistic], rng)
        for bound in bounds.applicable(facts, statistic, mean=True):
            assert mean_of(laws[statistic]) <= bound.mean(facts, n, statistic) + 1e-12


@pytest.mark.parametrize("seed", range(60, 72))
def test_no_bound_is_violated_on_facts_declared_by_hand(seed):
    rng, full, n, laws = _case(seed)
    known = {"risks": full.risks, "variance": full.variances if seed % 2 else full.variance}
    kept = {name: value for name, value in known.items() if rng.random() < 0.7}
    facts = jb.Facts(
        full.M, full.loss_range, approximation=full.approximation, rounding=full.rounding, **kept
    )
    for statistic in STATISTICS:
        for bound in bounds.applicable(facts, statistic):
            assert not _violations(bound, facts, n, statistic, laws[statistic], rng)


def test_those_cases_reach_every_true_bound():
    facts = [_problem(seed)[1].facts() for seed in range(CASES)]
    reached = {bound.name for each in facts for name in STATISTICS for bound in bounds.applicable(each, name)}
    assert reached == {
        name for name, each in bounds.CATALOGUE.items() if not each.specimen and each.form != "mean"
    }


def test_the_same_check_catches_a_false_bound():
    rng, facts = np.random.default_rng(0), jb.LossTable([[0], [1]]).facts()
    law = enumerated_laws([[0], [1]], [1, 1], n=30)["sup_upper"]
    assert _violations(bounds.bernstein_half_variance, facts, 30, "sup_upper", law, rng)


@pytest.mark.parametrize("seed", range(100, 112))
def test_each_radius_is_the_least_t(seed):
    rng, facts, n, laws = _case(seed)
    delta = float(rng.choice([0.6, 0.05, 1e-4, 1e-300]))
    for statistic in ("excess", STATISTICS[2 + seed % 6]):
        for bound in bounds.applicable(facts, statistic):
            for size in (n, 1000 * n):
                radius = bound.radius(facts, size, delta, statistic)
                if bound.side == "lower":
                    assert radius == -math.inf or bound.log_tail(facts, size, radius, statistic) > math.log(
                        delta
                    )
                elif radius == math.inf:
                    assert bound.log_tail(facts, size, 1e6, statistic) > math.log(delta)
                else:
                    below = radius * (1 - 1e-5) - 4 * facts.rounding - 1e-15
                    before, at = bound.log_tail(facts, size, [below, radius], statistic)
                    assert at <= math.log(delta) < before, (bound.name, statistic, size, radius)
            radius = bound.radius(facts, n, delta, statistic)
            if bound.side == "upper" and radius < math.inf:
                assert tail_of(laws[statistic], Fraction(radius) + Fraction(1, 10**12)) <= delta * (
                    1 + TOLERANCE
                )


@pytest.mark.parametrize("ties", ["lowest", "worst"])
@pytest.mark.parametrize(
    ("p", "star", "n"), [(0.8, 0.0, 200), (0.6, 0.7, 3000), (1.0, -1.0, 50), (0.99, 0.2, 400)]
)
def test_no_bound_is_violated_on_the_continuum(p, star, n, ties):
    problem, t = jb.NoisyThreshold(p, star, None, ties), (2 * p - 1) * np.array([0.002, 0.02, 0.1, 0.3, 0.6])
    truth = jb.tail(problem, n, t, method="exact").log10_lower * math.log(10)
    found = bounds.applicable(problem)
    assert {"peeling", "bennett_brackets", "martingale", "bracketing_erm"} <= {each.name for each in found}
    for bound in found:
        assert (truth <= bound.log_tail(problem, n, t)).all(), bound.name


@pytest.mark.parametrize("seed", range(12))
def test_no_bound_is_violated_deep_in_the_tails_of_larger_problems(seed):
    rng = np.random.default_rng(seed)
    ties, n = TIE_RULES[seed % 5], int(rng.integers(50, 600))
    if seed % 2:
        problem = jb.IndependentLosses(rng.choice([0.02, 0.1, 0.3, 0.31, 0.9], 6), ties)
    else:
        marginal = stats.beta(1.5, 2, -1, 2) if seed % 4 else None
        problem = jb.NoisyThreshold(rng.choice([0.6, 0.9]), rng.choice([-1, 0, 0.4]), 11, ties, marginal)
    gaps = np.unique(problem.facts().gaps)
    for statistic, t in (("excess", gaps), *[("sup_abs", np.array([0.05, 0.2, 0.6]))] * (seed % 2)):
        for strict in (True, False):
            truth = jb.tail(problem, n, t, statistic=statistic, strict=strict, method="exact")
            for bound in bounds.applicable(problem, statistic):
                claim = bound.log_tail(problem, n, t, statistic, strict=strict) / math.log(10)
                holds = truth.log10_lower <= claim if bound.side == "upper" else claim <= truth.log10_upper
                assert holds.all(), (bound.name, statistic, strict)


def test_dkw_and_bracketing_are_above_the_kolmogorov_smirnov_law():
    problem, t = jb.NoisyThreshold(1, -1, None), np.linspace(0.02, 0.6, 12)
    for bound in (bounds.dkw, bounds.bracketing):
        assert (stats.kstwo.logsf(t, 100) <= bound.log_tail(problem, 100, t, "sup_abs")).all()
        assert (stats.ksone.logsf(t, 100) <= bound.log_tail(problem, 100, t, "sup_lower")).all()
    assert bounds.dkw.log_tail(problem, 100, 0.1) < stats.kstwo.logsf(0.1, 100) + 0.1


def test_the_oracle_inequality_holds_on_every_simulated_dataset():
    @jb.statistic
    def surplus(empirical, true, chosen, approximation):
        best = true.argmin()
        shifted = jb.ShiftedSup(0.7).evaluate(empirical, true, chosen, approximation)
        return shifted + empirical[best] - true[best] - 0.3 * (true[chosen] - true[best])

    problem = jb.NoisyThreshold(p=0.7, theta_star=0.13, thresholds=21, ties="worst")
    values = np.asarray(jb.simulate(0, problem, 30, 20_000, surplus))
    # It is attained whenever θ̂ ties with θ̄ and has the largest shifted deviation.
    assert abs(values.min()) < 1e-6 < values.max()
