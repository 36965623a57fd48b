"""Time the product beside its peers in one run, and check that they sample the same law."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from peers.threads import CORES
from scipy import stats
from workloads import Workload

import jaxbounds as jb
from jaxbounds.statistics.linear import as_statistic

# For one cut and one peer. A full matrix makes about 1,500 such comparisons.
FALSE_ALARM = 1e-7
_LONGEST_CALL = 3.0  # seconds


@dataclass(frozen=True)
class Race:
    cold_seconds: float  # of the product's first call: building tables and compiling
    rate: float  # accepted datasets a second
    peer_rates: dict[str, float]
    least_p_value: float

    @property
    def best_peer(self) -> str:
        return max(self.peer_rates, key=self.peer_rates.get)

    @property
    def ratio(self) -> float:
        return self.rate / self.peer_rates[self.best_peer]


def hardware() -> str:
    cpus = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    cpu = next((line.split(": ")[1] for line in cpus if line.startswith("model name")), platform.machine())
    device = f"{jax.local_device_count()} × {jax.devices()[0].device_kind}"
    return f"{cpu}, {CORES} cores; JAX {jax.__version__} on {device}"


def peak_mebibytes() -> float:
    """This process's own peak, on Linux. `getrusage` would include its parent's."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def best_rate(draw: Callable[[int, int], int], seconds: float, to_beat: float = 0.0) -> float:
    """Datasets a second in the best of three calls of about `seconds`. `draw` returns how many it made.

    A contestant that is at under a fifth of `to_beat` gets one call.
    """
    datasets, rates, quickest = 2 * CORES, [], np.inf
    for seed in range(1, 40):
        start = time.perf_counter()
        datasets = draw(datasets, seed)
        elapsed = time.perf_counter() - start
        quickest = min(quickest, elapsed)
        # A call that its fixed cost still dominates is made longer.
        hopeless = elapsed > seconds / 2 and datasets / elapsed < to_beat / 5 and elapsed > 3 * quickest
        wanted = np.clip(15 * quickest, seconds, _LONGEST_CALL)
        if elapsed > wanted / 2 or hopeless:
            rates.append(datasets / elapsed)
            if len(rates) == 3 or max(rates) < to_beat / 5:
                break
        datasets = int(min(datasets * min(wanted / elapsed, 100), 1e11)) + 1
    return max(rates)


def _on_host(values: Any) -> np.ndarray:
    """A GPU peer leaves its values on the device, and is not charged for moving them."""
    return values if isinstance(values, np.ndarray) else np.array(values[:100_000].tolist())


def _cuts(values: np.ndarray) -> np.ndarray:
    """Near the quartiles and the upper tail, and away from attainable values, which peers round."""
    distinct = np.unique(values.astype(float).round(6))
    # Halfway between two values that were seen may lie one that was not.
    middles = np.append(distinct[:-1] + np.diff(distinct) / np.e, distinct[-1] + 1e-6)
    places = np.searchsorted(distinct, np.quantile(values, [0.25, 0.75, 0.97]).round(6))
    return np.unique(middles[np.minimum(places, len(middles) - 1)])


def race(work: Workload, peers: dict[str, Callable], seconds: float) -> Race:
    problem, options = work.problem(), {"statistic": work.statistic, "method": "mc"}
    peer_draws = {name: draw for name, peer in peers.items() if (draw := peer(work))}
    # The first peer's values only place the cuts, so that the product's first call is cold.
    cuts = _cuts(_on_host(next(iter(peer_draws.values()))(200, 0)))
    # The product answers an impossible event without simulating, so one cut is always inside the range.
    low, high = problem.span(work.n, as_statistic(work.statistic))
    cuts = np.unique(np.append(cuts, low + (high - low) / np.e))  # irrational, so never attainable
    seen: dict[str, np.ndarray] = {}

    def record(name: str, hits: np.ndarray, datasets: int) -> int:
        seen[name] = seen.get(name, 0) + np.stack([hits, datasets - hits], axis=1).astype(np.int64)
        return datasets

    def product(datasets: int, seed: int) -> int:
        found = jb.tail(problem, work.n, cuts, datasets=datasets, key=seed, **options)
        return record("product", np.round(found.probability * found.datasets), found.datasets)

    start = time.perf_counter()
    product(100, 0)
    cold = time.perf_counter() - start
    rate, peer_rates = best_rate(product, seconds), {}
    for name, draw in peer_draws.items():
        kept = [draw(1, 0)[:0]]

        def peer(datasets: int, seed: int, draw: Callable = draw, kept: list = kept) -> int:
            kept.append(draw(datasets, seed))
            return len(kept[-1])

        peer_rates[name] = best_rate(peer, seconds, max(peer_rates.values(), default=0))
        values = np.concatenate([_on_host(each) for each in kept])
        record(name, np.array([(values > cut).sum() for cut in cuts]), len(values))
    return Race(cold, rate, peer_rates, min(_p_value(seen["product"], seen[name]) for name in peer_rates))


def _p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Given the hits of both, the peer's share is hypergeometric, and no more spread than this binomial."""
    share = second[0].sum() / (first[0].sum() + second[0].sum())
    rarer = first.argmin(axis=1)
    ours, theirs = (side[np.arange(len(side)), rarer] for side in (first, second))
    tails = np.minimum(
        stats.binom.cdf(theirs, ours + theirs, share), stats.binom.sf(theirs - 1, ours + theirs, share)
    )
    return float(min(2 * tails.min(), 1))
