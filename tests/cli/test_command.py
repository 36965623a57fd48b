"""Where a command simulates, its intervals miss with probability at most 1e-3 in all."""

import inspect
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import jaxbounds as jb
from jaxbounds.cli import main

COARSE = "verify threshold --p 0.8 --thresholds 21 --n 100"


def run(line, *more):
    return CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)


def rows_of(line, *more, status=0):
    result = run(line, *more, "--json")
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_penguins():
    """The truth is 0.03541 ± 0.00006."""
    path = jb.LossTable.example_path("penguins")
    assert all(
        row["lower"] < 0.03541 < row["upper"] for row in rows_of("verify table --n 200 --t 0.05", path)
    )
    assert "333 rows" in run("verify table --n 200 --t 0.9", path).stdout


def test_options_mirror_python():
    options = "--t 0.01,0.03 --t 0.05 --ties worst --theta-star 0.1 --method mc --datasets 2e4 --seed 7"
    rows = rows_of(
        f"{COARSE} {options} --statistic estimation --confidence 0.9 --bounds hoeffding_erm,bernstein_erm"
    )
    report = jb.verify(
        jb.NoisyThreshold(0.8, 0.1, 21, ties="worst"),
        100,
        t=[0.01, 0.03, 0.05],
        statistic="estimation",
        bounds=["hoeffding_erm", "bernstein_erm"],
        method="mc",
        datasets=20_000,
        confidence=0.9,
        key=7,
    )
    assert rows == json.loads(report.to_json())


@pytest.mark.parametrize(
    ("line", "truth"),
    [
        ("threshold --thresholds continuum --n 200 --t 0.08", 3.075726651e-4),
        ("threshold --thresholds -0.75,-0.25,0,0.5 --theta-star 0.1 --n 4 --t 0.2", 0.29189553),
        ("independent --risks 0.3,0.35,0.4,0.5 --n 100 --t 0.15", 2.67780822e-4),
        ("gaussian --means 0,1 --covariance 1,0,0,1 --n 2 --t 0.5", 0.158655254),
        ("gaussian --means 0,1 --covariance 1 --n 2 --t 0.5", 0.158655254),
        ("gaussian --means 0,1 --covariance 0.5,1.5 --n 2 --t 0.5", 0.158655254),
        ("squared --outcomes 0,1 --weights 7,3 --hypotheses 0.2,0.3,0.4 --n 501 --t 0.005", 1.468940242e-2),
    ],
)
def test_other_problems(line, truth):
    row = rows_of(f"verify {line}")[0]
    assert row["lower"] * (1 - 1e-7) <= truth <= row["upper"] * (1 + 1e-7)


def test_violation_exits_with_1(tmp_path):
    (tmp_path / "coin.csv").write_text("x;weight\n1;0,01\n-1;0,99\n")
    line = "verify table --n 1000 --t 0.08 --statistic sup_upper --decimal ,"
    line += " --bounds bernstein_uncentred,bernstein"
    assert [row["verdict"] for row in rows_of(line, tmp_path / "coin.csv", status=1)] == ["violated", "holds"]


@pytest.mark.parametrize("source", ["my_paper", "my_paper.py", "{}/my_paper.py"])
def test_users_own_problem_and_bound(source, tmp_path, monkeypatch):
    (tmp_path / "my_paper.py").write_text(
        "import sys, jaxbounds as jb\n"
        "print('loading', file=sys.stderr)\n"
        "problem = jb.NoisyThreshold(thresholds=21)\n"
        "claim = jb.bound(lambda facts, n, t: 0.1)\n"
    )
    monkeypatch.chdir(tmp_path.parent if "/" in source else tmp_path)
    source = source.format(tmp_path.name)
    result = run(f"verify custom {source}:problem --n 100 --t 0.03 --bounds {source}:claim --json")
    assert (result.exit_code, result.stderr) == (1, "loading\n")
    assert json.loads(result.stdout)[0]["probability"] == pytest.approx(0.1807261026)


