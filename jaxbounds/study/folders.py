"""A results folder belongs to one study. It may grow there; nothing else may take its place."""

import datetime
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.errors import InputError
from .keys import canonical
from .plan import Study
from .results import RESULTS_FILE
from .store import STORE_FILE, Store

_LIBRARIES = ("jax", "jaxlib", "numpy", "scipy")


def opened(folder: Path, save_every: float) -> Store:
    if (folder / RESULTS_FILE).exists() and not (folder / STORE_FILE).exists():
        raise InputError(
            f"{str(folder)!r} holds a {RESULTS_FILE} without its {STORE_FILE}; use another folder"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot make the folder {str(folder)!r}: {error.strerror}") from None
    return Store(folder, save_every)


def _settled(study: Study) -> dict[str, Any]:
    return study.axes | {"bounds": list(study.bounds or ["all that apply"])}


def _differences(before: dict[str, list[Any]], now: dict[str, list[Any]]) -> str:
    found = []
    for key in before | now:
        old, new = ({canonical(each) for each in side.get(key, [])} for side in (before, now))
        if old - new or not old or (key == "bounds" and old != new):
            was, has = (f"{str(side[key])[1:-1]:.60}" if key in side else "not set" for side in (before, now))
            found.append(f"`{key}` was {was}, and is now {has}")
    return "; ".join(found) or "the problem that your code builds has changed"


def _refusal(study: Study, store: Store, narrow: bool) -> str | None:
    saved = store.started()
    if not saved:
        return None
    name, new_name = store.note("study").get("name"), study.content.get("name")
    if name and new_name and name != new_name:
        return f"another study, named {name!r}"
    for file, digest in store.note("inputs").items():
        if file not in study.inputs.hashes and (study.inputs.folder / file).is_file():
            study.inputs.file(file)  # one that users' code reads only once a cell runs
        if study.inputs.hashes.get(file, digest) != digest:
            return f"results from another version of the file {file!r}"
    kept = saved.intersection(cell.key for cell in study.cells())
    changes = _differences(store.note("axes"), _settled(study))
    if not kept:
        return f"another study: {changes}"
    if not narrow and (lost := len((saved - set(store.note("set aside"))) - kept)):
        return (
            f"{lost:,} cells that this sweep leaves out: {changes}. "
            "With --narrow they stay saved, but leave the table"
        )
    return None


def claim(study: Study, store: Store, folder: Path, narrow: bool, devices: list[str]) -> None:
    """Refuse a folder that holds other work. Else note there what reproduces this run."""
    builds = store.note("builds") or {}
    study.continue_from(builds)
    if reason := _refusal(study, store, narrow):
        raise InputError(f"{str(folder)!r} holds {reason}. Nothing was changed; give another --out folder")
    saved = store.started()
    versions = {"jaxbounds": __version__, "python": platform.python_version()}
    run = {
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": versions | {name: importlib.metadata.version(name) for name in _LIBRARIES},
        "devices": devices,
    }
    notes = {
        "study": study.content,
        "axes": _settled(study),
        "inputs": (store.note("inputs") if saved else {}) | study.inputs.hashes,
        "builds": builds | study.builds,
        "runs": [*(store.note("runs") if saved else []), run],
        "set aside": sorted(saved.difference(cell.key for cell in study.cells())),
    }
    store.write_notes(**notes)
