"""A study's saved work: one SQLite file, which gives atomic writes and a lock that dies with its process."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError

STORE_FILE = "cells.sqlite"
FORMAT_VERSION = 1
_APPLICATION = 0x4A584244
_TABLES = (
    "CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT)",
    "CREATE TABLE cells (key TEXT PRIMARY KEY, measurements BLOB, error TEXT, positions BLOB, shares TEXT)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class SaveFailed(OSError):
    """The disk refused a write. What was saved before is intact."""


class Record(NamedTuple):
    """A cell that is finished, failed, or under way."""

    key: str
    measurements: bytes | None = None
    error: str | None = None
    positions: bytes | None = None  # of its runs so far
    shares: str = "{}"  # JSON: the datasets that each device drew


class Store:
    """Records are held back for up to `save_every` seconds, and then written in one transaction."""

    def __init__(self, folder: Path, save_every: float) -> None:
        self._path, self._save_every = folder / STORE_FILE, save_every
        self._unsaved: dict[str, Record] = {}
        self._saved_at, self._inputs_noted = time.monotonic(), 0
        with self._explained():
            self._database = sqlite3.connect(self._path, timeout=0, isolation_level=None)
            try:
                self._claim()
            except BaseException:
                self._database.close()
                raise

    def _claim(self) -> None:
        # In this mode, the lock that a transaction takes is kept until the connection closes.
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        with self._transaction():
            if not self._one("SELECT count(*) FROM sqlite_master"):
                for statement in _TABLES:
                    self._database.execute(statement)
        marks = self._one("PRAGMA application_id"), self._one("PRAGMA user_version")
        if marks != (_APPLICATION, FORMAT_VERSION):
            raise InputError(f"{str(self._path)!r} is not in format {FORMAT_VERSION} of jaxbounds' studies")

    def _one(self, query: str, *values: Any) -> Any:
        return (self._database.execute(query, values).fetchone() or [None])[0]

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            cause = getattr(error, "sqlite_errorname", "")
            if cause.startswith("SQLITE_BUSY"):
                raise InputError(f"another process is writing to {str(self._path.parent)!r}") from None
            if cause.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise InputError(f"{str(self._path)!r} is damaged, or is no study: {error}") from None
            raise SaveFailed(f"cannot write {str(self._path)!r}: {error}") from error

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self._database:
            if not self._database.in_transaction:
                self._database.execute("BEGIN EXCLUSIVE")
            yield

    def note(self, name: str) -> Any:
        with self._explained():
            return json.loads(self._one("SELECT json FROM notes WHERE name = ?", name) or "null")

    def write_notes(self, **notes: Any) -> None:
        with self._transaction():
            rows = [(name, json.dumps(value)) for name, value in notes.items()]
            self._database.executemany("REPLACE INTO notes VALUES (?, ?)", rows)

    def note_inputs(self, hashes: dict[str, str]) -> None:
        if len(hashes) > self._inputs_noted:
            self.write_notes(inputs=self.note("inputs") | hashes)
            self._inputs_noted = len(hashes)

    def started(self) -> set[str]:
        """The keys of the cells that hold any work."""
        return self.keys("measurements") | self.keys("positions")

    def keys(self, having: str) -> set[str]:
        """Of the records in which this field is set."""
        with self._explained():
            return {
                key for (key,) in self._database.execute(f"SELECT key FROM cells WHERE {having} NOT NULL")
            }

    def get(self, key: str) -> Record:
        with self._explained():
            return Record(
                *self._database.execute("SELECT * FROM cells WHERE key = ?", [key]).fetchone() or [key]
            )

    def put(self, records: list[Record]) -> None:
        self._unsaved.update({record.key: record for record in records})
        if self.due():
            self.save()

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._save_every

    def save(self) -> None:
        if self._unsaved:
            with self._transaction():
                self._database.executemany(
                    "REPLACE INTO cells VALUES (?, ?, ?, ?, ?)", self._unsaved.values()
                )
        self._unsaved, self._saved_at = {}, time.monotonic()

    def close(self) -> None:
        self._database.close()
