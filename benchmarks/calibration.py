"""Check every problem × statistic × method against the truth. See docs/calibration.md."""

import argparse
import contextlib
import functools
import multiprocessing
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax

from jaxbounds.core.progress import silenced
from jaxbounds.core.shapes import using_few_shapes

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from calibration_cases import CASES  # noqa: E402
from calibration_checks import EFFORTS, PLANTS, Record, calibrate  # noqa: E402

PAGE = ROOT / "docs" / "calibration.md"
HEADER = (
    "| problem | method | statistics | 95% intervals that cover | false `violated` | long runs | faults |\n"
    "|---|---|---|---|---|---|---|\n"
)
MOST_PROCESSES = 4


def records(name: str, methods: list[str], plant: str | None) -> list[Record]:
    case, found = CASES[name], []
    problem, laws = case.problem(), case.laws()
    with silenced(), using_few_shapes(), PLANTS.get(plant, contextlib.nullcontext()):
        for method in methods:
            # Splitting compiles three programs for each statistic, and runs them for a moment.
            jax.config.update("jax_disable_most_optimizations", method == "splitting")
            found.append(calibrate(problem, laws, method, case.summarised, method in case.may_refuse))
    return found


def row(name: str, method: str, record: Record) -> str:
    faults = len(record.all_faults())
    if not (record.statistics or faults):
        return f"| {name} | {method} | none | | | | |\n"
    counts = f"{record.covered} of {record.intervals} | {record.violated} | {record.long_runs}"
    return f"| {name} | {method} | {record.statistics} | {counts} | {faults} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--methods", nargs="+", choices=EFFORTS, default=list(EFFORTS))
    parser.add_argument("--plant", choices=PLANTS, help="a fault that the run should then report")
    parser.add_argument("--record", action="store_true", help="also write the table into its page")
    options = parser.parse_args()
    if options.record and len(sys.argv) > 2:
        parser.error("--record takes no other option: the page holds the whole table")
    table, faults = HEADER, []
    print(HEADER, end="", flush=True)
    job = functools.partial(records, methods=options.methods, plant=options.plant)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with ProcessPoolExecutor(min(cores, MOST_PROCESSES), multiprocessing.get_context("spawn")) as pool:
        for name, found in zip(options.problems, pool.map(job, options.problems), strict=True):
            for method, record in zip(options.methods, found, strict=True):
                table += (line := row(name, method, record))
                faults += [f"{name}, {method}: {fault}" for fault in record.all_faults()]
                print(line, end="", flush=True)
    if options.record:
        before, _, after = PAGE.read_text(encoding="utf-8").partition(HEADER)
        PAGE.write_text(before + table + re.sub(r"\A(\|.*\n)+", "", after), encoding="utf-8")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
