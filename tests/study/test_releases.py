"""A folder outlives the release that began it."""

import shutil
from pathlib import Path

import pytest

import jaxbounds as jb
from jaxbounds.study import releases
from jaxbounds.study.journal import Journal
from jaxbounds.study.results import read_results

STORED = Path(__file__).with_name("format_1")


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: monkeypatch.setattr(releases, "_source_digest", lambda: "later")


def test_a_stored_folder_opens_whole():
    """It was written by other kernels. If this fails, mend the code or start format 2: do not remake it."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    before, metadata = read_results("results")
    after = jb.run_study("study.toml")
    assert after.metadata["cells"] == metadata["cells"] == {"done": 16, "failed": 2, "missing": 0}
    assert after.computed == 2  # only the failed cells are tried again
    table = after.to_pandas()
    for column in ("cell", "method", "datasets", "verdict"):
        assert table[column].equals(before[column])
    for column in ("probability", "expectation", "true_radius", "lower", "upper"):
        assert table[column].tolist() == pytest.approx(before[column].tolist(), nan_ok=True)


def test_a_paused_run_starts_again_under_another_release(study, upgrade, monkeypatch):
    study |= {"datasets": 500_000, "sweep": {"n": [60], "t": [0.03]}}
    advance = Journal.advance

    def interrupted(*arguments):
        advance(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "advance", interrupted)
        jb.run_study(study, "same")
    shutil.copytree("same", "later")
    drawn = sum(read_results("same")[1]["shares"].values())
    assert 0 < drawn < 500_000 == sum(jb.run_study(study, "same").metadata["shares"].values())
    upgrade()
    assert sum(jb.run_study(study, "later").metadata["shares"].values()) == drawn + 500_000


def test_another_release_may_lay_out_a_problem_otherwise_but_not_change_it(upgrade, monkeypatch):
    Path("mine.py").write_text(
        "import json, os, jaxbounds as jb\nmake = lambda: jb.LossTable(json.loads(os.environ['LOSSES']))\n"
    )

    def computed(losses):
        monkeypatch.setenv("LOSSES", str(losses))
        study = {"problem": {"kind": "mine:make"}, "n": 5, "t": 0.1, "bounds": "hoeffding_erm"}
        return jb.run_study(study).computed

    rows = [[0, 1], [0, 1], [1, 0]]
    assert computed(rows) == 1
    upgrade()
    with pytest.raises(jb.InputError, match="the problem that your code builds has changed"):
        computed([*rows, [0, 1]])
    assert computed(rows[::-1]) == computed(rows[::-1]) == 0
    with pytest.raises(jb.InputError, match="the problem that your code builds has changed"):
        computed([rows[0], rows[2], rows[1]])  # within one release, the arrays must be equal
