"""Reaching a total of n by rejection: one big outcome is left undrawn, and takes what remains."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from .alias import split_words
from .arrays import columns_of, lookup
from .binomial import log_poisson_pmf
from .poisson import poisson_law, stray
from .shapes import coarse_bucket, padded
from .streams import Purpose, Stream
from .types import Floats, Table


def remainder_acceptance(n: int, weights: Floats) -> Floats:
    """The share of attempts that is accepted, for each weight that the undrawn outcome may have."""
    means = n * weights
    return np.exp(log_poisson_pmf(n, n) - log_poisson_pmf(np.floor(means), means))


class Remainder(eqx.Module):
    """The chance to accept each remainder, as a 64-bit fraction."""

    outcome: Table
    window: Table  # for each component: its least remainder, and where its chances start and end
    chance_high: Table
    chance_low: Table

    @staticmethod
    def of(n: int, outcome: int, weights: Floats, width: int) -> "Remainder":
        """`weights` are the outcome's under each component, which are padded to `width`."""
        chances, windows, start = [], [], 0
        for weight in weights:
            mean = n * weight
            counts, probabilities = poisson_law(mean)
            possible = (counts <= n) & (abs(counts - mean) <= stray(mean * max(1 - weight, 0)))
            chances.append(np.pad(probabilities[possible] / probabilities.max(), 1))
            windows.append((counts[possible][0] - 1, start, start + len(chances[-1]) - 1))
            start += len(chances[-1])
        scaled = padded(np.concatenate(chances), coarse_bucket(start, 2**14), 0) * np.nextafter(2.0**64, 0)
        window = padded(np.array(windows, np.int32).T, width, axis=1)
        return Remainder(np.int32(outcome), window, *split_words(scaled.astype(np.uint64)))

    def accepts(self, stream: Stream, remainder: Array, component: Array | None) -> Array:
        least, start, end = columns_of(self.window, component)
        # Both ends of a window hold a chance of zero.
        place = jnp.clip(remainder - least + start, start, end)
        high, low = stream.words(Purpose.ACCEPT, 2, len(remainder))
        chance = lookup(self.chance_high, place)
        return (high < chance) | ((high == chance) & (low < lookup(self.chance_low, place)))
