"""Hypotheses whose 0-1 losses are independent of one another."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arguments import one_of, reals
from ..core.binomial import EPSILON
from ..core.errors import InputError
from ..core.types import Table
from ..statistics.ties import TIE_RULES
from .binomials.model import BinomialModel
from .facts import Facts
from .finite import FiniteProblem
from .parameters import number_list

MAX_RISKS = 10**6


class IndependentLosses(FiniteProblem):
    """Hypothesis j loses 1 with probability `risks[j]` and else 0, independently of the others.

    So n·Rn(j) is Bin(n, risks[j]), and the union bound is nearly tight.

    >>> import jaxbounds as jb
    >>> round(jb.tail(IndependentLosses([0.3, 0.35, 0.4, 0.5]), n=100, t=0.1).probability, 12)
    0.000267780822
    """

    risks: Table
    ties: str = eqx.field(static=True)

    def __init__(self, risks: Any, ties: str = "lowest") -> None:
        self.risks, self.ties = number_list("risks", risks, MAX_RISKS), one_of("ties", ties, TIE_RULES)
        if isinstance(self.risks, np.ndarray) and (outside := (self.risks < 0) | (self.risks > 1)).any():
            raise InputError(f"risks[{outside.argmax()}] must lie in [0, 1], got {self.risks[outside][0]:g}")

    def describe(self) -> str:
        risks = self.model.losses.mean
        return (
            f"Independent 0-1 losses: {len(risks):,} hypotheses, with risks from {risks.min():g} "
            f"to {risks.max():g}, ties: {self.ties}"
        )

    def build_model(self) -> BinomialModel:
        return BinomialModel(reals("risks", self.risks), 32 * EPSILON)

    def facts(self) -> Facts:
        return dataclasses.replace(super().facts(), loss_range=(0.0, 1.0), independent=True)

    def draw_losses(self, key: Array) -> Array:
        risks = jnp.asarray(self.risks, jnp.float32)
        # Near 0, float32 resolves a uniform number to all of its 64 bits: so draw the rarer loss.
        high, low = jax.random.bits(key, (2, len(risks)), jnp.uint32).astype(jnp.float32)
        rare = (high + low * 2.0**-32) * 2.0**-32 < jnp.minimum(risks, 1 - risks)
        return (rare == (risks <= 0.5)).astype(jnp.float32)

    def true_risks(self) -> tuple[Array, Array]:
        return jnp.asarray(self.risks, jnp.float32), jnp.float32(0)
