"""Parameters that several problems share: checking lists and weights, and drawing by weight under a trace."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arguments import is_traced, reals
from ..core.errors import InputError
from ..core.types import Table

# Squares and reciprocals of the losses must stay inside float64.
LARGEST_LOSS = 1e100


def frozen(array: Table) -> Table:
    """Make an array that the problem owns read-only."""
    if isinstance(array, np.ndarray):
        array.setflags(write=False)
    return array


def numbers(name: str, values: Any) -> Table:
    """Finite float64 on the host, or else traced and unchecked."""
    return jnp.asarray(values) if is_traced(values) else reals(name, values)


def checked_weights(weights: Any, outcomes: int, place: Callable[[int], str] = "weights[{}]".format) -> Table:
    """Weights that add up to 1; None makes them equal."""
    traced = is_traced(weights)
    weights = np.ones(outcomes) if weights is None else numbers("weights", weights)
    if weights.shape != (outcomes,):
        raise InputError(
            f"weights must hold one number for each of {outcomes:,} outcomes, got shape {weights.shape}"
        )
    if traced:
        weights = weights.astype(jnp.float32)
        return weights / weights.sum()
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise InputError(f"{place(row)} is {weights[row]:g}, but weights must not be negative")
    if weights.max() == 0:
        raise InputError("weights are all zero")
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # so that their sum cannot overflow
    return frozen(weights / weights.sum())


def draw_outcome(key: Array, weights: Table) -> Array:
    # Light outcomes come first, where float32 resolves their cumulative weights finely.
    weights = jnp.asarray(weights, jnp.float32)
    order = jnp.argsort(weights)
    high, low = jax.random.bits(key, (2,), jnp.uint32).astype(jnp.float32)
    cumulative = jnp.cumsum(weights[order])
    place = jnp.searchsorted(
        cumulative[:-1], (high + low * 2.0**-32) * 2.0**-32 * cumulative[-1], side="right"
    )
    return order[place]


def number_list(name: str, values: Any, most: int) -> Table:
    """One number for each hypothesis."""
    array = numbers(name, values)
    if array.ndim > 1 or not 1 <= array.size <= most:
        raise InputError(f"{name} must be a list of 1 to {most:,} numbers, got shape {array.shape}")
    return frozen(array.reshape(-1))
