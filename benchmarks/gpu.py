"""The GPU tests, then the matrix against PyTorch, CuPy and naive JAX, in 8 minutes and with no network."""

import argparse
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

# JAX would otherwise take the memory that the peers and the tests need.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
from matrix import SHAPES, differing, fresh_shapes, race_shape, summary
from peers.naive_jax import naive_jax
from peers.on_gpu import cupy_points, pytorch
from racing import hardware
from workloads import Table, Thresholds

PEERS = {"PyTorch": pytorch, "CuPy": cupy_points, "naive JAX": naive_jax}
TEST_SECONDS, LAST_START_SECONDS = 200, 400
HEADLINE = Thresholds(1000, 101)


def gpu_tests() -> str:
    tests = Path(__file__).parents[1] / "tests" / "accelerators" / "test_on_device.py"
    try:
        failed = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", tests], timeout=TEST_SECONDS
        ).returncode
    except subprocess.TimeoutExpired:
        return "timed out"
    return "failed" if failed else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file to write")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the fresh shapes")
    options, start = parser.parse_args(), time.monotonic()
    if jax.default_backend() != "gpu":
        sys.exit("JAX sees no GPU; install the package with its cuda extra")
    results = {"hardware": hardware(), "seed": options.seed, "tests": gpu_tests(), "cells": [], "not run": []}
    # No GPU peer serves the continuum. Each shape's excess comes first, in case time runs out.
    listed = [each for each in SHAPES if each != HEADLINE and (isinstance(each, Table) or each.count)]
    for statistic in ("excess", "sup_abs", "gap"):
        for shape in [HEADLINE, *fresh_shapes(options.seed), *listed]:
            if time.monotonic() - start < LAST_START_SECONDS:
                results["cells"] += race_shape(shape, [statistic], PEERS, seconds=0.1)
            else:
                results["not run"].append(f"{shape.name}, {statistic}")
            options.results.write_text(json.dumps(results, indent=1))
    print(summary(results["cells"]))
    if results["tests"] != "passed" or differing(results["cells"]):
        sys.exit(f"tests {results['tests']}; laws that differ: {differing(results['cells']) or 'none'}")


if __name__ == "__main__":
    main()
