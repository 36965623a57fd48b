"""Every workload against its best peer, through the public API. Prints Markdown, and can write JSON."""

import argparse
import dataclasses
import functools
import json
import secrets
import sys
from pathlib import Path

import numpy as np
from peers.naive_jax import naive_jax
from peers.numpy_counts import numpy_counts
from racing import FALSE_ALARM, hardware, race
from workloads import STATISTICS, Table, Thresholds, Workload

from jaxbounds.statistics.linear import as_statistic

SHAPES = [
    Thresholds(30, 11),
    Thresholds(30, 101, p=0.55, theta_star=0.313),
    Thresholds(30, 10_001, p=1.0),
    Thresholds(300, 41, p=0.9, theta_star=0.313),
    Thresholds(300, 301, p=0.55),
    Thresholds(1000, 11, p=0.55),
    Thresholds(1000, 101),
    Thresholds(1000, 1001, theta_star=0.313),
    Thresholds(1000, 10_001, p=0.55),
    Thresholds(3000, 10_001, p=0.6, theta_star=-0.3),
    Thresholds(30_000, 101, p=0.55, theta_star=0.313),
    Thresholds(30_000, 1001, p=1.0),
    Thresholds(10**6, 101, theta_star=0.31),
    Thresholds(10**6, 10_001),
    Thresholds(30, None),
    Thresholds(1000, None, theta_star=0.313),
    Thresholds(10**6, None, p=0.55),
    Table(5, "0-1", 10, 5, seed=1),
    Table(1000, "real", 10, 5),
    Table(12, "real", 100, 300),
    Table(200, "penguins"),
    Table(10_000, "penguins"),
    Table(100, "real", 2000, 100),
    Table(700, "real", 2000, 20),
    Table(10_000, "real", 2000, 100),
    Table(1000, "0-1", 20_000, 1000),
    Table(100_000, "0-1", 20_000, 1000),
    Table(1000, "real", 20_000, 1000),
    Table(100_000, "real", 20_000, 1000),
]


def cpu_peers() -> dict:
    from peers.numba_kernels import numba_counts, numba_points, numba_rows  # a GPU machine may lack Numba

    compiled = {"Numba points": numba_points, "Numba counts": numba_counts, "Numba rows": numba_rows}
    return compiled | {"NumPy": numpy_counts, "naive JAX": naive_jax}


def _between(random: np.random.Generator, low: float, high: float) -> int:
    return round(np.exp(random.uniform(np.log(low), np.log(high))))


def fresh_shapes(seed: int) -> list[Workload]:
    random = np.random.default_rng(seed)
    between = functools.partial(_between, random)

    def thresholds() -> Thresholds:
        p, theta_star = random.uniform([0.55, -0.9], [1, 0.9]).round(2).tolist()
        return Thresholds(between(30, 1e6), between(11, 10_001), p, theta_star)

    tables = [
        Table(between(10, 1e5), kind, between(10, 20_000), between(5, 1000), seed=seed)
        for kind in ("0-1", "real")
    ]
    return [thresholds(), thresholds(), *tables]


def close_races(seed: int, count: int) -> list[Workload]:
    """Where peers are strongest: little to screen, and about a point for each cell or row, or fewer."""
    random = np.random.default_rng(seed)
    between, shapes = functools.partial(_between, random), []
    for _ in range(count):
        n, (p, theta_star) = between(30, 4000), random.uniform([0.55, -0.9], [0.7, 0.9]).round(2).tolist()
        size = between(n / 2, 2.5 * n)
        shapes += [Thresholds(n, size, p, theta_star), Table(n, "real", size, between(5, 1000), seed=seed)]
    return shapes


def group_of(work: Workload, statistic: str) -> str:
    if isinstance(work, Table):
        return "tables"
    return "thresholds, excess" if statistic == "excess" else "thresholds, other statistics"


def race_shape(shape: Workload, statistics: list[str], peers: dict, seconds: float) -> list[dict]:
    """Prints one row of the table, and returns its cells."""
    small_table = isinstance(shape, Table) and shape.rows < 200
    if small_table and shape.problem().rules_out(shape.n, as_statistic("excess"), 1e-9):
        print(f"| {shape.name} | left out: the excess is always 0, so the product draws nothing |")
        return []
    races = {name: race(dataclasses.replace(shape, statistic=name), peers, seconds) for name in statistics}
    texts = [f"**{each.ratio:,.2f}x** {each.best_peer}; {each.rate:.2g}/s" for each in races.values()]
    if any(each.least_p_value < FALSE_ALARM for each in races.values()):
        texts[-1] += "; THE LAWS DIFFER"
    cold = max(each.cold_seconds for each in races.values())
    print(f"| {shape.name} | {' | '.join(texts)} | {cold:.1f} s |", flush=True)
    return [
        {"workload": shape.name, "statistic": name, "group": group_of(shape, name), "ratio": each.ratio}
        | dataclasses.asdict(each)
        for name, each in races.items()
    ]


def summary(cells: list[dict]) -> str:
    lines = ["", "| group | geometric mean | least | cells under 1x |", "|---|---|---|---|"]
    for group in dict.fromkeys(cell["group"] for cell in cells):
        ratios = np.array([cell["ratio"] for cell in cells if cell["group"] == group])
        mean = np.exp(np.log(ratios).mean())
        lines.append(
            f"| {group} | {mean:.1f}x | {ratios.min():.2f}x | {(ratios < 1).sum()} of {len(ratios)} |"
        )
    return "\n".join(lines)


def differing(cells: list[dict]) -> list[str]:
    return [
        f"{cell['workload']}, {cell['statistic']}" for cell in cells if cell["least_p_value"] < FALSE_ALARM
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the fresh shapes")
    parser.add_argument("--close", type=int, help="instead, race so many fresh shapes of each hardest kind")
    parser.add_argument("--only", action="append", help="run the workloads whose name holds this text")
    parser.add_argument("--statistic", action="append", choices=STATISTICS)
    parser.add_argument("--seconds", type=float, default=0.3, help="of one timed call")
    parser.add_argument("--json", type=Path, help="also write every figure here")
    options = parser.parse_args()
    print(f"{hardware()}. Fresh shapes from --seed {options.seed}.\n")
    seed = options.seed
    shapes = close_races(seed, options.close) if options.close else SHAPES + fresh_shapes(seed)
    shapes = [each for each in shapes if any(text in each.name for text in options.only or [""])]
    statistics, peers = options.statistic or list(STATISTICS), cpu_peers()
    print(f"| workload | {' | '.join(statistics)} | first call |\n|---|{'---|' * (len(statistics) + 1)}")
    cells = [cell for shape in shapes for cell in race_shape(shape, statistics, peers, options.seconds)]
    print(summary(cells))
    if options.json:
        options.json.write_text(
            json.dumps({"hardware": hardware(), "seed": options.seed, "cells": cells}, indent=1)
        )
    if differing(cells):
        sys.exit(f"the laws differ in: {'; '.join(differing(cells))}")
    print("Every peer samples the product's law.")


if __name__ == "__main__":
    main()
