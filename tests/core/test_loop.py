"""The loop's promises: the same totals anywhere, exact counts, resuming, progress, and Ctrl-C."""

import json
import os
import signal
import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest

from jaxbounds.core import devices, progress
from jaxbounds.core.codes import Code
from jaxbounds.core.errors import InputError
from jaxbounds.core.loop import Position, recording, run
from jaxbounds.core.samplers import Draws, Kernel, Sampler
from jaxbounds.core.streams import Stream, threefry
from jaxbounds.core.tallies import Tally

LANES = 8
STREAM = Stream.of(5)


class Bytes(Kernel):
    """Lane i is byte i of the block's key, accepted if it is odd or a multiple of 4."""

    def draw(self, stream):
        value = jnp.repeat(stream.key, 4) >> jnp.tile(jnp.arange(0, 32, 8, jnp.uint32), 2) & np.uint32(255)
        return Draws(Code(None, value), value.astype(jnp.float32), value % np.uint32(4) != 2)


class Sum(Tally):
    def row(self, draws):
        return jnp.where(draws.accepted, draws.value, 0).sum(keepdims=True)


SAMPLER = Sampler(Bytes(), None, LANES, attempt_ns=1.0, acceptance=0.75)


def first_accepted(count, first_block=0):
    """What `Bytes` draws, by NumPy and without the loop."""
    high, low = np.divmod(np.arange(first_block, first_block + count, dtype=np.uint64), np.uint64(2**32))
    keys = np.stack(threefry(STREAM.key, high.astype(np.uint32), low.astype(np.uint32)), axis=1)
    values = keys.astype("<u4").view(np.uint8).ravel().astype(int)
    return values[values % 4 != 2][:count]


class Tape:
    def __init__(self, start=None, then=lambda: None):
        self.start, self.then, self.positions, self.drawn = start, then, [], 0

    def begin(self, fingerprint, datasets):
        return self.start

    def advance(self, position, shares):
        self.positions.append(position)
        self.drawn += sum(shares.values())
        self.then()


@pytest.mark.parametrize("width", [1, 4], ids=["as a CPU", "as an accelerator"])
@pytest.mark.parametrize("datasets", [1, 7, 8, 9, 5003])
def test_a_run_is_the_first_accepted_datasets(datasets, width, monkeypatch):
    monkeypatch.setattr(devices, "_width", lambda *_: width)
    with recording(tape := Tape()):
        totals = run(SAMPLER, Sum(), STREAM, datasets)
    assert (totals.datasets, totals.sums[0]) == (datasets, first_accepted(datasets).sum())
    assert tape.drawn == datasets


def test_blocks_past_32_bits_and_counts_near_1e12_are_exact():
    block, before, total = 2**32 - 100, 10**12 - 3001, 127 * 10**12 + 1
    with recording(Tape(Position(block, 2**40, np.array([before, total], np.float64)))):
        totals = run(SAMPLER, Sum(), STREAM, 10**12)
    assert totals.datasets == 10**12
    assert int(totals.sums[0]) == total + int(first_accepted(3001, block).sum())


@pytest.mark.parametrize("enough", [None, lambda totals: totals.sums[0] > 5e5], ids=["fixed", "stopping"])
def test_a_run_resumed_from_any_position_ends_the_same(enough, monkeypatch):
    with recording(tape := Tape()):
        whole = run(SAMPLER, Sum(), STREAM, 6000, enough)
    assert len(tape.positions) > 5 and (whole.datasets < 6000) == bool(enough)
    assert whole.sums[0] == first_accepted(whole.datasets).sum()
    monkeypatch.setattr(devices, "_width", lambda *_: 4)  # other chunks than the first time
    for position in tape.positions:
        with recording(rest := Tape(position)):
            resumed = run(SAMPLER, Sum(), STREAM, 6000, enough)
        assert (resumed.datasets, resumed.sums[0]) == (whole.datasets, whole.sums[0])
        assert rest.drawn == whole.datasets - position.totals[0]


class SometimesNaN(Bytes):
    def draw(self, stream):
        draws = super().draw(stream)
        return draws._replace(value=jnp.where(draws.value == 255, jnp.nan, draws.value))


def test_nan_is_an_error_exactly_when_it_is_among_the_datasets_of_the_run():
    sampler, values = Sampler(SometimesNaN(), None, LANES, 1.0), first_accepted(5000)
    clean = int(np.argmax(values == 255))
    with recording(tape := Tape()):
        assert run(sampler, Sum(), STREAM, clean).sums[0] == values[:clean].sum()
    assert tape.drawn == clean
    for datasets in (clean + 1, 10**12):
        with pytest.raises(InputError, match="NaN"):
            run(sampler, Sum(), STREAM, datasets)


def test_only_long_runs_show_progress_and_only_on_standard_error(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 1e9)
    run(SAMPLER, Sum(), STREAM, 5000)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with progress.silenced():
        run(SAMPLER, Sum(), STREAM, 5000)
    assert capsys.readouterr() == ("", "")
    run(SAMPLER, Sum(), STREAM, 5000)
    out, err = capsys.readouterr()
    assert not out and " of 5,000 datasets, " in err and err.endswith(" s left\n")


def test_ctrl_c_stops_a_run_within_the_chunks_under_way(monkeypatch):
    calls, local_rows = [], devices.ChunkRunner.local_rows
    monkeypatch.setattr(devices.ChunkRunner, "local_rows", lambda *call: calls.append(1) or local_rows(*call))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with (
            recording(Tape(then=lambda: signal.raise_signal(signal.SIGINT))),
            pytest.raises(KeyboardInterrupt),
        ):
            run(SAMPLER, Sum(), STREAM, 10**14)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(calls) <= 2 * os.cpu_count() + 2


ON_ONE_AND_FOUR = """
import json, jax, jaxbounds as jb
from jaxbounds.core.devices import using_devices
problem, found = jb.NoisyThreshold(thresholds=11), {1: [], 4: []}
for count in found:
    with using_devices(jax.devices()[:count]), jax.set_mesh(jax.make_mesh((2, 2), ("its", "own"))):
        for method in ("mc", "importance"):
            for effort in ({"datasets": 100_003}, {"rel_error": 0.03}):
                tail = jb.tail(problem, 60, 0.03, method=method, **effort)
                found[count].append([tail.datasets, tail.probability, tail.lower, tail.upper])
print(json.dumps([len(jax.devices()), found[1], found[4]]))
"""


def test_one_device_and_four_give_the_same_numbers_under_a_callers_mesh():
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    printed = subprocess.check_output([sys.executable, "-c", ON_ONE_AND_FOUR], env=environment, timeout=600)
    count, one, four = json.loads(printed)
    assert count == 4 and one == four
    assert all(datasets > 10_000 and 0 < probability < 1 for datasets, probability, *_ in one)
