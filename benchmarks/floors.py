"""How far each kernel is from the cost of its random words, lookups, scatters and multiply-adds alone.

Run it on one core: `taskset -c 0 python benchmarks/floors.py`.
"""

import timeit
from collections.abc import Callable
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from racing import best_rate, hardware
from workloads import Table, Thresholds, Workload

import jaxbounds as jb
from jaxbounds.core.arrays import added_at, lookup, stored
from jaxbounds.core.streams import Stream
from jaxbounds.problems.finite_class.matrix_kernels import ProductKernel, RowSumKernel
from jaxbounds.statistics.linear import as_statistic

KERNELS = {
    "cells with a remainder": Thresholds(1000, 101),
    "cells with a top-up": Thresholds(1000, 101, statistic="sup_abs"),
    "half-word points": Thresholds(300, 301, p=0.55),
    "points": Thresholds(30, 101, p=0.55),
    "label walks": Thresholds(1000, None),
    "spacings": Thresholds(1000, None, statistic="sup_abs"),
    "row sums": Table(200, "penguins"),
    "row sums with contenders": Table(100, "real", 2000, 100, statistic="gap"),
    "packed product": Table(100_000, "0-1", 20_000, 1000, statistic="sup_abs"),
    "product with contenders": Table(100_000, "real", 20_000, 1000, statistic="sup_abs"),
}
ROWS, LANES, REPEATS = 256, 128, 100


def element_ns(step: Callable, elements: int, *arrays: np.ndarray) -> float:
    """Of `step(number, *arrays)`, repeated inside one compiled loop."""

    @jax.jit
    def repeated(*arrays: jax.Array) -> jax.Array:
        def add(number: jax.Array, kept: jax.Array) -> jax.Array:
            return kept + stored(lambda: step(number, *arrays)).ravel()[number].astype(jnp.float32)

        return lax.fori_loop(np.uint32(0), np.uint32(REPEATS), add, jnp.float32(0))

    placed = jax.device_put(arrays)
    seconds = min(timeit.repeat(lambda: repeated(*placed).block_until_ready(), number=1, repeat=10))
    return seconds / REPEATS / elements * 1e9


def unit_costs() -> dict[str, float]:
    """In nanoseconds, each by the product's own fastest form, on arrays that stay in cache."""
    size, square = ROWS * LANES, np.ones((512, 512), np.float32)
    words = np.random.default_rng(0).integers(0, 2**32, size, np.uint32)

    def drawn(number: jax.Array, key: jax.Array) -> jax.Array:
        return Stream(key + number).words(0, ROWS, LANES)

    def looked_up(number: jax.Array, words: jax.Array) -> jax.Array:
        return lookup(words[:2048], (words + number) >> 21)

    def scattered(number: jax.Array, words: jax.Array) -> jax.Array:
        codes = words.reshape(ROWS, LANES)
        return added_at(jnp.full(size, number, jnp.int8), codes, lambda code, _: [(code >> 17, code)], ROWS)

    def multiplied(number: jax.Array, square: jax.Array) -> jax.Array:
        return square @ (square + number)

    return {
        "words": element_ns(drawn, size, words[:2]),
        "lookups": element_ns(looked_up, size, words),
        "scatters": element_ns(scattered, size, words),
        "multiply-adds": element_ns(multiplied, 512**3, square),
    }


def operations(work: Workload, problem: object) -> dict[str, float]:
    """For each accepted dataset. Words that a kernel draws in a loop count once."""
    sampler = problem.sampler(work.n, as_statistic(work.statistic), 1e-12)
    with mock.patch.object(Stream, "words", autospec=True, side_effect=Stream.words) as spy:
        jax.eval_shape(sampler.kernel.draw, Stream.of(0))
    words = sum(call.args[2] * call.args[3] for call in spy.call_args_list) / sampler.lanes
    each, sums = {"words": words}, getattr(sampler.kernel, "sums", None)
    if isinstance(sums, RowSumKernel):
        each |= {"lookups": words + work.n, "multiply-adds": work.n * sums.table[0].nbytes / 4}
    elif sums is not None:
        halves = 0 if sums.counts.half_words is None else work.n
        each |= {"lookups": words + halves / 2, "scatters": sums.counts.most_points + halves}
        each["multiply-adds"] = sums.limbs.size if isinstance(sums, ProductKernel) else 0
    return {name: count / sampler.acceptance for name, count in each.items()}


def measured_ns(work: Workload, problem: object) -> float:
    def draw(datasets: int, seed: int) -> int:
        options = {"statistic": work.statistic, "method": "mc", "datasets": datasets, "key": seed}
        return jb.tail(problem, work.n, 0.001, **options).datasets

    draw(100, 0)
    return 1e9 / best_rate(draw, seconds=0.3)


def main() -> None:
    costs = unit_costs()
    print(f"{hardware()}\nNanoseconds each: {', '.join(f'{name} {ns:.2g}' for name, ns in costs.items())}\n")
    print("| kernel | workload | floor | measured | over the floor |\n|---|---|---|---|---|")
    for kernel, work in KERNELS.items():
        problem = work.problem()
        floor = sum(costs[name] * count for name, count in operations(work, problem).items())
        measured = measured_ns(work, problem)
        figures = " | ".join(f"{float(f'{ns:.3g}'):,.0f}" for ns in (floor, measured))
        print(
            f"| {kernel} | {work.name}, `{work.statistic}` | {figures} | {measured / floor:.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
