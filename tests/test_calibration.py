"""The short form of benchmarks/calibration.py. Its false-alarm rate is under 1 in 10,000 seeds."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from calibration_cases import CASES
from calibration_checks import EFFORTS, PLANTS, Record, calibrate

from jaxbounds.core.shapes import using_few_shapes

CASE = CASES["0-1 table"]
# One statistic alone can be blind to a tie rule or to a repeated key. These share a kernel.
GAPS = ["gap", "reverse_gap"]


@pytest.fixture(scope="module")
def laws():
    return CASE.laws()


def record_of(laws, method, summarised=()):
    with using_few_shapes():
        return calibrate(CASE.problem(), {each: laws[each] for each in GAPS}, method, summarised)


@pytest.mark.parametrize("method", ["exact", "auto", "mc", "importance"])
def test_methods_are_calibrated(laws, method):
    record = record_of(laws, method, summarised=["gap"])
    assert (record.statistics, record.long_runs, record.all_faults()) == (2, 4, [])


@pytest.mark.parametrize("method", ["mc", "importance"])
@pytest.mark.parametrize("plant", PLANTS)
def test_planted_faults_are_caught(laws, plant, method):
    with PLANTS[plant]:
        assert record_of(laws, method).all_faults()


def test_a_refusal_or_an_idle_interval_is_a_fault(laws):
    record = calibrate(CASES["continuum"].problem(), {"gap": laws["gap"]}, "splitting")
    assert "refused" in record.all_faults()[0]
    (record := Record()).long_run("tail", SimpleNamespace(lower=0, upper=1), (0.2, 0.2), widest=0.01)
    assert "too wide" in record.all_faults()[0]


def test_the_page_has_a_row_for_every_problem_and_method():
    page = (Path(__file__).parents[1] / "docs" / "calibration.md").read_text(encoding="utf-8")
    assert all(f"\n| {name} | {method} | " in page for name in CASES for method in EFFORTS)
