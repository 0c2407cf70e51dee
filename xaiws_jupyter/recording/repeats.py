"""Numbers equal calls, so that each has an answer of its own."""

import contextlib
import sqlite3
from collections import Counter
from pathlib import Path

from ..settings.disks import local_temp_dir

_BUSY_WAIT_S = 60


class Repeats:
    """Counts the calls with each key in one run of a cell."""

    is_shared = False

    def __init__(self, counts: Counter[str] | None = None) -> None:
        self._counts = counts or Counter()

    def take(self, key: str) -> int:
        """Count one call, and return how many equal ones came before it."""
        self._counts[key] += 1
        return self._counts[key] - 1

    def copy(self) -> "Repeats":
        """Return a count that goes on from this one, and leaves it as it is."""
        return Repeats(self._counts.copy())

    def close(self) -> None:
        """Let go of whatever holds the count."""


class SharedRepeats(Repeats):
    """Counts in a temporary file, together with the other processes that use the same name."""

    is_shared = True

    def __init__(self, name: str) -> None:
        (path := _path_of(name)).touch(0o600)
        self._file = sqlite3.connect(
            path, timeout=_BUSY_WAIT_S, isolation_level=None, check_same_thread=False
        )
        self._file.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
            "CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID"
        )

    def take(self, key: str) -> int:
        with self._file:
            self._file.execute("BEGIN IMMEDIATE")
            found = self._file.execute("SELECT count FROM calls WHERE key = ?", (key,)).fetchone()
            before: int = found[0] if found else 0
            self._file.execute("REPLACE INTO calls VALUES (?, ?)", (key, before + 1))
        return before

    def copy(self) -> Repeats:
        return Repeats(Counter(dict(self._file.execute("SELECT key, count FROM calls"))))

    def close(self) -> None:
        self._file.close()


def delete_shared(name: str) -> None:
    """Delete the count with this name. Windows refuses while a worker has it open."""
    with contextlib.suppress(OSError):
        _path_of(name).unlink()


def _path_of(name: str) -> Path:
    return local_temp_dir() / f"xaiws-repeats-{name}"
