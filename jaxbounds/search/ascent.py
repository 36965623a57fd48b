"""The first stage: Adam on the smooth objective, from many restarts at once."""

import functools
from typing import Any

import jax
import numpy as np

from ..core.shapes import padded
from ..core.types import Bools, Floats
from .charts import Chart
from .claims import Claim
from .saddle import approximate_log_tails, routes_of

_DRAWS_PER_RESTART = 24
# Each step takes differences along at most this many coordinates, drawn afresh.
_DIRECTIONS = 5
_FIRST_STRIDE, _LAST_STRIDE = 0.08, 0.015
_PADDED_SIZE = 32


def smooth_scores(claim: Claim, chart: Chart, xs: Floats, relative: Bools) -> Floats:
    """The objective at each row of `xs`; −inf where the bound claims nothing."""
    events = {}
    for index, x in enumerate(xs):
        recipe, n, depth = chart.point(x)
        if (built := claim.build(recipe)) and (t := claim.level(built.facts, depth / n)):
            events[index] = built.facts, n, t
    logs = approximate_log_tails([routes_of(facts, claim.statistic, n, t) for facts, n, t in events.values()])
    scores = np.full(len(xs), -np.inf)
    for (index, (facts, n, t)), log in zip(events.items(), logs[:, None], strict=True):
        margin = claim.margins(facts, n, np.array([t]), log) - 2 * claim.surplus(log)
        scores[index] = claim.scores(margin, log, bool(relative[index]))[0]
    return scores


@functools.cache
def _adam() -> tuple[Any, Any]:
    import optax

    optimiser = optax.chain(optax.clip_by_global_norm(2.0), optax.scale_by_adam(b1=0.6, b2=0.9))
    return jax.jit(jax.vmap(optimiser.init)), jax.jit(jax.vmap(optimiser.update))


def _starts(claim: Claim, chart: Chart, relative: Bools, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each restart, the best of a few draws, and its score."""
    # Extremal problems tend to lie on the faces of the box, so many draws do too.
    draws = np.clip(rng.uniform(-0.25, 1.25, (len(relative), _DRAWS_PER_RESTART, chart.size)), 0, 1)
    # Each restart has its own band of depths: the shallow ones would otherwise crowd out the rest.
    draws[..., 1] = (np.arange(len(draws))[:, None] + rng.random(draws.shape[:2])) / len(draws)
    flat = draws.reshape(-1, chart.size)
    scores = smooth_scores(claim, chart, flat, np.repeat(relative, _DRAWS_PER_RESTART))
    scores = scores.reshape(draws.shape[:2])
    return draws[np.arange(len(draws)), scores.argmax(1)], scores.max(1)


def ascend(
    claim: Claim, chart: Chart, relative: Bools, steps: int, rng: np.random.Generator
) -> list[tuple[Floats, bool]]:
    """The best point of each restart that found the bound to claim anything, and its `relative`."""
    xs, scores = _starts(claim, chart, relative, rng)
    live, count = np.flatnonzero(scores > -np.inf), min(chart.size, _DIRECTIONS)
    if not len(live):
        return []
    best, best_scores, (init, update) = xs.copy(), scores.copy(), _adam()
    slopes = padded(np.zeros(xs.shape, np.float32), max(chart.size, _PADDED_SIZE), 0, axis=1)
    with jax.default_device("cpu"):
        state = init(slopes)
    for stride in np.geomspace(_FIRST_STRIDE, _LAST_STRIDE, steps):
        axes = rng.random((len(live), chart.size)).argsort(1)[:, :count]
        moves = rng.choice([-stride / 4, stride / 4], axes.shape)
        moves = np.where(abs(xs[live[:, None], axes] + moves - 0.5) > 0.5, -moves, moves)
        probes = xs[live, None] + padded(np.eye(chart.size)[axes] * moves[..., None], count + 1, 0, axis=1)
        flat = probes.reshape(-1, chart.size)
        found = smooth_scores(claim, chart, flat, np.repeat(relative[live], count + 1)).reshape(len(live), -1)
        better = found.max(1) > best_scores[live]
        best[live[better]] = probes[better, found[better].argmax(1)]
        best_scores[live[better]] = found[better].max(1)
        with np.errstate(invalid="ignore"):
            differences = (found[:, :-1] - found[:, -1:]) / moves
        slopes = np.zeros_like(slopes)
        slopes[live[:, None], axes] = np.where(np.isfinite(differences), differences, 0)
        # Adam raises a float to an integer power, which strict promotion refuses.
        with jax.default_device("cpu"), jax.numpy_dtype_promotion("standard"):
            direction, state = update(slopes, state)
        xs = np.clip(xs + stride * np.asarray(direction)[:, : chart.size], 0, 1)
        # A restart that fell off the bound's assumptions, or off a cliff, goes back to its best point.
        fallen = live[found[:, -1] < best_scores[live] - 1]
        xs[fallen] = best[fallen]
    return [(best[index], bool(relative[index])) for index in live]
