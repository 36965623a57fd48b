"""Measuring the cells that are missing, on one host or on several."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator

import jax

from ..core.devices import using_devices
from ..core.errors import InputError
from ..core.hosts import HostLost, Hosts
from ..core.loop import recording
from ..core.progress import Progress, silenced
from ..core.shapes import using_few_shapes
from ..methods.question import Effort
from ..verdicts.plan import Plan, measure
from .codec import encode
from .journal import Journal
from .plan import MAX_CELLS, Cell, Study
from .store import Record, SaveFailed, Store

_GROUPS_PER_HOST = 4  # between two meetings of the hosts
_ALONE_SECONDS = 1.0  # a run that takes longer is worth sharing among the hosts
_MOST_IN_GROUP = 1000
# Up to this effort, a kernel of its own would take a cell longer to compile than padding costs.
_SHORT_DATASETS, _SHORT_REL_ERROR = 3_000_000, 0.01


class _TooLongAlone(BaseException):
    pass


def _has_fixed_effort(cell: Cell) -> bool:
    return "datasets" in cell.values and "rel_error" not in cell.values


def _groups(cells: Iterable[Cell]) -> Iterator[list[Cell]]:
    """Cells that one run serves with the very counts that each would get alone."""

    def shared(cell: Cell) -> object:
        values = cell.values
        fixed = values["method"] == "mc" and _has_fixed_effort(cell)
        return (cell.stream, values["datasets"]) if fixed and "t" in values else cell.key

    for _, alike in itertools.groupby(cells, shared):
        while group := list(itertools.islice(alike, _MOST_IN_GROUP)):
            yield group


def _measured(study: Study, plan: Plan, cells: list[Cell]) -> list[bytes]:
    values = cells[0].values
    # Runs stop by the least share of the budget that a cell can have, so no wider sweep widens them too far.
    confidence = 1 - max((1 - study.confidence) / MAX_CELLS, 1e-15)
    effort = Effort.of(values.get("datasets"), values.get("rel_error"), confidence, cells[0].stream)
    short = (effort.datasets or 0) <= _SHORT_DATASETS and (effort.rel_error or 1) >= _SHORT_REL_ERROR
    with (
        using_few_shapes(short),
        study.inputs.running_code() if study.inputs.has_code else contextlib.nullcontext(),
    ):
        rows = measure(plan, effort)
    each = len(rows) // len(cells)
    return [encode(rows[start : start + each]) for start in range(0, len(rows), each)]


class Worker:
    """Every host runs one over the same cells. Only the first has a store.

    Hosts take short cells in turn, and share the blocks of long ones. Results do not depend on which it is.
    """

    def __init__(self, study: Study, hosts: Hosts, store: Store | None, check: Callable[[], None]) -> None:
        self._study, self._hosts, self._store, self._check = study, hosts, store, check
        self._journal: Journal | None = None
        self._under_way: dict[str, Record] = {}
        self.computed = 0

    def work(self) -> None:
        saved, store = None, self._store
        if store:
            finished = store.keys("measurements")
            missing = bytes(cell.key not in finished for cell in self._study.cells())
            saved = missing, [store.get(key) for key in store.keys("positions")], self._study.builds
        missing, under_way, builds = self._hosts.exchange("saved work", saved)[0]
        self._study.continue_from(builds)
        self._under_way = {record[0]: Record(*record) for record in under_way}
        self._before = self._study.size - sum(missing)
        groups = _groups(itertools.compress(self._study.cells(), missing))
        with contextlib.nullcontext() if store else silenced():
            self._progress = Progress(self._study.size, False, "cells")
        try:
            with silenced():
                while batch := list(itertools.islice(groups, _GROUPS_PER_HOST * self._hosts.count)):
                    for group in self._dealt(batch) if 1 < self._hosts.count <= len(batch) else batch:
                        self._shared(group)
        finally:
            self._progress.close()
            if store:
                store.put([self._journal.record()] if self._journal else [])
                store.save()

    def _dealt(self, batch: list[list[Cell]]) -> list[list[Cell]]:
        """Each host tries some groups alone. Returns those that proved long."""
        mine: list[Record] = []
        for place, group in enumerate(batch):
            # The deal shifts by one each round, or a host could get every cell of the costliest setting.
            if sum(divmod(place, self._hosts.count)) % self._hosts.count == self._hosts.index:
                self._keep(records := self._attempt(group, alone=True))
                mine += records
        for sender, sent in enumerate(self._hosts.exchange("short cells", mine)):
            if sender != self._hosts.index:
                self._keep([Record(*each) for each in sent])
        return [group for group in batch if _is_paused(self._under_way.get(group[0].key))]

    def _shared(self, group: list[Cell]) -> None:
        self._keep(self._attempt(group, alone=False))
        self._hosts.exchange(f"the end of cell {group[0].key}", None)

    def _attempt(self, group: list[Cell], alone: bool) -> list[Record]:
        first_chunks: dict[int, float] = {}
        may_stop = not _has_fixed_effort(group[0])

        def advanced(journal: Journal) -> None:
            self._check()
            if self._store and self._store.due():
                self._store.put([journal.record()])
            # Until a cell is done, all that is known of the time left is a run's cap.
            done = self._before + self.computed + len(group) * journal.fraction
            self._progress.update(done, at_most=may_stop and not self.computed)
            now = time.monotonic()
            if alone and now - first_chunks.setdefault(journal.runs, now) > _ALONE_SECONDS:
                raise _TooLongAlone

        self._check()
        self._journal = journal = Journal(self._under_way.pop(group[0].key, Record(group[0].key)), advanced)
        try:
            plan = self._study.plan(group)  # first: a host may or may not have the problem built already
            with recording(journal), using_devices(None, None if alone else self._hosts):
                found = _measured(self._study, plan, group)
            records = [Record(cell.key, each) for cell, each in zip(group, found, strict=True)]
            records[0] = records[0]._replace(shares=journal.record().shares)
        except _TooLongAlone:
            records = [journal.record()]
        except (HostLost, SaveFailed):
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            records = [Record(cell.key, error=f"{cause:.2000}" or "failed") for cell in group]
            if isinstance(error, MemoryError | jax.errors.JaxRuntimeError):  # it may pass on another machine
                records[0] = journal.record()._replace(error=records[0].error)
        self._journal = None
        return records

    def _keep(self, records: list[Record]) -> None:
        if self._store:
            self._store.note_inputs(self._study.inputs.hashes)  # users' code may have read more files
            self._store.put(records)
        self._under_way.update({record.key: record for record in records if _is_paused(record)})
        self.computed += sum(not _is_paused(record) for record in records)
        self._progress.update(self._before + self.computed)


def _is_paused(record: Record | None) -> bool:
    return record is not None and record.measurements is None and record.error is None
