"""A look at a problem's losses on draws of their own, apart from every run."""

from dataclasses import dataclass
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.errors import InputError
from ...core.streams import Stream
from ...core.types import Floats

_BLOCK_ELEMENTS = 2**19
_SEED = 0x5EED_0F_5A3D_1E55


class Source(Protocol):
    """A pytree that draws one observation at a time. It can be traced."""

    def draw_losses(self, key: Array) -> Array:
        """Every hypothesis's loss on one fresh observation."""


def numbered_keys(stream: Stream, *shape: int) -> Array:
    """Consecutive keys from a random start. Threefry's outputs under distinct keys are independent."""
    numbers = jnp.arange(np.prod(shape), dtype=jnp.uint32).reshape(shape)
    words = jnp.stack(jnp.broadcast_arrays(stream.key[0], stream.key[1] + numbers), axis=-1)
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def survey_keys(block: Any, count: int) -> Array:
    return numbered_keys(Stream.of(_SEED).block(jnp.uint32(0), jnp.uint32(block)), count)


@dataclass(frozen=True)
class Survey:
    """Each array has one entry a hypothesis."""

    draws: int
    mean: Floats
    variance: Floats
    low: Floats
    high: Floats
    examples: np.ndarray  # (observations, hypotheses): some of the losses, in their own type

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(self.variance / self.draws)


def _block(source: Source, number: Array, rows: int) -> tuple[Array, Array]:
    losses = jax.vmap(source.draw_losses)(survey_keys(number, rows))
    low, high = losses.min(0), losses.max(0)
    # Scaled to [0, 1], so that 32 bits serve losses of any size and offset.
    scaled = (losses - low) / jnp.where(high > low, high - low, 1)
    mean = scaled.mean(0)
    return losses, jnp.stack([low, high, mean, ((scaled - mean) ** 2).mean(0)])


_compiled_block = jax.jit(_block, static_argnames="rows")


def surveyed(source: Source, hypotheses: int, draws: int = 1, point_ns: float = 0.0) -> Survey:
    """Look at `draws` observations or a few more. A loss that is NaN or infinite is an error."""
    rows = int(np.clip(_BLOCK_ELEMENTS // max(hypotheses, point_ns / 4), 16, 2**14))
    blocks = -(-draws // rows)
    low, high, mean, squares = np.inf, -np.inf, 0.0, 0.0
    with jax.ensure_compile_time_eval():
        for number in range(blocks):
            losses, summary = _compiled_block(source, np.uint32(number), rows)
            least, most, centre, variance = np.asarray(summary, np.float64)
            if not np.isfinite(centre).all():
                _refuse(np.asarray(losses))
            shift = least + (most - least) * centre - mean
            mean = mean + shift / (number + 1)
            squares = squares + variance * (most - least) ** 2 + shift**2 * number / (number + 1)
            low, high = np.minimum(low, least), np.maximum(high, most)
    mean, variance, low, high = np.array([mean, squares / blocks, low, high])
    return Survey(rows * blocks, mean, variance, low, high, np.asarray(losses))


def _refuse(losses: np.ndarray) -> None:
    row, column = np.unravel_index(
        np.nan_to_num(abs(losses), nan=np.inf, posinf=np.inf).argmax(), losses.shape
    )
    raise InputError(f"loss must be finite, but hypothesis {column} lost {losses[row, column]} on a draw")