def test_the_readers_advice_names_an_option_that_works(tmp_path):
    (tmp_path / "titled.csv").write_text("My results\na,b\n0,1\n1,0\n0,1\n")
    refused = run("verify table --n 3 --t 0.1", tmp_path / "titled.csv")
    assert refused.exit_code == 2 and "--skip-rows 1" in refused.stderr
    row = rows_of("verify table --n 3 --t 0.1 --skip-rows 1", tmp_path / "titled.csv")[0]
    assert row["lower"] - 1e-12 <= 7 / 27 <= row["upper"] + 1e-12


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{COARSE} --t 0.1 --p 0.5", "p must be above 0.5"),
        (f"{COARSE} --t 0.1 --n 0", "n must be at least 1"),
        (f"{COARSE} --t abc", "--t"),
        (f"{COARSE} --t 0,05", "comma"),
        (f"{COARSE} --t nan", "t[0]"),
        (f"{COARSE} --t 0.1 --statistic exces", "Did you mean 'excess'"),
        (f"{COARSE} --t 0.1 --seed -1", "--seed"),
        (f"{COARSE} --t 0.1 --plot tail.txt", ".png"),
        (f"{COARSE} --t 0.1 --plot no/such/tail.png", "no folder"),
        ("verify table missing.csv --n 10 --t 0.1", "missing.csv"),
        ("verify losses.csv --n 10 --t 0.1", "verify table 'losses.csv'"),
        ("verify --n 10 threshold", "a kind of problem comes first"),
        (f"{COARSE} --t 0.1 --bounds gone.py:claim", "no file 'gone.py'"),
        (f"{COARSE} --t 0.1 --bounds my-paper:claim", "file.py:name"),
        ("sample-size threshold --t 0.1", "--delta"),
        ("bounds hoefding", "Did you mean"),
    ],
)
def test_bad_input_exits_with_2(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(("error", "status"), [(MemoryError("full"), 3), (KeyboardInterrupt(), 130)])
def test_failures_have_their_own_status(monkeypatch, error, status):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("jaxbounds.verdicts.verification.measure", fail)
    result = run(f"{COARSE} --t 0.1")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (status, "", 1)


def test_sample_size():
    (row,) = rows_of("sample-size threshold --thresholds 5 --t 0.1 --delta 0.05 --bounds hoeffding_erm")
    assert row["true_n_lower"] <= row["true_n_upper"] < row["n"] == 922


def test_bounds_lists_the_catalogue():
    entries = {entry["name"]: entry for entry in rows_of("bounds")}
    assert set(entries) == {*jb.bounds.CATALOGUE, "empirical_bernstein"}
    assert "bernstein_uncentred  [FALSE" in run("bounds").stdout


def test_help_loads_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "jaxbounds", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in loaded and not loaded & {"numpy", "jax", "rich", "pandas", "matplotlib"}
    assert all(name in ran.stdout for name in ("verify", "sample-size", "bounds", "run", "report"))


def test_checking_nothing_is_no_success():
    result = run(f"{COARSE} --t 0.1 --bounds hoeffding")
    assert result.exit_code == 2 and "`statistic`" in result.stdout and "no bound applies" in result.stderr
    assert rows_of(f"{COARSE} --t 0.1 --bounds strongly_convex", status=2)[0]["verdict"] == "not applicable"
    assert len(rows_of(f"{COARSE} --t 0.1 --bounds hoeffding,hoeffding_erm", status=0)) == 2
    rows_of("sample-size independent --risks 0,1 --t 0.1 --delta 0.05 --bounds peeling", status=2)


@pytest.mark.parametrize(("name", "call"), [("verify", jb.verify), ("sample-size", jb.sample_size)])
def test_defaults_are_pythons(name, call):
    shown = {option.name: option.default for option in main.commands[name].commands["table"].params}
    for option in ("statistic", "method", "confidence", "key"):
        assert shown[option] == inspect.signature(call).parameters[option].default
