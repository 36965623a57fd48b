"""Continuous draws in float32 from 32-bit words, right to a relative 1e-6 at any shape."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import gammaln

from ...core.arrays import lookup, stored

_SHAPES = np.arange(1.0, 1025.0)
# Of Marsaglia and Tsang's method, by shape. Past the table it falls like 1 / shape.
_LOG_ACCEPTANCE = (
    gammaln(_SHAPES) + _SHAPES - 1 / 3 - (_SHAPES - 0.5) * np.log(_SHAPES - 1 / 3) - np.log(2 * np.pi) / 2
)
BETA_ACCEPTANCE = float(np.exp(2 * _LOG_ACCEPTANCE[0]))
# The probability that the finest step of a word leaves unresolved in a Beta draw's far tails.
BETA_BIAS = 2.0**-31
_HALF_EXPONENT = 126  # of the float32 numbers in [½, 1), above their 23 bits of mantissa
# −log₂(1 − z) / z on [0, ½], to a relative 4e-8.
_LOG_SERIES = (
    Chebyshev.interpolate(lambda z: -np.log2(1 - z) / z, 8, [0, 0.5]).convert(kind=Polynomial).coef.tolist()
)


def uniform(word: Array) -> Array:
    """In (0, 1], with 32 bits near 0."""
    return (word.astype(jnp.float32) + 0.5) * 2.0**-32


def spacing(word: Array) -> Array:
    """−log₂ of `uniform`: an exponential with mean 1 / ln 2, in half the time of XLA's logarithm."""
    bits = lax.bitcast_convert_type(word.astype(jnp.float32) + 0.5, jnp.int32)
    bits = jnp.minimum(bits, ((_HALF_EXPONENT + 33) << 23) - 1)  # under 2³², so that the result is positive
    z = 1 - lax.bitcast_convert_type((bits & (2**23 - 1)) | (_HALF_EXPONENT << 23), jnp.float32)
    series = _LOG_SERIES[-1]
    for coefficient in _LOG_SERIES[-2::-1]:
        series = series * z + coefficient
    return (_HALF_EXPONENT + 32 - (bits >> 23)).astype(jnp.float32) + z * series


def _gamma_proposal(normal: Array, shape: Array) -> tuple[Array, Array]:
    """A proposal d·(1 + y)³, and the log of the chance to accept it, made equal on average for all shapes."""
    size = shape.astype(jnp.float32)
    d = size - 1 / 3
    y = normal / jnp.sqrt(9 * d)
    # ln(1 + y) less its first three terms, which would cancel at a large shape.
    series = (y * y) ** 2 * (-1 / 4 + y * (1 / 5 + y * (-1 / 6 + y / 7)))
    direct = jnp.log(jnp.maximum(1 + y, 1e-30)) - y * (1 - y * (1 / 2 - y / 3))
    table = (_LOG_ACCEPTANCE * _SHAPES).astype(np.float32)
    usual = stored(lambda: lookup(table, jnp.minimum(shape, len(table)) - 1)) / size
    log_chance = 3 * d * jnp.where(abs(y) < 1 / 16, series, direct) - usual + np.float32(_LOG_ACCEPTANCE[0])
    return d * (1 + y) ** 3, jnp.where(y > -1, log_chance, -jnp.inf)


def order_statistic(words: tuple[Array, Array], rank: Array, count: Array) -> tuple[Array, Array]:
    """A proposal for the rank-th least of `count` uniforms, and the log of the chance to accept it.

    Rank 0 is 0 and rank count + 1 is 1. BETA_ACCEPTANCE of proposals are accepted whatever the rank, so
    rejecting a whole dataset leaves its law unchanged.
    """
    radius = jnp.sqrt(-2 * jnp.log(uniform(words[0])))
    cosine, sine = _on_circle(words[1])
    below, first = _gamma_proposal(radius * cosine, jnp.maximum(rank, 1))
    above, second = _gamma_proposal(radius * sine, jnp.maximum(count + 1 - rank, 1))
    return jnp.where(rank == 0, 0, jnp.where(rank > count, 1, below / (below + above))), first + second


def _on_circle(word: Array) -> tuple[Array, Array]:
    """A uniform direction. Taylor's series on a half circle vectorises; XLA's sine on the CPU does not."""
    angle = (uniform(word << np.uint32(1)) - 0.5) * np.float32(np.pi)
    cosine = sine = jnp.ones_like(angle)
    for power in range(12, 0, -2):
        cosine = 1 - angle * angle * (1 / (power * (power - 1))) * cosine
        sine = 1 - angle * angle * (1 / (power * (power + 1))) * sine
    return jnp.where(word >> np.uint32(31) == 0, cosine, -cosine), angle * sine
