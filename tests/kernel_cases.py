"""Calls that between them run every kernel."""

import black_boxes
import numpy as np

import jaxbounds as jb

_random = np.random.default_rng(0)
_THRESHOLDS = jb.NoisyThreshold(0.8, 0.0, 101)
_CONTINUUM = jb.NoisyThreshold(0.8, 0.1, None)
_REAL = jb.LossTable(_random.random((40, 6)))

# The problem, n, t and the statistic. Everything that decides these counts is done in integers.
INTEGER = {
    "walk with a remainder": (_THRESHOLDS, 1000, 0.003, "excess"),
    "walk with a top-up": (_THRESHOLDS, 1000, 0.03, "sup_abs"),
    "walk with random ties": (jb.NoisyThreshold(0.7, 0.1, 400, ties="random"), 30, 0.1, "gap"),
    "walk of half-word points": (jb.NoisyThreshold(0.55, 0.1, 301), 300, 0.02, "gap"),
    "product": (jb.LossTable(_random.random((40, 6)) < 0.4), 50_000, 0.001, "sup_upper"),
    "row sums": (jb.LossTable(_random.random((900, 30)) < 0.4), 5, 0.02, "excess"),
    "walk of a few points": (jb.NoisyThreshold(0.7, 0.1, [0.5, -0.5, 0.0]), 12, 0.1, "sup_abs"),
    "packed product": (
        jb.LossTable(np.random.default_rng(1).random((5000, 70)) < 0.8),
        52_000,
        0.005,
        "sup_abs",
    ),
    "binomials": (jb.IndependentLosses([0.3, 0.35, 0.4]), 100, 0.01, "excess"),
}
FLOATING = {
    "real product": (_REAL, 100, 0.03, "gap"),
    "focused rows": (jb.LossTable(np.random.default_rng(2).random((3000, 150))), 70, 0.005, "excess"),
    "focused product": (jb.LossTable(np.random.default_rng(3).random((300, 450))), 2000, 0.01, "gap"),
    "normals": (jb.GaussianLosses([0, 0.1], [[1, 0.3], [0.3, 1]]), 50, 0.05, "excess"),
    "label walks": (_CONTINUUM, 200, 0.01, "excess"),
    "spacings": (_CONTINUUM, 30, 0.2, "sup_abs"),
    "refinement": (_CONTINUUM, 50_000, 0.004, "sup_abs"),
    "literal": (black_boxes.thresholds(11), 30, 0.05, "excess"),
    "learner": (black_boxes.normal_mean(), 10, 0.1, "excess"),
}
# The same, and the method.
RARE = {
    "tilted walk": (_THRESHOLDS, 1000, 0.051, "excess", "importance"),
    "tilted product": (_REAL, 300, 0.1, "gap", "importance"),
    "tilted label walks": (_CONTINUUM, 200, 0.1, "excess", "importance"),
    "tilted refinement": (_CONTINUUM, 200, 0.1, "gap", "importance"),
    "ladder": (black_boxes.thresholds(11), 60, 0.2, "excess", "splitting"),
}
CASES = INTEGER | FLOATING | RARE


def measured(case, datasets):
    problem, n, t, statistic, *method = CASES[case]
    return jb.tail(problem, n, t, statistic=statistic, method=(*method, "mc")[0], datasets=datasets)
