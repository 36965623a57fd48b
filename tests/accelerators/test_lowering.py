"""Every kernel, lowered for CUDA and TPU. That needs no such device, and proves nothing about speed there."""

import contextlib
import functools
import inspect
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from kernel_cases import CASES, FLOATING, INTEGER, measured

import jaxbounds as jb
from jaxbounds.core import devices, loop
from jaxbounds.core.samplers import Kernel
from jaxbounds.core.streams import Stream
from jaxbounds.core.tallies import Moments
from jaxbounds.statistics.linear import as_statistic
from jaxbounds.statistics.sums import SumsKernel

ORDER = np.array([0, 0, 2, 2**20], np.uint32)


class Caught(Exception):
    pass


@functools.cache
def job_of(case):
    """The first job that the call hands to the loop."""
    caught = []

    def catch(job, *_):
        caught.append(job)
        raise Caught

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Caught):
        patch.setattr(loop, "ChunkRunner", catch)
        measured(case, 10**6)
    return caught[0]


def faults(function, *arguments):
    text = jax.export.export(jax.jit(function), platforms=("cuda", "tpu"))(*arguments).mlir_module()
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*xf32>.*", text)
    found = {
        "float64": re.search(r"[<x](f64|complex<f64>)>", text),
        "callback": re.search(r"custom_call @\w*callback|stablehlo\.(send|recv)", text),
        "reduced precision": re.search(r"[<x](bf16|f16)>", text)
        or any("HIGHEST" not in each for each in products),
    }
    return [name for name, present in found.items() if present]


def chunk(job, order, width=4):
    return devices.chunk_rows(job, order, width)


@pytest.mark.parametrize("case", CASES)
def test_kernels_lower_in_full_32_bit_precision(case):
    assert faults(chunk, job_of(case), ORDER) == []


def traced_continuum_job():
    sampler = jb.NoisyThreshold(0.8, 0, None).literal_sampler(20, as_statistic("gap"))
    return devices.Job(sampler.kernel, Moments(np.float32(0), np.float32(1)), Stream.of(0))


def test_the_literal_continuum_and_moments_lower_too():
    assert faults(chunk, traced_continuum_job(), ORDER) == []


def test_the_cases_cover_every_kernel():
    def kinds(tree):
        inner = jax.tree.leaves(
            tree, is_leaf=lambda node: node is not tree and isinstance(node, Kernel | SumsKernel)
        )
        return {type(tree)}.union(*(kinds(each) for each in inner if isinstance(each, Kernel | SumsKernel)))

    def written(base):
        own = [kind for kind in base.__subclasses__() if kind.__module__.startswith("jaxbounds")]
        return {kind for kind in own if not inspect.isabstract(kind)}.union(*map(written, own))

    covered = set().union(*map(kinds, [*map(job_of, CASES), traced_continuum_job()]))
    assert written(Kernel) | written(SumsKernel) <= covered
    assert job_of("walk of half-word points").kernel.sums.counts.half_words is not None
    assert all(job_of(f"focused {kind}").kernel.sums.focus is not None for kind in ("rows", "product"))


def test_planted_faults_are_found():
    ones = np.ones((4, 4), np.float32)
    assert faults(lambda x: x @ x, ones) == ["reduced precision"]
    assert faults(lambda x: x.astype(jnp.bfloat16), ones) == ["reduced precision"]
    with jax.enable_x64(True):
        assert faults(lambda x: x.astype(jnp.float64), ones) == ["float64"]
    with pytest.raises((NotImplementedError, ValueError), match="callback"):
        faults(lambda x: jax.pure_callback(np.sin, x, x), ones)


@pytest.mark.parametrize(
    "case", ["walk with a remainder", "walk with a top-up", "walk of half-word points", "product"]
)
def test_the_accelerators_branches_give_the_same_counts(case, monkeypatch):
    assert case in INTEGER
    on_cpu = jax.jit(functools.partial(chunk, width=1))(job_of(case), ORDER)[:2, 0]
    monkeypatch.setattr(lax, "platform_dependent", lambda *arguments, default, cpu: default(*arguments))
    elsewhere = jax.jit(functools.partial(chunk, width=2))(job_of(case), ORDER)[0]
    assert on_cpu.min() >= 0 and on_cpu[:, 1].min() > 0
    np.testing.assert_array_equal(on_cpu, elsewhere)


@pytest.mark.parametrize("case", INTEGER | FLOATING)
def test_kernels_trace_inside_a_callers_shard_map(case):
    problem, n, _, statistic = CASES[case]
    mesh, split = jax.sharding.AbstractMesh((2,), ("keys",), (jax.sharding.AxisType.Auto,)), jax.P("keys")

    @functools.partial(jax.shard_map, mesh=mesh, in_specs=split, out_specs=split)
    def values(keys):
        return jb.simulate(keys[0], problem, n, 3, statistic)

    assert jax.eval_shape(values, jax.random.split(jax.random.key(0))).shape == (6,)
