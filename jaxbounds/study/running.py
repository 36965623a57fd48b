"""Run a study, or go on with it."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
from jax.experimental.compilation_cache import compilation_cache

from ..core.defaults import DEFAULT_PATIENCE, DEFAULT_SAVE_EVERY
from ..core.errors import InputError
from ..core.hosts import Hosts, together
from . import folders
from .plan import Study
from .releases import release
from .results import StudyResults, write_results
from .working import Worker


class Terminated(SystemExit):
    """SIGTERM arrived. Left uncaught, it ends the process with the usual status."""


@contextlib.contextmanager
def _stopping_at_sigterm() -> Iterator[Callable[[], None]]:
    """Gives a check to call now and then: Python drops an exception that is raised inside a finaliser."""
    asked = False

    def check() -> None:
        if asked:
            raise Terminated(128 + signal.SIGTERM)

    def handle(*_: object) -> None:
        nonlocal asked
        if not asked:  # a second signal must not cut the saving short
            asked = True
            check()

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, handle) or signal.SIG_DFL
            )
        yield check


@contextlib.contextmanager
def _cached_compilation() -> Iterator[None]:
    """JAX's persistent cache, unless one is set up. It holds code, so it stays out of the results."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "jaxbounds"
    settings = {"jax_compilation_cache_dir": str(folder), "jax_persistent_cache_min_compile_time_secs": 0.1}
    with contextlib.ExitStack() as stack:
        if jax.config.values["jax_compilation_cache_dir"] is None:
            stack.callback(compilation_cache.reset_cache)
            for name, value in settings.items():
                stack.callback(jax.config.update, name, jax.config.values[name])
                jax.config.update(name, value)
            compilation_cache.reset_cache()
        yield


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] = "results",
    *,
    narrow: bool = False,
    save_every: float = DEFAULT_SAVE_EVERY,
    patience: float = DEFAULT_PATIENCE,
) -> StudyResults:
    """Run `verify` on every cell of a sweep that `out` does not hold yet, and write `results.parquet` there.

    `study` is a TOML file, or a dict with the same keys. Work is saved every `save_every` seconds, at Ctrl-C
    and at SIGTERM. A cell that fails is recorded, and tried again by the next call. `narrow` lets a sweep
    leave out cells that are saved. The chance that any verdict of the study is wrong is at most
    1 − confidence. Under `jax.distributed`, every process makes this call, and gives up on another that is
    silent for `patience` seconds.

    >>> import tempfile, jaxbounds as jb
    >>> study = {"problem": {"kind": "threshold", "thresholds": 21}, "n": [100, 200], "t": 0.2}
    >>> with tempfile.TemporaryDirectory() as out:
    ...     table = jb.run_study(study | {"bounds": "hoeffding_erm", "rel_error": 0.5}, out).to_pandas()
    >>> table["verdict"].tolist()
    ['vacuous', 'holds']
    """
    with _stopping_at_sigterm() as check, together(patience) as hosts, _cached_compilation():
        checked, folder = Study(study), Path(out)
        devices = _met(checked, hosts)
        if hosts.index:
            (worker := Worker(checked, hosts, None, check)).work()
            metadata = None
        else:
            with contextlib.closing(folders.opened(folder, save_every)) as store:
                folders.claim(checked, store, folder, narrow, devices)
                worker = Worker(checked, hosts, store, check)
                try:
                    worker.work()
                except BaseException:
                    with contextlib.suppress(OSError):  # the table can be made again from the store
                        write_results(checked, store, folder)
                    raise
                metadata = write_results(checked, store, folder)
        return StudyResults(folder, hosts.exchange("the end", metadata)[0], worker.computed)


def _met(study: Study, hosts: Hosts) -> list[str]:
    """The devices of all hosts, once it is clear that they have the same code and study."""
    mine = [
        f"process {hosts.index}, {each.platform} {each.id}: {each.device_kind}"
        for each in jax.local_devices()
    ]
    met = hosts.exchange("the study", (release(), study.digest(), mine))
    codes, digests, devices = zip(*met, strict=True)
    if len(set(codes)) > 1:
        raise InputError("the processes run different versions of jaxbounds or JAX, or differ in x64")
    if len(set(digests)) > 1:
        raise InputError("the processes were given different studies, or different copies of its files")
    return [name for each in devices for name in each]
