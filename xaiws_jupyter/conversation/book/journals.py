"""The folder of journals: which belongs to which notebook, and which to none."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ...digests import digest
from ...settings import places
from .database import connect

READ_ERRORS = OSError, sqlite3.Error, msgspec.DecodeError, TypeError


def journal_file(notebook: Path) -> Path:
    name = digest(os.fsencode(os.path.normcase(notebook)))
    return places.data_dir() / "journals" / f"{name}.sqlite"


def size_of(file: Path) -> int:
    return sum(part.stat().st_size for part in _parts(file) if part.exists())


def delete(file: Path) -> None:
    for part in _parts(file):
        part.unlink(missing_ok=True)


def _parts(file: Path) -> list[Path]:
    return [file.with_name(file.name + suffix) for suffix in ("-wal", "-shm", "")]


def readable() -> Iterator[tuple[Path, Path, sqlite3.Connection]]:
    """Each journal that can be read, with its notebook's path."""
    for file in sorted((places.data_dir() / "journals").glob("*.sqlite")):
        try:
            # A log stands beside a journal that is open, or whose kernel was killed. A kernel that
            # opens one later writes to a new log, and not to the pages being read.
            at_rest = not Path(f"{file}-wal").exists()
            with contextlib.closing(connect(file, at_rest=at_rest)) as connection:
                row = connection.execute("SELECT value FROM notes WHERE name = 'notebook'")
                yield file, Path(msgspec.json.decode(row.fetchone()[0], type=str)), connection
        except READ_ERRORS:
            continue


def orphans() -> list[Path]:
    return [file for file, notebook, _ in readable() if not notebook.exists()]
