"""The tie rule: which of the hypotheses with the least empirical risk ERM returns."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arrays import least, running_total

TIE_RULES = ("lowest", "highest", "random", "worst", "best")


def preference(rule: str, gaps: Any) -> Any:
    """Each hypothesis's rank: of those that tie, the least rank wins. `random` draws among them instead."""
    xp = np if isinstance(gaps, np.ndarray) else jnp
    index = xp.arange(len(gaps))
    criterion = {"lowest": index, "random": index, "highest": -index, "worst": -gaps, "best": gaps}[rule]
    return xp.argsort(xp.argsort(criterion, stable=True)).astype(np.int32)


def winning_rank(tied: Array, ranks: Array, word: Array | None) -> Array:
    """The rank of θ̂, from a (hypotheses, datasets) mask. A random `word` a dataset draws uniformly.

    `ranks` may differ between datasets.
    """
    if word is not None:
        seen = running_total(tied.astype(jnp.uint32))
        tied = tied & (seen == word % seen[-1] + 1)
    return least(jnp.where(tied, ranks.reshape(len(ranks), -1), ranks.dtype.type(jnp.iinfo(ranks.dtype).max)))


def random_tie_bias(hypotheses: int) -> float:
    """The relative error in a hypothesis's chance that a 32-bit word leaves."""
    return hypotheses * 2.0**-32
