"""The tests' independent truth: every dataset of a small problem, in exact fractions."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction

STATISTICS = [
    "excess",
    "estimation",
    "gap",
    "reverse_gap",
    "sup_lower",
    "sup_upper",
    "sup_abs",
    "shifted_sup(0.25)",
]
TIE_RULES = ["lowest", "highest", "random", "worst", "best"]


def exact(number):
    """The decimal that was typed."""
    return number if isinstance(number, Fraction) else Fraction(str(number))


def threshold_table(p, theta_star, thresholds):
    """The losses, weights and least possible risk of a noisy threshold problem with uniform X."""
    p, theta_star, thresholds = exact(p), exact(theta_star), [exact(theta) for theta in thresholds]
    losses, weights = [], []
    for left, right in itertools.pairwise(sorted({-1, 1, theta_star, *thresholds})):
        for label in (True, False):
            losses.append([int((left >= theta) != label) for theta in thresholds])
            weights.append((p if label == (left >= theta_star) else 1 - p) * (right - left) / 2)
    return losses, weights, 1 - p


def _winners(empirical, risks, ties):
    tied = [j for j, risk in enumerate(empirical) if risk == min(empirical)]
    return {
        "lowest": tied[:1],
        "highest": tied[-1:],
        "random": tied,
        "worst": [max(tied, key=risks.__getitem__)],
        "best": [min(tied, key=risks.__getitem__)],
    }[ties]


def _values(empirical, risks, chosen, least_risk):
    deviations = [seen - true for seen, true in zip(empirical, risks, strict=True)]
    shifted = [(3 * true + min(risks)) / 4 - seen for seen, true in zip(empirical, risks, strict=True)]
    return [
        risks[chosen] - least_risk,
        risks[chosen] - min(risks),
        -deviations[chosen],
        deviations[chosen],
        -min(deviations),
        max(deviations),
        max(map(abs, deviations)),
        max(shifted),
    ]


def _outcomes(losses, weights, n, ties):
    """Every Rn, R and θ̂ that a dataset can give, with its probability."""
    mass = sum(map(exact, weights))
    rows = [
        ([exact(loss) for loss in row], exact(weight) / mass)
        for row, weight in zip(losses, weights, strict=True)
    ]
    hypotheses = range(len(rows[0][0]))
    risks = [sum(row[j] * weight for row, weight in rows) for j in hypotheses]
    totals = {tuple(Fraction(0) for _ in hypotheses): Fraction(1)}
    for _ in range(n):
        longer = defaultdict(Fraction)
        for (sums, chance), (row, weight) in itertools.product(totals.items(), rows):
            if weight:
                longer[tuple(map(sum, zip(sums, row, strict=True)))] += chance * weight
        totals = longer
    for sums, chance in totals.items():
        empirical = [total / n for total in sums]
        winners = _winners(empirical, risks, ties)
        for chosen in winners:
            yield empirical, risks, chosen, chance / len(winners)


def enumerated_laws(losses, weights, least_risk=None, *, n, ties="lowest"):
    """For each name in STATISTICS, a dict from its values to their probabilities."""
    laws = {name: defaultdict(Fraction) for name in STATISTICS}
    for empirical, risks, chosen, chance in _outcomes(losses, weights, n, ties):
        values = _values(empirical, risks, chosen, min(risks) if least_risk is None else exact(least_risk))
        for name, value in zip(STATISTICS, values, strict=True):
            laws[name][value] += chance
    return laws


def enumerated_law(formula, losses, weights, *, n, ties="lowest"):
    """The same, for one `formula(empirical, risks, chosen)`."""
    law = defaultdict(Fraction)
    for *dataset, chance in _outcomes(losses, weights, n, ties):
        law[formula(*dataset)] += chance
    return law


def tail_of(law, t, strict=True):
    return float(sum(chance for value, chance in law.items() if value > t or (value == t and not strict)))


def mean_of(law):
    return math.fsum(value * chance for value, chance in law.items())
