"""What a study computes, saves, reuses and refuses."""

import hashlib
import json
import sqlite3
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

import jaxbounds as jb
from jaxbounds.core.devices import ChunkRunner
from jaxbounds.core.shapes import using_few_shapes
from jaxbounds.methods.question import Effort
from jaxbounds.study import working
from jaxbounds.study.codec import decode, encode
from jaxbounds.study.results import read_results
from jaxbounds.study.store import Store
from jaxbounds.verdicts.judging import judge
from jaxbounds.verdicts.plan import Plan, measure


def swept(study, **keys):
    return study | {"sweep": study["sweep"] | keys}


def contents(folder="results"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("method", ["auto", "mc", "importance"])
def test_a_cell_covers_the_exact_value(method, study):
    """It would miss with probability 0.001."""
    problem = {"kind": "threshold", "p": 0.8, "thresholds": 21}
    keys = {"method": method, "problem": problem, "sweep": {"n": [100], "t": [0.03]}, "datasets": 100_000}
    for row in jb.run_study(study | keys).to_pandas().itertuples():
        assert row.lower - 1e-9 < 0.0362274193 < row.upper + 1e-9 and row.upper < 1.2 * row.lower


def test_a_wider_sweep_computes_only_the_new_cells_and_shares_the_budget_anew(study):
    few = jb.run_study(swept(study, n=[64], t=[0.09])).to_pandas()
    wider = jb.run_study(study)
    assert wider.computed == 3 and jb.run_study(study).computed == 0
    table = wider.to_pandas()
    assert table.equals(jb.run_study(study, "afresh").to_pandas())
    again = table[table["cell"] == few["cell"][0]].reset_index()
    assert again["probability"].equals(few["probability"])
    for rows, checks in ((few, 2), (table, 8)):
        hits = (rows["probability"] * 20_000).round()
        clopper_pearson = stats.beta.isf(0.001 / checks / 2, hits + 1, 20_000 - hits)
        np.testing.assert_allclose(rows["upper"], clopper_pearson, rtol=1e-6)


def test_cells_that_differ_in_t_share_their_datasets(study):
    assert sum(jb.run_study(study).metadata["shares"].values()) == 2 * 20_000


@pytest.mark.parametrize("method", ["mc", "importance"])
def test_a_cell_does_not_depend_on_the_rest_of_the_sweep(method, study):
    study |= {"method": method, "rel_error": 0.1, "datasets": 10**6}
    alone = jb.run_study(swept(study, n=[64], t=[0.03]), "alone").to_pandas()
    among = jb.run_study(swept(study, t=[0.09, 0.03]), "among").to_pandas().tail(2).reset_index()
    columns = ["cell", "probability", "datasets"]
    assert among[columns].equals(alone[columns]) and (alone["datasets"] < 10**6).all()
    assert ((among["upper"] - among["lower"]) / 2 <= 0.1 * among["probability"]).all()


def test_an_exact_cell_does_not_depend_on_what_its_neighbours_left_cached():
    study = {"problem": {"kind": "threshold"}, "n": 300, "bounds": "hoeffding_erm"}
    among = jb.run_study(study | {"t": [0.2, 0.01, 0.05], "delta": [1e-9, 0.05]}, "among").to_pandas()
    columns = ["cell", "method", "log10_probability", "true_radius"]
    for key, row in (("t", 2), ("delta", 4)):
        alone = jb.run_study(study | {key: 0.05}, key).to_pandas()
        assert among[columns].iloc[[row]].reset_index(drop=True).equals(alone[columns])


@pytest.mark.parametrize("method", ["mc", "importance"])
def test_a_cell_of_many_runs_resumes_after_every_interruption(method, study, monkeypatch):
    study |= {"method": method, "sweep": {"n": [60], "delta": [0.05]}, "datasets": 100_000}
    whole = jb.run_study(study, "whole")
    gathered, calls = ChunkRunner.gathered, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) % 3 == 0:
            raise KeyboardInterrupt
        return gathered(*arguments)

    monkeypatch.setattr(ChunkRunner, "gathered", interrupted)
    for stops in range(100):  # noqa: B007
        try:
            resumed = jb.run_study(study, save_every=1e6)
            break
        except KeyboardInterrupt:
            assert read_results("results")[1]["cells"]["missing"]
    assert stops > 2 and resumed.to_pandas().equals(whole.to_pandas())
    assert resumed.metadata["shares"] == whole.metadata["shares"]


