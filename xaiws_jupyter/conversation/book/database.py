"""The journal's SQLite file. Whatever goes wrong with it, work goes on in memory."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

FORMAT = 1
BUSY_WAIT_S = 10
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS cells (cell TEXT PRIMARY KEY, entry BLOB);
CREATE TABLE IF NOT EXISTS uses (cell TEXT PRIMARY KEY, written REAL, ids BLOB);
CREATE TABLE IF NOT EXISTS runs (kernel TEXT, cell TEXT, stamp INT, PRIMARY KEY (kernel, cell));
CREATE TABLE IF NOT EXISTS items (link TEXT PRIMARY KEY, segments BLOB);
CREATE TABLE IF NOT EXISTS salts (salt TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS stored (id TEXT, url TEXT, PRIMARY KEY (id, url));
CREATE TABLE IF NOT EXISTS recordings (
    key TEXT, cell TEXT, key_nth INT, pin TEXT, pin_nth INT, id TEXT, written REAL, recording BLOB,
    PRIMARY KEY (key, cell, key_nth)
);
CREATE INDEX IF NOT EXISTS by_pin ON recordings (pin, cell, pin_nth);
CREATE INDEX IF NOT EXISTS by_id ON recordings (id);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

T = TypeVar("T")
Statement = tuple[str, Sequence[object]]


class Unusable(sqlite3.DatabaseError):
    """The file is not a journal that this release may read or change."""


def connect(path: Path | str, *, at_rest: bool = False) -> sqlite3.Connection:
    """A file `at_rest` is open nowhere else. It is only read, with no locks and no side files."""
    name = f"file:{quote(os.fsencode(path), safe='')}?immutable=1" if at_rest else path
    connection = sqlite3.connect(name, BUSY_WAIT_S, check_same_thread=False, uri=at_rest)
    try:
        version, tables = connection.execute(
            "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        ).fetchone()
        if version > FORMAT:
            raise Unusable("a newer xaiws-jupyter wrote it")
        if version < FORMAT and tables:
            raise Unusable("it is not a journal")
        # With a write-ahead log, NORMAL survives a crash and does not wait for the disk each turn.
        connection.execute("PRAGMA synchronous = NORMAL")
        if not tables:
            _use_write_ahead_log(connection)
            connection.executescript(_SCHEMA)
    except BaseException:
        connection.close()
        raise
    return connection


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """This one statement does not wait for a lock, and two kernels may create a journal at once."""
    for _ in range(50):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.02)


class Database:
    """The file is made on the first write. With no path, everything is in memory."""

    def __init__(self, path: Path | None, first: Sequence[Statement] = ()) -> None:
        self.path = path
        self.problem = ""
        self._first = list(first)
        self._connection: sqlite3.Connection | None = None
        self._checked = False
        self._lock = threading.RLock()

    def read(self, query: str, values: Sequence[object], convert: Callable[..., T]) -> list[T]:
        with self._lock:
            try:
                connection = self._open(create=False)
                rows = connection.execute(query, values) if connection else ()
                return [convert(*row) for row in rows]
            except (OSError, sqlite3.Error, msgspec.DecodeError, TypeError) as error:
                self._give_up(error)
                return []

    def write(self, statements: Iterable[Statement]) -> None:
        """All or nothing."""
        pending = list(statements)
        with self._lock:
            try:
                self._commit(pending)
            except (OSError, sqlite3.Error) as error:
                self._give_up(error)
                self._commit(pending)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _commit(self, statements: list[Statement]) -> None:
        connection: Any = self._open(create=True)
        if not self._checked:
            if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise Unusable("it is damaged")
            self._checked, statements = True, self._first + statements
        with connection:
            for query, values in statements:
                connection.execute(query, values)

    def _open(self, *, create: bool) -> sqlite3.Connection | None:
        on_disk = self.path if not self.problem else None
        if self._connection is None and (create or (on_disk and on_disk.exists())):
            if on_disk and not on_disk.exists():
                make_private(on_disk)
            self._connection = connect(on_disk or ":memory:")
        return self._connection

    def _give_up(self, error: Exception) -> None:
        self.problem = getattr(error, "strerror", None) or str(error)
        memory = connect(":memory:")
        if self._connection and isinstance(error, sqlite3.OperationalError):
            with contextlib.suppress(sqlite3.Error):  # A full disk can still be read.
                self._connection.backup(memory)
        self.close()
        self._connection, self._checked = memory, True


def make_private(path: Path) -> None:
    """SQLite gives its side files the permissions of the main one."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
