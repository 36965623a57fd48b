"""The statistic's value on each of many datasets, as a JAX array."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..core.arguments import inside_jit, is_traced, whole
from ..core.errors import InputError
from ..core.loop import values_of
from ..core.samplers import Kernel
from ..core.streams import Stream
from ..core.types import Key
from ..problems.base import Problem
from ..statistics.base import Statistic
from .question import TOLERANCE, Question

MAX_STORED = 10**9


@functools.partial(jax.jit, static_argnames="datasets")
def _traced_values(kernel: Kernel, stream: Stream, datasets: int) -> Array:
    """What `values_of` gives, as one loop that a caller's transformation can hold."""

    def add_block(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        block, filled, values = state
        draws = kernel.draw(stream.block(jnp.uint32(0), block))
        ends = filled + lax.cumsum(draws.accepted.astype(jnp.int32))
        places = jnp.where(draws.accepted, ends - 1, datasets)
        return block + np.uint32(1), ends[-1], values.at[places].set(draws.value, mode="drop")

    # Inside a caller's shard_map, the state must vary over the same axes as the inputs.
    zero = sum(jnp.zeros_like(leaf, jnp.int32, ()) for leaf in jax.tree.leaves((kernel, stream)))
    start = (jnp.uint32(0), jnp.int32(zero), jnp.full(datasets, jnp.float32(zero)))
    return lax.while_loop(lambda state: state[1] < datasets, add_block, start)[2]


def simulate(
    key: Key, problem: Problem, n: int, datasets: int, statistic: str | Statistic = "excess"
) -> Array:
    """The statistic on each of `datasets` independent samples of size n, in float32.

    It works under `jit`, `vmap` and `shard_map`; `n`, `datasets` and `statistic` are static. A problem with
    traced parameters takes the literal path, which draws every point. A NaN loss is an error;
    under a transformation, where nothing can be raised, that dataset's value is NaN.

    >>> import jaxbounds as jb
    >>> jb.simulate(0, jb.NoisyThreshold(p=0.8, thresholds=101), n=1000, datasets=5).shape
    (5,)
    """
    if is_traced((n, datasets)):
        raise InputError("n and datasets must be static: mark them so in jit, or close over them")
    question, datasets = Question.of(problem, n, statistic), whole("datasets", datasets, 1, MAX_STORED)
    if is_traced(problem):
        sampler = problem.literal_sampler(question.n, question.statistic)
    else:
        sampler = problem.sampler(question.n, question.statistic, TOLERANCE)
    stream = Stream.of(key)
    if is_traced((sampler.kernel, stream)) or inside_jit():
        return _traced_values(sampler.kernel, stream, datasets)
    return jnp.asarray(values_of(sampler, stream, datasets))
