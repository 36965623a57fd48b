"""The one loop. A run is the first accepted datasets in the order of their blocks' numbers.

Rows are added in that order, and stopping is checked after fixed numbers of blocks, so the totals for a key
are the same on any number of cores or devices.
"""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from .devices import UNDEFINED, ChunkRunner, Job, on_own_thread
from .errors import InputError
from .progress import Progress
from .samplers import Sampler
from .streams import Stream
from .tallies import Tally, Values
from .types import Floats

_FIRST_LOOK = 2000  # attempts


@dataclass(frozen=True)
class Totals:
    datasets: int
    sums: Floats  # whole numbers stay exact up to 2⁵³


class Position(NamedTuple):
    """All that a run needs to go on, on any devices."""

    block: int
    look: int  # the next block before which stopping is checked
    totals: Floats  # of the blocks so far: their datasets, and then their tally
    finished: bool = False


class Recorder(Protocol):
    """Keeps the positions of the runs that are made while it is `recording`."""

    def begin(self, fingerprint: str, datasets: int) -> Position | None:
        """A run of at most `datasets` starts. Where did it get to before?"""

    def advance(self, position: Position, shares: dict[str, int]) -> None:
        """The run got here; `shares` says how many of its new datasets each device drew."""


_recorder: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


@contextlib.contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    token = _recorder.set(recorder)
    try:
        yield
    finally:
        _recorder.reset(token)


def _chunks(runner: ChunkRunner, first: int, expected: int, eager: bool) -> Generator[np.ndarray]:
    """Rows in block order, without end.

    Chunks shrink towards the `expected` end, so that all threads finish together. Unless the run is `eager`,
    they also start small, so that one that stops early wastes little.
    """
    pending: deque[tuple[int, Future[np.ndarray]]] = deque()
    pool, sent = ThreadPoolExecutor(runner.threads), first
    try:
        while True:
            while not pending or (len(pending) < 2 * runner.threads and sent < expected):
                wanted = min(abs(expected - sent), expected if eager else sent // 4)
                steps = min(max(wanted // (runner.step_blocks * runner.threads), 1), runner.most_steps)
                pending.append((sent, pool.submit(runner.local_rows, sent, steps)))
                sent += steps * runner.step_blocks
            start, chunk = pending.popleft()
            yield runner.gathered(start, chunk.result())
    finally:
        pool.shutdown(cancel_futures=True)


def _expected_blocks(sampler: Sampler, datasets: int) -> int:
    return math.ceil(datasets / (sampler.lanes * sampler.acceptance))


def _steps(
    runner: ChunkRunner,
    chunks: Generator[np.ndarray],
    start: Position,
    datasets: int,
    enough: Callable[[Totals], bool] | None,
) -> Iterator[tuple[Position, Floats]]:
    """The position after each chunk, with the count of datasets before each of the chunk's blocks."""
    block, look, totals, _ = start
    for rows in chunks:
        # running[i] holds the totals before block `block + i`.
        running = np.cumsum(np.vstack([np.broadcast_to(totals, rows[0].shape), rows]), axis=0)
        counts = running[:, 0]
        under = int(np.searchsorted(counts, datasets)) - 1  # NaN sorts last, so it too ends the run
        while enough is not None and look <= block + under:
            totals = running[look - block]
            if totals[0] and enough(Totals(int(totals[0]), totals[1:])):
                yield Position(look, look, totals, finished=True), counts
                return
            look += look // 8 + 1
        if under < len(rows):
            chunks.close()
            block += under
            cut_short = on_own_thread(runner.local_rows, block, 1, datasets - int(counts[under]))
            last = runner.gathered(block, cut_short)[0]
            if np.isnan(last[0]):
                raise InputError(UNDEFINED)
            yield Position(block + 1, look, running[under] + last, finished=True), counts
            return
        block, totals = block + len(rows), running[-1]
        yield Position(block, look, totals), counts


def run(
    sampler: Sampler,
    tally: Tally,
    stream: Stream,
    datasets: int,
    enough: Callable[[Totals], bool] | None = None,
) -> Totals:
    """Tally `datasets` datasets, or fewer if `enough` says so at one of its looks."""
    job, recorder = Job(sampler.kernel, tally, stream), _recorder.get()
    saved = recorder.begin(job.fingerprint(), datasets) if recorder else None
    position = saved or Position(0, -(-_FIRST_LOOK // sampler.lanes), np.zeros(1))
    if not position.finished:
        runner = ChunkRunner(job, sampler.lanes, sampler.attempt_ns * sampler.lanes)
        done, may_stop = int(position.totals[0]), enough is not None
        expected = position.block + _expected_blocks(sampler, datasets - done)
        with (
            contextlib.closing(Progress(datasets, may_stop)) as progress,
            contextlib.closing(_chunks(runner, position.block, expected, eager=not may_stop)) as chunks,
        ):
            steps = _steps(runner, chunks, position, datasets, enough)
            for position, counts in steps:
                if recorder:
                    ends = np.fmin(counts[:: (len(counts) - 1) // len(runner.names)], position.totals[0])
                    shares = np.diff(ends).astype(np.int64).tolist()
                    recorder.advance(position, dict(zip(runner.names, shares, strict=True)))
                if not position.finished:
                    progress.update(int(position.totals[0]))
    return Totals(int(position.totals[0]), position.totals[1:])


def values_of(sampler: Sampler, stream: Stream, datasets: int) -> np.ndarray:
    """The float32 values of the very datasets that `run` would tally."""
    job, lanes = Job(sampler.kernel, Values(), stream), sampler.lanes
    runner = ChunkRunner(job, lanes, sampler.attempt_ns * lanes)
    values, filled = np.empty(datasets, np.float32), 0
    with contextlib.closing(_chunks(runner, 0, _expected_blocks(sampler, datasets), eager=True)) as chunks:
        while filled < datasets:
            used = Values.accepted(next(chunks)[:, 1:])[: datasets - filled]
            values[filled : filled + len(used)], filled = used, filled + len(used)
    if np.isnan(values).any():
        raise InputError(UNDEFINED)
    return values
