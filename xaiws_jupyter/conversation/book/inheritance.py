"""Gives a renamed or copied notebook the journal that knows most of its cells."""

import contextlib
import sqlite3
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...digests import nonce
from .backup import note_name
from .database import connect, make_private
from .journal import Entry
from .journals import READ_ERRORS, delete, journal_file, readable

_encode = msgspec.json.encode


class Heir(NamedTuple):
    path: Path
    saved_at: float
    cells: Set[tuple[str, int]]
    """By id and stamp, since some tools number their cells from 1."""
    links: Set[str]
    """The turns that its records name."""


def inherit(heir: Heir) -> None:
    with contextlib.suppress(*READ_ERRORS):
        target, matches = journal_file(heir.path), []
        for file, owner, journal in readable():
            with contextlib.suppress(sqlite3.Error):
                if shared := len(_shared_cells(journal, heir)):
                    # A file that is older than the lost notebook was is its sibling, not itself.
                    renamed = not owner.exists() and heir.saved_at >= _last_saved_at(journal)
                    matches.append((shared, renamed, file.stat().st_mtime, file))
        if matches:
            _, renamed, _, source = max(matches)
            if source != target:
                _take_over(source, target, heir, renamed=renamed)


def _shared_cells(journal: sqlite3.Connection, heir: Heir) -> Set[tuple[str, int]]:
    return heir.cells & set(journal.execute("SELECT cell, stamp FROM runs"))


def _last_saved_at(journal: sqlite3.Connection) -> float:
    query = "SELECT value FROM notes WHERE name IN ('modified_at', 'saved_at') ORDER BY name"
    row = journal.execute(query).fetchone()
    return msgspec.json.decode(row[0], type=float) if row else 0


def _take_over(source: Path, target: Path, heir: Heir, *, renamed: bool) -> None:
    """A journal at `target` is a former notebook's. It is set aside, for `forget` to find."""
    draft = target.with_suffix(f".{nonce()}")
    make_private(draft)
    try:
        with contextlib.closing(connect(source)) as old, contextlib.closing(connect(draft)) as new:
            old.backup(new)
            if not renamed:
                _keep_shared(new, heir)
            _set_owner(new, str(heir.path))
        if target.exists():
            with contextlib.closing(connect(target)) as former:
                _set_owner(former, f"{heir.path} (replaced)")
            target.replace(target.with_name(f"{nonce()}.sqlite"))
            delete(target)
        draft.replace(target)
    finally:
        delete(draft)
    if renamed:
        delete(source)


def _set_owner(journal: sqlite3.Connection, notebook: str) -> None:
    with journal:
        journal.execute("REPLACE INTO notes VALUES ('notebook', ?)", (_encode(notebook),))


def _keep_shared(journal: sqlite3.Connection, heir: Heir) -> None:
    """A copy gets only what concerns its own cells, dated so that its saved records come first."""
    links, shared = set(heir.links), _shared_cells(journal, heir)
    entries = journal.execute("SELECT cell, entry FROM cells").fetchall()
    with journal:
        for table in ("stored", "uses", "cells"):
            journal.execute(f"DELETE FROM {table}")
        for cell, data in entries:
            entry = msgspec.json.decode(data, type=Entry)
            if (cell, entry.stamp) in shared:
                links.update(step.link for step in entry.steps)
                aged = _encode(replace(entry, written=1))
                journal.execute("INSERT INTO cells VALUES (?, ?)", (cell, aged))
        for table, column, kept in (
            ("recordings", "cell", [cell for cell, _ in shared]),
            ("runs", "cell", [cell for cell, _ in shared]),
            ("items", "link", list(links)),
            ("notes", "name", [note_name(cell) for cell, _ in heir.cells]),
        ):
            query = f"DELETE FROM {table} WHERE {column} NOT IN (SELECT value FROM json_each(?))"
            journal.execute(query, (_encode(kept).decode(),))
        journal.execute("UPDATE recordings SET written = written / 1e9")
    journal.execute("VACUUM")
