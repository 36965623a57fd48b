"""Set one method's answers beside the truth, and plant faults that this must catch."""

import contextlib
import dataclasses
from unittest import mock

from calibration_cases import SURE, N
from scipy import stats

import jaxbounds as jb
from jaxbounds.core.devices import Job
from jaxbounds.core.streams import Stream
from jaxbounds.core.tallies import Exceedances
from jaxbounds.statistics.ties import preference

CONFIDENCE, DELTA, LONGEST_RUN = 0.95, 0.03, 4 * 10**6
# By method: the tail aimed at, the keys of a cell, and the relative errors of its short and long runs.
EFFORTS = {
    "exact": (0.2, 1, 0.05, 0.007),
    "auto": (0.2, 12, 0.05, 0.05),
    "mc": (0.2, 12, 0.05, 0.007),
    "importance": (0.01, 12, 0.1, 0.007),
    "splitting": (0.01, 4, 0.2, 0.2),
}


@dataclasses.dataclass
class Record:
    """What one method did on one problem."""

    statistics: int = 0
    intervals: int = 0
    covered: int = 0
    violated: int = 0
    long_runs: int = 0
    faults: list = dataclasses.field(default_factory=list)

    def long_run(self, name, found, truth, widest):
        self.long_runs += 1
        interval = f"{name}: [{found.lower:.6g}, {found.upper:.6g}]"
        if not _meet(found.lower, found.upper, truth):
            self.faults.append(f"{interval} misses {sum(truth) / 2:.6g}")
        elif not found.upper - found.lower <= widest:
            self.faults.append(f"{interval} is too wide to check anything")

    @contextlib.contextmanager
    def asking(self, name, may_refuse):
        try:
            yield
        except jb.Unavailable as refusal:
            if not may_refuse:
                self.faults.append(f"{name} was refused: {refusal}")

    def all_faults(self):
        counts = {"intervals miss": self.intervals - self.covered, "false violations": self.violated}
        return self.faults + [
            f"{count} {name} in {self.intervals}"
            for name, count in counts.items()
            if stats.binom.sf(count - 1, self.intervals, 1 - CONFIDENCE) < SURE
        ]


def _meet(lower, upper, truth):
    return lower <= truth[1] and truth[0] <= upper


def _check_tail(record, problem, statistic, law, method):
    chance, keys, short, long = EFFORTS[method]
    t, first_key = law.point_near(chance), 100 * record.statistics
    truth, options = law.tail(t), {"t": t, "statistic": statistic, "method": method}
    if method != "exact" and law.draws < float("inf"):
        # The exact law is sharper than a simulated truth, against which it is checked in its own row.
        with contextlib.suppress(jb.Unavailable):
            sharp = jb.tail(problem, N, **options | {"method": "exact"})
            truth = sharp.lower, sharp.upper
    cap = {} if method == "splitting" else {"datasets": LONGEST_RUN}
    found = jb.tail(problem, N, rel_error=long, confidence=1 - SURE, key=first_key + 99, **cap, **options)
    record.long_run(f"tail of {statistic}", found, truth, widest=10 * long * truth[1])
    record.statistics += 1

    attained = jb.bound(lambda facts, n, t: truth[1], statistic=statistic, strict=True)
    rows = [
        jb.verify(
            problem, N, bounds=attained, rel_error=short, confidence=CONFIDENCE, key=key, **options
        ).rows[0]
        for key in range(first_key, first_key + (keys if found.datasets else 1))
    ]
    record.intervals += len(rows)
    record.covered += sum(_meet(row["lower"], row["upper"], truth) for row in rows)
    record.violated += sum("violated" in row["verdict"] for row in rows)
    # A perfect tilt has no variance, so that keys then rightly agree.
    if found.effective_sample_size < 0.99 * found.datasets and len({row["probability"] for row in rows}) == 1:
        record.faults.append(f"tail of {statistic}: every key gives the same estimate")


def calibrate(problem, laws, method, summarised=(), may_refuse=False):
    """Check a tail of each statistic in `laws`, and the radius and the mean of those in `summarised`."""
    record = Record()
    for statistic, law in laws.items():
        with record.asking(f"tail of {statistic}", may_refuse):
            _check_tail(record, problem, statistic, law, method)
    for statistic in summarised:
        law, options = laws[statistic], {"statistic": statistic, "method": method, "confidence": 1 - SURE}
        options |= {"rel_error": 0.2} if method == "splitting" else {"datasets": 200_000}
        span = law.values[-1] - law.values[0]
        with record.asking(name := f"radius of {statistic}", may_refuse):
            record.long_run(name, jb.radius(problem, N, DELTA, **options), law.radius(DELTA), span / 2)
        # Splitting measures no mean, and importance sampling only a bounded one.
        with record.asking(
            name := f"mean of {statistic}", may_refuse or method in ("splitting", "importance")
        ):
            record.long_run(name, jb.expectation(problem, N, **options), law.expectation(), span / 20)
    return record


class _RepeatingJob(Job):
    def row(self, high, low, limit):
        return super().row(high, 0 * low, limit)


_sums, _stream_of = Exceedances.sums, Stream.of

PLANTS = {
    "bias": mock.patch.object(Exceedances, "sums", lambda tally, totals: 1.01 * _sums(tally, totals)),
    "ties": mock.patch(
        "jaxbounds.problems.finite_class.samplers.preference",
        lambda rule, gaps: len(gaps) - 1 - preference(rule, gaps),
    ),
    "key-in-run": mock.patch("jaxbounds.core.devices.Job", _RepeatingJob),
    "key-across-runs": mock.patch.object(Stream, "of", lambda key: _stream_of(0)),
}
