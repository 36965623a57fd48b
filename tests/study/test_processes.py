"""Short forms of benchmarks/study.py: real processes, killed and resumed."""

import runpy
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the trials use /proc and prlimit")
ROOT = Path(__file__).parents[2]


@pytest.fixture
def trials(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/study.py")))


def test_sigkill(trials, tmp_path):
    trials.kills(trials.Trial(tmp_path, "importance", 1_000_000, n=60), count=2)


def test_a_full_disk(trials, tmp_path):
    trials.disk(trials.Trial(tmp_path, "mc", 20_000))


def test_four_devices_and_two_processes(trials, tmp_path):
    trials.devices(trials.Trial(tmp_path, "mc", 2_000_000))


def test_a_lost_process(trials, tmp_path):
    trial = trials.Trial(tmp_path, "mc", 0, n=60)
    trial.write(datasets=40_000_000)  # one run, which the two processes share
    trials.lost(trial, victims=(1,))
    assert {name.partition(",")[0] for name in trial.shares("lost")} == {"process 0", "process 1"}


def test_sigterm_saves_and_the_lock_goes_with_the_process(trials, tmp_path, command):
    trial = trials.Trial(tmp_path, "mc", 10**13, n=60)
    with trial.started("out", "--save-every=1e6") as process:
        while " cells, " not in process.stderr.readline():  # progress: the short cells may be done
            assert process.poll() is None
        second = command("run", "study.toml", "--out", "out")
        assert second.exit_code == 2 and "another process is writing" in second.stderr
        assert trial.saved("out", "key") == 0
        process.send_signal(signal.SIGTERM)
        assert "run the same command again" in trials.ended(process, 143)
    assert trial.saved("out", "positions") + trial.saved("out", "measurements") > 0
    assert sum(trial.shares("out").values()) > 0
    trial.write(datasets=20_000)
    assert command("run", "study.toml", "--out", "out", "--narrow").exit_code == 0