def test_stored_measurements_give_the_same_rows():
    bounds = ["hoeffding_erm", "bernstein_erm", "hoeffding_erm_mean"]
    plan = Plan.of(jb.NoisyThreshold(thresholds=11), 60, t=[0.03, 2], delta=0.05, bounds=bounds, method="mc")
    with using_few_shapes():
        measured = measure(plan, Effort.of(20_000, None, 0.99, 0))
    assert judge(decode(encode(measured)), 1e-5).rows == judge(measured, 1e-5).rows


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seed": 1}, "`seed` was 0, and is now 1"),
        ({"name": "other"}, "another study, named 'mine'"),
        ({"problem": {"kind": "threshold", "thresholds": 11, "p": 0.7}}, "`p` was not set"),
        ({"bounds": ["hoeffding_erm"]}, "`bounds` was"),
        ({"datasets": 30_000}, "`datasets` was 20000"),
        ({"sweep": {"n": [60, 62], "t": [0.03, 0.09]}}, "2 cells that this sweep leaves out"),
    ],
)
def test_another_study_is_refused_and_nothing_changes(change, said, study):
    jb.run_study(study | {"name": "mine"})
    before = contents()
    with pytest.raises(jb.InputError, match=said):
        jb.run_study(study | change)
    assert contents() == before


def test_narrowing_keeps_what_was_saved(study):
    jb.run_study(study)
    assert len(jb.run_study(swept(study, n=[60]), narrow=True).to_pandas()) == 4
    assert jb.run_study(swept(study, n=[60])).computed == jb.run_study(study).computed == 0


def test_files_that_are_not_a_studys_are_left_alone(study):
    for name in ("results.parquet", "cells.sqlite", "other"):
        Path(name).mkdir()
        Path(name, name).write_text("precious" * 100)
    with sqlite3.connect("other/cells.sqlite") as other:
        other.execute("CREATE TABLE precious (x)")
    other.close()
    for name in ("results.parquet", "cells.sqlite", "other"):
        before = contents(name)
        with pytest.raises(jb.InputError, match=name):
            jb.run_study(study, name)
        assert contents(name) == before


def test_a_second_writer_in_the_same_process_is_refused(study):
    Path("results").mkdir()
    first = Store(Path("results"), 1)
    with pytest.raises(jb.InputError, match="another process is writing"):
        jb.run_study(study)
    first.close()
    assert jb.run_study(study).computed == 4


def test_a_failed_cell_is_recorded_and_tried_again(study, command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            working, "measure", lambda plan, effort: 1 / 0 if 60 in plan.ns else measure(plan, effort)
        )
        result = command("run", "study.toml", study=study)
    assert result.exit_code == 3 and "2 failed: ZeroDivisionError" in result.stdout
    table = pq.read_table("results/results.parquet").to_pandas()
    assert (table["verdict"] == "failed").tolist() == (table["n"] == 60).tolist() == [True] * 2 + [False] * 4
    assert command("report").exit_code == 0 and "ZeroDivisionError" in Path("results/report.html").read_text()
    result = command("run", "study.toml")
    assert result.exit_code == 0 and "2 computed now" in result.stdout


def test_results_say_what_reproduces_them_and_a_changed_file_is_refused(study, command):
    data = Path("losses.csv")
    data.write_text("a,b\n0,1\n1,0\n0,0\n0,1\n")
    study |= {"seed": 7, "problem": {"kind": "table", "path": "losses.csv"}, "sweep": {"n": [9], "t": [0.1]}}
    assert command("run", "study.toml", study=study).exit_code == 0
    metadata = json.loads(pq.read_metadata("results/results.parquet").metadata[b"jaxbounds"])
    assert (metadata["format_version"], metadata["seed"], metadata["study"]) == (1, 7, study)
    assert metadata["inputs"] == {"losses.csv": hashlib.sha256(data.read_bytes()).hexdigest()}
    assert metadata["runs"][0]["versions"]["numpy"] == np.__version__ and metadata["runs"][0]["devices"]
    data.write_text("a,b\n0,1\n1,0\n0,0\n1,1\n")
    result = command("run", "study.toml")
    assert result.exit_code == 2 and "another version of the file 'losses.csv'" in result.stderr


def test_swept_keys_become_columns(study):
    del study["method"], study["problem"]["thresholds"]
    sweep = {"n": [60], "t": [0.03], "method": ["mc"], "thresholds": [11, [-0.5, 0, 0.5]], "p": [0.8, 1]}
    table = jb.run_study(study | {"sweep": sweep, "bounds": "hoeffding_erm"}).to_pandas()
    assert table["thresholds"].tolist() == ["11", "11", "[-0.5, 0, 0.5]", "[-0.5, 0, 0.5]"]
    assert table["p"].tolist() == [0.8, 1.0] * 2 and set(table["sweep_method"]) == {"mc"}


def test_progress_shows_the_time_left(study, command, monkeypatch):
    monkeypatch.setattr("jaxbounds.core.progress._QUIET_SECONDS", 0)
    result = command("run", "study.toml", study=study)
    assert (
        " of 4 cells, " in result.stderr and result.stderr.endswith(" left\n") and "left" not in result.stdout
    )
