"""Trials of `jaxbounds run` that are too long for CI, each by default, by mc and by importance. Linux only.

    python benchmarks/study.py kills      # SIGKILL at 20 random moments, against an unbroken run
    python benchmarks/study.py disk       # writes that fail part-way
    python benchmarks/study.py devices    # 1 device, 4 devices, and 2 processes on the loopback address
    python benchmarks/study.py lost       # one of two processes is killed
    python benchmarks/study.py scale      # time, compiling and memory; --cells 1000 10000

Each prints its figures, and fails if what it checks does not hold. tests/study runs short forms of them.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxbounds as jb
from jaxbounds.study.results import StudyResults, read_results

METHODS = ("auto", "mc", "importance")
BOUNDS = ["hoeffding_erm", "bernstein_erm"]
TIMEOUT = 900
Process = subprocess.Popen[str]


class Trial:
    """A small study whose cells are short and long, and the command that runs it."""

    def __init__(self, folder: Path, method: str, datasets: int, **more: Any) -> None:
        self.folder = folder
        self.keys = {"method": method, "bounds": BOUNDS, "n": [60, 64], "t": [0.03, 0.09]}
        self.keys |= {"datasets": [20_000, datasets], **more}
        # Thresholds have an exact law, so the default method draws only on another problem.
        self.problem = (
            {"kind": "table", "losses": np.random.default_rng(0).random((12, 4)).round(6).tolist()}
            if method == "auto"
            else {"kind": "threshold", "thresholds": 11}
        )
        self.write()

    def write(self, **changes: Any) -> None:
        top, problem = (
            "".join(f"{key} = {json.dumps(value)}\n" for key, value in part.items())
            for part in (self.keys | changes, self.problem)
        )
        (self.folder / "study.toml").write_text(f"{top}[problem]\n{problem}")

    @contextlib.contextmanager
    def started(self, out: str, *options: str, devices: int = 1, most_bytes: int = 0) -> Iterator[Process]:
        environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
        if most_bytes:
            environment["JAX_ENABLE_COMPILATION_CACHE"] = "false"
        command = [sys.executable, "-m", "jaxbounds", "run", str(self.folder / "study.toml")]
        command += ["--out", str(self.folder / out), "--save-every", "0.05", *options]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True) as process:
            if most_bytes:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
            try:
                yield process
            finally:
                process.kill()

    @contextlib.contextmanager
    def pair(self, out: str, patience: int = 60) -> Iterator[tuple[Process, Process, int]]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = [out, f"--coordinator=127.0.0.1:{port}", "--processes=2", f"--patience={patience}"]
        with (
            self.started(*options, "--process-id=0") as first,
            self.started(*options, "--process-id=1") as second,
        ):
            yield first, second, port

    def run(self, out: str) -> StudyResults:
        """To the end, in this process, which has its kernels compiled already."""
        results = jb.run_study(self.folder / "study.toml", self.folder / out)
        assert not (results.failed or results.violated), results
        return results

    def saved(self, out: str, field: str) -> int:
        """How many cells have this field on disk. It reads a copy, so that the run finds what it left."""
        with tempfile.TemporaryDirectory() as copy, contextlib.suppress(sqlite3.Error, FileNotFoundError):
            for file in (self.folder / out).glob("cells.sqlite*"):
                shutil.copy(file, copy)
            with contextlib.closing(sqlite3.connect(Path(copy, "cells.sqlite"))) as database:
                return database.execute(f"SELECT count({field}) FROM cells").fetchone()[0]
        return 0

    def written(self, out: str) -> int | None:
        store = self.folder / out / "cells.sqlite"
        return store.stat().st_mtime_ns if store.exists() else None

    def shares(self, out: str) -> dict[str, int]:
        return read_results(self.folder / out)[1]["shares"]

    def check_same(self, out: str) -> None:
        """Every number is that of an unbroken run on one device, and no dataset was counted twice."""
        if not (self.folder / "unbroken").exists():
            self.run("unbroken")
        found, expected = (read_results(self.folder / each)[0] for each in (out, "unbroken"))
        assert found.equals(expected), found.compare(expected)
        assert sum(self.shares(out).values()) == sum(self.shares("unbroken").values()) > 0


def ended(process: Process, *statuses: int) -> str:
    printed = "".join(process.communicate(timeout=TIMEOUT))
    assert process.returncode in statuses, f"exit status {process.returncode}:\n{printed}"
    return printed


def wait_until(condition: Callable[[], Any], process: Process) -> None:
    deadline = time.monotonic() + TIMEOUT
    while process.poll() is None and not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def listening(process: Process) -> set[tuple[str, int]]:
    """The TCP addresses that a process listens on."""
    found, own = set(), set()
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            own.add(os.readlink(link))
    for table in Path("/proc/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in own:
                host, port = fields[1].split(":")
                packed = np.frombuffer(bytes.fromhex(host), ">u4").astype("=u4").tobytes()
                address = socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
                found.add((address.removeprefix("::ffff:"), int(port, 16)))
    return found


def kills(trial: Trial, count: int = 20) -> None:
    """Kills fall from the claim of the folder on. A study that ends first is checked, and begun again."""
    rng, killed, inside, attempt, began = random.Random(0), 0, 0, 0, time.monotonic()
    trial.run("unbroken")
    reach = (time.monotonic() - began) / 4
    while killed < count:
        out = f"killed-{attempt}"
        before = trial.written(out)
        with trial.started(out) as process:
            wait_until(lambda: trial.written(out) != before, process)  # noqa: B023
            time.sleep(rng.uniform(0, reach))
            process.kill()
            ended(process, 0, -signal.SIGKILL)
        if process.returncode:
            killed, inside = killed + 1, inside + (trial.saved(out, "positions") > 0)
        else:
            trial.check_same(out)
            attempt += 1
    trial.run(out)
    trial.check_same(out)
    print(f"  {killed} kills over {attempt + 1} folders, {inside} with a cell part-way: the same results")


def disk(trial: Trial) -> None:
    """The kernel refuses to let any file grow past a size, as it does on a full disk."""
    trial.write(n=60, datasets=20_000)
    trial.run("full")
    saved, table = trial.saved("full", "measurements"), read_results(trial.folder / "full")[0]
    trial.write(t=np.linspace(0.03, 0.09, 61).round(3).tolist(), datasets=20_000)
    for room in (4096, (trial.folder / "full/cells.sqlite").stat().st_size + 4096):
        with trial.started("full", most_bytes=room) as process:
            message = ended(process, 3)
        assert "cannot write" in message and "Traceback" not in message, message
        assert trial.saved("full", "measurements") >= saved
        assert set(table["cell"]) <= set(read_results(trial.folder / "full")[0]["cell"])
    kept = trial.saved("full", "measurements")
    resumed = trial.run("full")
    assert resumed.metadata["cells"]["done"] - resumed.computed == kept
    trial.run("unbroken")
    assert read_results(trial.folder / "full")[0].equals(read_results(trial.folder / "unbroken")[0])
    print(f"  {saved} cells before the disk filled, {kept} after; resumed to the same results")


def devices(trial: Trial) -> None:
    with trial.started("four", devices=4) as process:
        ended(process, 0)
    with trial.pair("pair") as (first, second, port):
        wait_until(lambda: trial.saved("pair", "key"), first)
        assert (listening(first), listening(second)) == ({("127.0.0.1", port)}, set())
        ended(first, 0), ended(second, 0)
    for out, count in (("four", 4), ("pair", 2)):
        trial.check_same(out)
        shares = trial.shares(out)
        assert len(shares) == count and min(shares.values()) > 0, shares
        print(f"  the same counts as on 1 device, from {shares}")


def lost(trial: Trial, victims: tuple[int, ...] = (1, 0)) -> None:
    for victim in victims:
        before = trial.written("lost")
        with trial.pair("lost", patience=5) as processes:
            # The folder is claimed only once both have joined.
            wait_until(lambda: trial.written("lost") != before, processes[0])  # noqa: B023
            wait_until(lambda: trial.saved("lost", "positions"), processes[0])
            processes[victim].kill()
            # When the coordinator dies, JAX aborts the others with its own message, unless ours comes first.
            message = ended(processes[1 - victim], 3, *[-signal.SIGABRT] * (victim == 0))
        said = [line for line in message.splitlines() if "lost process" in line or "task died" in line]
        print(f"  process {victim} killed; the other said: {said[0]:.200}")
    trial.run("lost")
    trial.check_same("lost")
    print("  resumed in one process: the same results")


def _timed_sweep(folder: Path, method: str, cells: int) -> str:
    jax.config.update("jax_compilation_cache_dir", str(folder / f"cold-{cells}"))
    spans: list[tuple[float, float, str]] = []
    jax.monitoring.register_event_time_span_listener(
        lambda event, start, end, **_: spans.append((start, end, event)) if "/compile/" in event else None
    )
    # Sizes differ only in how finely p is swept, so that their cells cost the same on average.
    count = max(cells // 100, 1)
    sweep = {
        "p": (0.6 + 0.3 * (np.arange(count) + 0.5) / count).round(6).tolist(),
        "thresholds": [11, 21, 51, 101, 201],
        "n": [50, 100, 150, 200, 300, 500, 700, 1000, 1500, 2000],
        "t": [0.01, 0.05],
    }
    study = {"bounds": BOUNDS, "method": method, "problem": {"kind": "threshold"}, "sweep": sweep}
    began = time.time()
    results = jb.run_study(study | ({} if method == "auto" else {"datasets": 100_000}), folder / str(cells))
    seconds, compiling, last = time.time() - began, 0.0, 0.0
    for start, end, _ in sorted(spans):  # tracing nests, so take the union
        compiling, last = compiling + max(end - max(start, last), 0), max(last, end)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    assert not results.failed and results.to_pandas()["converged"].all(), results
    return (
        f"  {results.computed:,} cells: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU), "
        f"{seconds - compiling:.1f} s apart from the {compiling / seconds:.0%} spent tracing and compiling "
        f"{sum('backend' in event for *_, event in spans)} programs; peak {usage.ru_maxrss / 2**10:.0f} MiB"
    )


def scale(folder: Path, method: str, sizes: list[int]) -> None:
    """Each size runs in a new process, with an empty compilation cache."""
    for cells in sizes:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(_timed_sweep, folder, method, cells).result(), flush=True)


def main() -> None:
    trials = {each.__name__: each for each in (kills, disk, devices, lost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=[*trials, "scale"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--datasets", type=int, default=30_000_000, help="in a long cell")
    parser.add_argument("--cells", nargs="+", type=int, default=[1000, 10_000], help="multiples of 100")
    asked = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")  # as in the processes that it starts
    for method in asked.methods:
        print(f"{asked.trial}, method {method}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if asked.trial == "scale":
                scale(Path(folder), method, asked.cells)
            else:
                trials[asked.trial](Trial(Path(folder), method, asked.datasets))


if __name__ == "__main__":
    main()
