"""Logistic regression, trained with optax on each of 30,000 datasets: the tail of its excess risk.

For large n, 2n × excess is χ² with one degree of freedom a parameter. How far off is that at n = 40?
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
from matplotlib.figure import Figure
from scipy import stats

import jaxbounds as jb

N = 40
TRUE = {"slope": 2.0, "bias": 0.5}
NODES, WEIGHTS = jnp.array(np.polynomial.legendre.leggauss(24))


def logit(model, x):
    return model["slope"] * x + model["bias"]


def sample(key):
    place, coin = jax.random.uniform(key, (2,))
    x = 2 * place - 1
    return x, (coin < jax.nn.sigmoid(logit(TRUE, x))).astype(x.dtype)


def loss(model, observation):
    x, label = observation
    return optax.sigmoid_binary_cross_entropy(logit(model, x), label)


def risk(model):
    """By quadrature over x. The loss is linear in the label, so the label's mean stands in for it."""
    return jnp.sum(WEIGHTS / 2 * loss(model, (NODES, jax.nn.sigmoid(logit(TRUE, NODES)))))


learner = jb.optax_learner(loss, {"slope": 0.0, "bias": 0.0}, optax.sgd(4.0, momentum=0.7), steps=30)
problem = jb.Custom(sample, loss, learner=learner, risk=risk, best_risk=risk(TRUE))

t = np.linspace(0, 0.4, 41)[1:]
found = jb.tail(problem, N, t, method="mc", datasets=30_000)
limit = stats.chi2.sf(2 * N * t, df=2)
print("     t   P(excess > t)   95% interval           χ² limit")
for row in list(zip(t, found.probability, found.lower, found.upper, limit, strict=True))[4::5]:
    print("{:6.2f}   {:<13.3g}   {:<8.3g} to {:<8.3g}   {:.3g}".format(*row))

if len(sys.argv) > 1:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(t, found.probability, label="30,000 trained models, with 95% band")
    axes.fill_between(t, found.lower, found.upper, alpha=0.3)
    axes.semilogy(t, limit, "--", label="χ² limit")
    axes.set(xlabel="t", ylabel="P(excess risk > t)", ylim=(1e-5, 1), title=f"Logistic regression, n = {N}")
    axes.legend(frameon=False)
    figure.savefig(sys.argv[1], dpi=100)
