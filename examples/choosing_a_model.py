"""How many validation examples does it take to choose among 72 real models? And can a small table tell?

The models are decision stumps, scored on 333 penguins. A choice is bad if it is over 0.03 from the best.
"""

import sys

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import jaxbounds as jb

T, DELTA, SIZES = 0.03, 0.05, [300, 600, 900]
FEW, TABLES, N = 60, 20, 300

losses = pd.read_csv(jb.LossTable.example_path("penguins"))
penguins = jb.LossTable(losses)
chances = {n: jb.tail(penguins, n, T, method="mc", datasets=40_000) for n in SIZES}
for n, found in chances.items():
    print(f"n = {n}: P(excess > {T}) is {found.lower:.3g} to {found.upper:.3g}")
enough = min(n for n, found in chances.items() if found.upper <= DELTA)
print(f"Of these sizes, {enough} is the first that is enough for δ = {DELTA}.")
for bound in (jb.bounds.hoeffding_erm, jb.bounds.bernstein_erm):
    print(f"{bound.name} asks for n = {bound.sample_size(penguins, T, DELTA):,}.")


def from_a_small_table(key, rows):
    """The same chance at n = N, as seen by someone who has scored only a few of the penguins."""
    return (jb.simulate(key, jb.LossTable(rows), N, datasets=400) > T).mean()


tables = np.array([losses.sample(FEW, random_state=seed) for seed in range(TABLES)], np.float32)
keys = jax.random.split(jax.random.key(0), TABLES)
answers = np.asarray(jax.jit(jax.vmap(from_a_small_table))(keys, tables))
print(f"At n = {N}, {TABLES} tables of {FEW} rows put it at {answers.min():.3f} to {answers.max():.3f}.")

if len(sys.argv) > 1:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.full(TABLES, N), answers, "_", markersize=16, label=f"{TABLES} tables of {FEW} penguins")
    axes.plot(SIZES, [found.probability for found in chances.values()], "ko-", label="all 333 penguins")
    axes.axhline(DELTA, color="gray", linestyle=":", label=f"δ = {DELTA}")
    axes.set(xlabel="validation examples n", ylabel=f"P(excess > {T})", title="Choosing among 72 stumps")
    axes.legend()
    figure.savefig(sys.argv[1], dpi=100)
