"""The folder of journals: which belongs to which notebook, and which to none."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Set
from pathlib import Path

import msgspec

from ...settings import places
from ..digests import digest, nonce
from .database import connect, make_private

_READ_ERRORS = OSError, sqlite3.Error, msgspec.DecodeError, TypeError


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


def _readable() -> Iterator[tuple[Path, Path, sqlite3.Connection]]:
    """Each journal that can be read, with its notebook's path."""
    for file in sorted((places.data_dir() / "journals").glob("*.sqlite")):
        try:
            with contextlib.closing(connect(file)) as connection:
                row = connection.execute("SELECT value FROM notes WHERE name = 'notebook'")
                yield file, Path(msgspec.json.decode(row.fetchone()[0], type=str)), connection
        except _READ_ERRORS:
            continue


def orphans() -> list[Path]:
    return [file for file, notebook, _ in _readable() if not notebook.exists()]


def inherit(notebook: Path, cells: Set[tuple[str, int]]) -> None:
    """Give a renamed or copied notebook the journal that knows most of its cells.

    Cells are compared by id and text, since some tools number their cells from 1.
    """
    with contextlib.suppress(*_READ_ERRORS):
        target = journal_file(notebook)
        matches = []
        for file, owner, connection in _readable():
            with contextlib.suppress(sqlite3.Error):
                known = set(connection.execute("SELECT cell, stamp FROM runs"))
                if shared := len(known & cells):
                    matches.append((shared, not owner.exists(), file.stat().st_mtime, file))
        if not matches:
            return
        _, renamed, _, source = max(matches)
        if source != target:
            _take_over(source, target, notebook, renamed=renamed)


def _take_over(source: Path, target: Path, notebook: Path, *, renamed: bool) -> None:
    """A journal at `target` is a former notebook's. It is set aside, for `forget` to find."""
    draft = target.with_suffix(f".{nonce()}")
    make_private(draft)
    try:
        with contextlib.closing(connect(source)) as old, contextlib.closing(connect(draft)) as new:
            old.backup(new)
            with new:
                name = msgspec.json.encode(str(notebook))
                new.execute("REPLACE INTO notes VALUES ('notebook', ?)", (name,))
                if not renamed:
                    new.execute("DELETE FROM stored")  # They are the original's to delete.
        if target.exists():
            with contextlib.closing(connect(target)) as former, former:
                gone = msgspec.json.encode(f"{notebook} (replaced)")
                former.execute("REPLACE INTO notes VALUES ('notebook', ?)", (gone,))
            target.replace(target.with_name(f"{nonce()}.sqlite"))
            delete(target)
        draft.replace(target)
    finally:
        delete(draft)
    if renamed:
        delete(source)
