"""A SQLite file that is written in the background. Whatever goes wrong, work goes on in memory."""

import contextlib
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from ..settings.disks import is_local

BUSY_WAIT_S = 10
ERRORS = OSError, sqlite3.Error, msgspec.DecodeError, TypeError

Statement = tuple[str, Sequence[object]]


class Database:
    """The file is made on the first write. With no path, it lasts as long as this object.

    `prepare` gets each new connection, and creates or upgrades the tables.
    """

    def __init__(
        self, path: Path | None, prepare: Callable[[sqlite3.Connection], None], *first: Statement
    ) -> None:
        self.path = path
        self.problem = ""
        self._prepare, self._first = prepare, first
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._erasures = 0
        self._has_written = self._was_deleted = False
        self._unwritten: deque[Sequence[Statement]] = deque()
        self._writer = ThreadPoolExecutor(1, "xaiws-journal")
        self._lock = threading.RLock()

    def read[T](self, query: str, values: Sequence[object], convert: Callable[..., T]) -> list[T]:
        """Return the converted rows of a query, which sees every earlier write."""
        with self._lock:
            self.flush()
            try:
                connection = self._open(create=False)
                rows = connection.execute(query, values) if connection else ()
                return [convert(*row) for row in rows]
            except ERRORS as error:
                self._give_up(error)
                return []

    def write(self, *statements: Statement) -> None:
        """Have these committed together. It returns at once, so the socket loop may call it."""
        self._unwritten.append(statements)
        with contextlib.suppress(RuntimeError):  # At exit there is no thread, and `close` writes.
            self._writer.submit(self.flush)

    def flush(self) -> None:
        """Wait until every write so far is committed."""
        with self._lock:
            writes = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            if statements := [each for write in writes for each in write]:
                try:
                    self._commit(statements)
                except ERRORS as error:
                    self._give_up(error)
                    self._commit(statements)

    def copy_from(self, other: Path, statements: Iterable[Statement]) -> bool:
        """Run statements that can read another file as `other`. Say whether they worked."""
        with self._lock:
            self.flush()
            try:
                connection: Any = self._open(create=True)
                connection.execute("ATTACH ? AS other", (os.fsencode(other),))
                try:
                    self._commit(list(statements))
                finally:
                    connection.execute("DETACH other")
            except ERRORS:
                return False
            return True

    def was_deleted(self) -> bool:
        """Say, once, whether the file has been deleted or erased while it was open here."""
        with self._lock:
            self._let_go_if_deleted()
            if self._connection and self._inode is not None:
                with contextlib.suppress(sqlite3.Error):  # The next read reports it.
                    before, self._erasures = self._erasures, _erasures(self._connection)
                    self._was_deleted |= before != self._erasures
            deleted, self._was_deleted = self._was_deleted, False
            return deleted

    def close(self) -> None:
        with self._lock:
            self.flush()
            self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._inode, self._has_written = None, None, False

    def _let_go_if_deleted(self) -> None:
        if self._inode is not None and self._inode != _inode_of(self.path):
            self._was_deleted = True
            self._disconnect()

    def _commit(self, statements: list[Statement]) -> None:
        self._let_go_if_deleted()
        connection: Any = self._open(create=True)
        if not self._has_written:
            if connection.execute("PRAGMA main.quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
            self._has_written, statements = True, [*self._first, *statements]
        with connection:
            for query, values in statements:
                connection.execute(query, values)

    def _open(self, *, create: bool) -> sqlite3.Connection | None:
        if self._connection is None and (create or (self.path and self.path.exists())):
            if self.path and not self.path.exists():
                _make_private(self.path)
            self._connection = self._connect(self.path or "")  # "" is a temporary file.
            self._inode, self._erasures = _inode_of(self.path), _erasures(self._connection)
        return self._connection

    def _connect(self, name: Path | str) -> sqlite3.Connection:
        connection = sqlite3.connect(name, timeout=BUSY_WAIT_S, check_same_thread=False)
        try:
            if isinstance(name, Path) and not is_local(name.parent):
                # A write-ahead log is indexed in shared memory, which two machines do not have.
                self._prepare(connection)  # It refuses a file that must be left as it is.
                _set_journal_mode(connection, "TRUNCATE")
            else:
                # With that log, NORMAL survives a crash without a wait for the disk each turn.
                connection.execute("PRAGMA synchronous = NORMAL")
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    _set_journal_mode(connection, "WAL")
                self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _give_up(self, error: Exception) -> None:
        self.problem = getattr(error, "strerror", None) or str(error)
        memory = self._connect(":memory:")
        if self._connection and isinstance(error, sqlite3.OperationalError):
            with contextlib.suppress(sqlite3.Error):  # A full disk can still be read.
                self._connection.backup(memory)
        self._disconnect()
        self._connection, self._has_written = memory, True


def files_of(path: Path) -> list[Path]:
    """Return a database's file, after the side files that it may have."""
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm", "-journal", "")]


def delete_database(path: Path, *erase: str) -> None:
    """Delete a database. Windows refuses while it is open anywhere, and `erase` then empties it."""
    try:
        for part in files_of(path):
            part.unlink(missing_ok=True)
    except PermissionError:
        with contextlib.closing(sqlite3.connect(path, timeout=BUSY_WAIT_S)) as connection:
            with connection:
                for statement in erase:
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_erasures(connection) + 1}")
            # Deleted rows would stay readable in free pages and in the log.
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def _erasures(connection: sqlite3.Connection) -> int:
    """Return how often the file was emptied in place, by which other kernels notice that."""
    return int(connection.execute("PRAGMA application_id").fetchone()[0])


def _inode_of(path: Path | None) -> int | None:
    try:
        return path.stat().st_ino if path else None
    except OSError:
        return None


def _make_private(path: Path) -> None:
    """Create the file for its owner alone. SQLite gives the side files the same permissions."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)


def _set_journal_mode(connection: sqlite3.Connection, mode: str) -> None:
    """Switch to WAL or from it. This waits for no lock, and two kernels may do it at once."""
    deadline = time.monotonic() + BUSY_WAIT_S
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
