"""Wall-clock time of the command from a cold start: a new process, with no compilation cache.

python benchmarks/cold_start.py [repeats]
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

PENGUINS = "jaxbounds/data/penguins-stumps.csv"
THRESHOLDS = "verify threshold --p 0.8 --thresholds 101 --n 1000"
COMMANDS = ["--help", f"{THRESHOLDS} --delta 0.05", f"{THRESHOLDS} --t 0.009 --method mc"]
COMMANDS += [f"verify table {PENGUINS} --n 200 {point}" for point in ("--t 0.05", "--delta 0.05")]
COMMANDS += [
    f"verify threshold --p 0.8 --thresholds {count} --n 1000 --delta 0.05 --statistic sup_abs"
    for count in (101, 1001)
]
IMPORTS = ["import jax", "import jax, jaxbounds", "from jaxbounds import LossTable, verify"]


def seconds(arguments: list[str]) -> float:
    cold = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    start, root = time.perf_counter(), Path(__file__).parents[1]
    subprocess.run([sys.executable, *arguments], env=cold, cwd=root, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    jobs = {line: ["-c", line] for line in IMPORTS}
    jobs |= {f"jaxbounds {line}": ["-m", "jaxbounds", *line.split()] for line in COMMANDS}
    for name, arguments in jobs.items():
        print(f"{statistics.median(seconds(arguments) for _ in range(repeats)):6.2f} s  {name}")
