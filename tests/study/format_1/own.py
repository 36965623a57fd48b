"""The stored folder holds this file's hash, so it must not change."""

import jax
import numpy as np

import jaxbounds as jb

RISKS = np.array([0.3, 0.5], np.float32)


def problem(black_box):
    if not black_box:
        return jb.LossTable([[0, 1], [1, 0]], [0.7, 0.3])
    return jb.Custom(
        lambda key: jax.random.uniform(key, (2,), np.float32) < RISKS,
        lambda coin, heads: heads[coin],
        [0, 1],
        facts={"loss_range": (0, 1)},
        risk_draws=100_000,
    )
