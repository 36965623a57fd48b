"""What JAX users expect of `simulate`."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from black_boxes import LOSSES, WEIGHTS, table, thresholds

import jaxbounds as jb

KEYS, CHANCES = jax.random.split(jax.random.key(0), 2), np.array([0.7, 0.9], np.float32)
N, DATASETS = 10, 3000


def trained():
    def loss(mean, z):
        return (mean - z) ** 2

    learner = jb.optax_learner(loss, np.float32(0), optax.sgd(0.25), 5)
    return jb.Custom(
        lambda key: jax.random.normal(key, (), jnp.float32), learner=learner, risk=jnp.square, best_risk=0
    )


PROBLEMS = {"threshold": lambda: jb.NoisyThreshold(0.8, thresholds=21), "custom": table, "learner": trained}
OF_CHANCE = {
    "threshold": lambda p: jb.NoisyThreshold(p, thresholds=21),
    "custom": lambda p: thresholds(21, p),
}


def one_key_at_a_time(name):
    return [jb.simulate(key, PROBLEMS[name](), N, DATASETS) for key in KEYS]


def by_chance(name):
    return lambda p: jb.simulate(0, OF_CHANCE[name](p), N, DATASETS)


@functools.cache
def mapped_over_chances(name):
    return np.asarray(jax.jit(jax.vmap(by_chance(name)))(CHANCES))


@pytest.fixture
def compilations():
    seen = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            seen.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("name", PROBLEMS)
def test_jit_and_vmap_over_keys_give_the_same_datasets(name):
    problem = PROBLEMS[name]()
    mapped = jax.jit(jax.vmap(lambda key: jb.simulate(key, problem, N, DATASETS)))(KEYS)
    np.testing.assert_allclose(mapped, one_key_at_a_time(name), atol=1e-6)
    assert not np.array_equal(*mapped)


@pytest.mark.parametrize("name", OF_CHANCE)
def test_vmap_over_p(name):
    """Each mean is within five standard errors, but once in a million."""
    for p, row in zip(CHANCES, mapped_over_chances(name), strict=True):
        truth = jb.expectation(jb.NoisyThreshold(p, thresholds=21), N, method="exact").value
        assert abs(row.mean() - truth) < 5 * row.std() / np.sqrt(DATASETS)


def test_problems_stack_and_pass_through_jit():
    far = np.round(LOSSES * 10) / 2 + 1e6  # its risks do not survive the cast to float32
    problems = [table(losses, facts={"loss_range": (0, 2e6)}) for losses in (LOSSES, 2 * LOSSES, far)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *problems)
    values = jax.jit(jax.vmap(lambda problem: jb.simulate(0, problem, N, DATASETS)))(stacked)
    np.testing.assert_allclose(
        values, np.outer([1, 2, np.nan], jb.simulate(0, table(), N, DATASETS)), atol=1e-6
    )


def test_new_values_do_not_compile_again(compilations):
    def work(p, losses, n, datasets):
        jb.simulate(0, jb.NoisyThreshold(p, thresholds=21), N, datasets)
        jb.simulate(0, table(losses), n, datasets)

    work(0.8, LOSSES, N, DATASETS)
    before = len(compilations)
    work(0.81, LOSSES[:, ::-1] * 3, N + 1, DATASETS)
    assert len(compilations) == before
    jax.jit(lambda x: x + 1)(0)
    assert len(compilations) > before


def test_a_function_keeps_the_meaning_that_it_had():
    def loss(column, z):
        return column * size + z

    problems = []
    for size in (1.0, 2.0):
        problems.append(jb.Custom(jax.random.normal, loss, [1.0], [size], risk_draws=1000))
    least = jb.statistic(lambda empirical: empirical.min())
    first, second = (jb.simulate(0, problem, N, 5, least) for problem in problems)
    np.testing.assert_allclose(second - first, 1, atol=1e-5)


@pytest.mark.parametrize("call", [jb.tail, jb.radius])
def test_host_calls_say_so_when_traced(call):
    with pytest.raises(jb.InputError, match="runs from the host"):
        jax.vmap(lambda p: call(thresholds(21, p), N, 0.1).lower)(jnp.array([0.8]))
    with pytest.raises(jb.InputError, match="runs from the host"):
        jax.jit(lambda: call(table(), N, 0.1, datasets=10).lower)()
    with pytest.raises(jb.InputError, match="must be static"):
        jax.jit(lambda n: jb.simulate(0, table(), n, 1))(N)


def test_x64_keeps_digits_that_float32_would_lose():
    expected = jb.simulate(0, table(), N, DATASETS, "gap")
    with jax.enable_x64():
        problem = table(LOSSES + 1e8, risks=WEIGHTS @ LOSSES + 1e8)
        values = jb.simulate(0, problem, N, DATASETS, "gap")
        found = jb.tail(problem, N, 0.0501, statistic="gap", method="mc", datasets=DATASETS)
    np.testing.assert_allclose(values, expected, atol=1e-6)
    assert values.dtype == jnp.float32
    assert found.probability == np.mean(np.asarray(expected) > 0.0501)


ON_TWO_DEVICES = """
import json, jax, numpy as np, jaxbounds as jb
from black_boxes import table
from custom.test_transformations import CHANCES, DATASETS, KEYS, N, PROBLEMS, by_chance
from jax.sharding import Mesh, PartitionSpec

def sharded(function, inputs):
    mesh, split = Mesh(np.array(jax.devices()), ("d",)), PartitionSpec("d")
    mapped = jax.shard_map(jax.vmap(function), mesh=mesh, in_specs=split, out_specs=split)
    return jax.jit(mapped)(inputs).tolist()

found = {"devices": len(jax.devices()), "traced": sharded(by_chance("custom"), CHANCES)}
for name in ("threshold", "learner"):
    problem = PROBLEMS[name]()
    found[name] = sharded(lambda key: jb.simulate(key, problem, N, DATASETS), KEYS)
found["split"] = jb.tail(table(), 12, 0.1, method="splitting", rel_error=0.3).probability
print(json.dumps(found))
"""


def test_two_devices_with_x64_give_what_one_gives_without():
    paths = os.pathsep.join(str(path) for path in Path(__file__).parents[1:3])
    settings = {
        "JAX_NUM_CPU_DEVICES": "2",
        "JAX_PLATFORMS": "cpu",
        "JAX_ENABLE_X64": "1",
        "PYTHONPATH": paths,
    }
    done = subprocess.run(
        [sys.executable, "-c", ON_TWO_DEVICES], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    found = json.loads(done.stdout)
    assert found["devices"] == 2
    np.testing.assert_allclose(found["traced"], mapped_over_chances("custom"), atol=1e-6)
    for name in ("threshold", "learner"):
        np.testing.assert_allclose(found[name], one_key_at_a_time(name), atol=1e-6)
    assert found["split"] == jb.tail(table(), 12, 0.1, method="splitting", rel_error=0.3).probability
