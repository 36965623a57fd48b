"""Progress of a long run, on standard error. The clock is read for display only."""

import contextlib
import sys
import time
from collections.abc import Iterator
from contextvars import ContextVar

_QUIET_SECONDS = 3.0
_shown: ContextVar[bool] = ContextVar("progress", default=True)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    token = _shown.set(False)
    try:
        yield
    finally:
        _shown.reset(token)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


class Progress:
    """One line that is rewritten on a terminal, and an occasional new line in a log."""

    def __init__(self, total: int, may_stop_early: bool, unit: str = "datasets") -> None:
        self._total = total
        self._may_stop_early, self._of = may_stop_early, f"{'at most ' * may_stop_early}{total:,} {unit}"
        self._due = time.monotonic() + _QUIET_SECONDS if _shown.get() else float("inf")
        self._first: tuple[float, float] | None = None
        self._line_open = False

    def update(self, done: float, at_most: bool = False) -> None:
        now = time.monotonic()
        if self._first is None:  # the rate is taken from here on, which leaves out compiling
            self._first, self._due = (now, done), max(self._due, now + _QUIET_SECONDS / 3)
        start, done_before = self._first
        if now <= self._due or done <= done_before:
            return
        rate = (done - done_before) / (now - start)
        left = f"{'at most ' * at_most}{_duration((self._total - done) / rate)} left"
        # The cap of a run that stops early is no forecast: most end far sooner.
        outlook = "until the interval is narrow enough" if self._may_stop_early else left
        line = f"{int(done):,} of {self._of}, {float(f'{rate:.3g}'):,.10g}/s, {outlook}"
        self._line_open = sys.stderr.isatty()
        sys.stderr.write(f"\r\x1b[K{line}" if self._line_open else f"{line}\n")
        sys.stderr.flush()
        self._due = now + (0.2 if self._line_open else 15.0)

    def close(self) -> None:
        if self._line_open:
            sys.stderr.write("\r\x1b[K")
