"""The fused fold and the packed keys, against the plain calculation on the same numbers."""

import dataclasses

import jax
import numpy as np
import pytest

import jaxbounds as jb
from jaxbounds.core.arrays import least_across, least_finite, lowest_point
from jaxbounds.core.streams import Stream
from jaxbounds.problems.finite_class.walk import WalkModel
from jaxbounds.statistics.linear import as_statistic


@pytest.mark.parametrize("rows", [1, 17, 640])
def test_the_lowest_point_is_that_of_the_running_total(rows):
    random = np.random.default_rng(rows)
    steps = random.integers(-127, 128, (rows, 24)).astype(np.int8 if rows > 1 else np.int32)
    scales = np.array([8, -8], np.int32)[:, None, None]
    offsets = random.integers(-9999, 9999, (2, rows, 1)).astype(np.int32)
    lowest, net = jax.jit(lowest_point)(steps, scales, offsets)
    assert np.array_equal(lowest, (scales * steps.cumsum(0) + offsets).min(1))
    assert np.array_equal(net, steps.sum(0))


# At the larger n, a key of these 12 rows fills all 31 bits.
@pytest.mark.parametrize(("statistic", "n"), [("gap", 40), ("sup_abs", 40_000_000)])
def test_keys_read_what_stored_totals_do(statistic, n, monkeypatch):
    def block():
        problem = jb.NoisyThreshold(0.6, 0.1, np.linspace(1, -1, 11), ties="worst")
        kernel = problem.sampler(n, as_statistic(statistic), 1e-12).kernel
        draws = jax.tree.map(np.asarray, jax.jit(lambda kernel: kernel.draw(Stream.of(0)))(kernel))
        keyed = (kernel.readout.choice or kernel.readout).key_bits is not None
        return keyed, np.stack(draws.code)[:, draws.accepted]

    keyed, codes = block()
    original = WalkModel.sums_sampler
    monkeypatch.setattr(
        WalkModel, "sums_sampler", lambda *given: dataclasses.replace(original(*given), most_whole=np.inf)
    )
    still_keyed, plain_codes = block()
    assert keyed and not still_keyed
    assert codes.size > 100 and np.array_equal(codes, plain_codes)


def test_steps_are_bytes_only_where_no_cell_can_overflow_one():
    def step_type(n):
        return jb.NoisyThreshold(1.0, 0.0, 3).sampler(n, as_statistic("sup_abs"), 1e-12).kernel.sums.step_type

    assert [*map(step_type, (127, 160, 2**15 - 1, 2**15))] == [np.int8, np.int16, np.int16, np.int32]


@pytest.mark.parametrize("width", [1, 6, 17, 112, 1280])
def test_least_across_reads_every_column(width):
    rows = np.arange(width)[:, None] - np.eye(width)
    found = jax.jit(lambda rows: least_across(lambda some: rows[:, some], width))(rows.astype(np.int32))
    assert np.array_equal(found, rows.min(1))


def test_least_finite_orders_both_signs_and_infinities():
    rows = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
    rows[0, :2] = np.inf, -np.inf
    assert np.array_equal(jax.jit(least_finite)(rows), rows.min(0))
