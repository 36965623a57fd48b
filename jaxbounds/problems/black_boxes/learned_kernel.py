"""Datasets handed whole to a learner."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.codes import Code
from ...core.samplers import Draws, Kernel
from ...core.streams import Stream
from ...core.types import Table
from ...statistics.linear import LinearStatistic
from ..climbing import Climber, part_sizes, with_part
from ..literal.survey import numbered_keys
from .pointwise import as_float
from .staging import Staged

_LEARNER = 5  # apart from the numbers of splitting's streams


class LearnedKernel(Kernel):
    sample: Staged
    learner: Staged
    risk: Staged
    loss: Staged | None
    best_risk: Table
    offset: Table  # what the statistic adds to R(θ̂) − `best_risk`, or to a deviation
    limits: Table | None  # of a loss
    statistic: LinearStatistic = eqx.field(static=True)
    n: int = eqx.field(static=True)
    lanes: int = eqx.field(static=True)

    def inputs(self, stream: Stream, points: int, lanes: int) -> tuple[Array, Any]:
        """The words of each dataset's key for the learner, and its observations."""
        words = jax.random.key_data(numbered_keys(stream.block(jnp.uint32(_LEARNER), jnp.uint32(0)), lanes))
        observations = jax.vmap(self.sample)(numbered_keys(stream, lanes * points))
        return words, jax.tree.map(lambda leaf: leaf.reshape(lanes, points, *leaf.shape[1:]), observations)

    def learn(self, words: Array, dataset: Any) -> Any:
        return self.learner(jax.random.wrap_key_data(words, impl="threefry2x32"), dataset)

    def _value(self, words: Array, dataset: Any) -> Array:
        hypothesis = self.learn(words, dataset)
        risk = as_float(self.risk(hypothesis))
        if self.statistic.only_choice:
            value = risk - jnp.asarray(self.best_risk, risk.dtype)
        else:
            assert self.loss is not None
            losses = jax.vmap(self.loss, (None, 0))(hypothesis, dataset).astype(risk.dtype)
            if self.limits is not None:
                low, high = jnp.asarray(self.limits, risk.dtype)
                losses = jnp.where((losses >= low) & (losses <= high), losses, jnp.nan)
            # About one of the losses, so that a common shift costs no digits and 0-1 losses add exactly.
            value = self.statistic.slopes[0] * ((losses - losses[0]).sum() / self.n + (losses[0] - risk))
        value = value.astype(jnp.float32) + self.offset
        return jnp.where(jnp.isfinite(value), value, jnp.nan)

    def read(self, words: Array, datasets: Any) -> Draws:
        value = jax.vmap(self._value)(words, datasets)
        return Draws(Code(None, value), value, jnp.ones(len(value), bool))

    def draw(self, stream: Stream) -> Draws:
        return self.read(*self.inputs(stream, self.n, self.lanes))

    def climber(self, cut: float, blur: float, parts: int) -> Climber:
        # Each move trains afresh, so there are fewer and larger parts.
        size, count = part_sizes(self.n, parts // 2)
        return LearnedClimber(count, np.float32(cut), np.float32(blur), size, self)


class LearnedClimber(Climber):
    """A part is some of the observations; the first also holds the learner's key.

    The score is the statistic itself.
    """

    count: int = eqx.field(static=True)
    goal: Table
    rounding: Table
    size: int = eqx.field(static=True)
    kernel: LearnedKernel

    def draw_part(self, stream: Stream, index: Array, lanes: int) -> Any:
        return jax.tree.map(
            lambda leaf: jnp.moveaxis(leaf, 0, -1), self.kernel.inputs(stream, self.size, lanes)
        )

    def joined(self, parts: Any) -> Any:
        return parts

    def exchanged(self, whole: Any, index: Array, old: Any, new: Any) -> Any:
        return with_part(whole, index, new)

    def read(self, whole: Any) -> Draws:
        def in_order(leaf: Array) -> Array:
            return jnp.moveaxis(leaf.reshape(-1, *leaf.shape[2:])[: self.kernel.n], -1, 0)

        words, observations = whole
        return self.kernel.read(words[0].T, jax.tree.map(in_order, observations))

    def score(self, whole: Any) -> Array:
        return self.read(whole).value

    def sweep_cost(self) -> float:
        return float(self.count)
