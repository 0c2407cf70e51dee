"""The folder of journals, and the index by which a renamed or copied cell finds its answers."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from ..digests import digest
from ..document.ipynb import MADE_UP
from ..document.snapshot import CODE, Cell
from ..errors import InputError
from ..settings import Grok, places
from .database import ERRORS, Database, Statement, delete_database, files_of
from .journal import Journal
from .journal_format import NAMES_IN_FORMAT_1

_LISTED = "(SELECT value FROM json_each(?1))"
_CELL = "cell || ' ' || stamp"
_WANTED_ANSWERS = (
    f"FROM other.answers WHERE {_CELL} IN {_LISTED} OR id IN (SELECT ids.value FROM other.memos,"
    f" json_each(CAST(memo AS TEXT), '$[2]') AS ids WHERE {_CELL} IN {_LISTED})"
)
_BORROW = (
    f"answers SELECT * {_WANTED_ANSWERS} ORDER BY rowid",
    f"memos SELECT * FROM other.memos WHERE {_CELL} IN {_LISTED} ORDER BY rowid",
    "cell_salts SELECT * FROM other.cell_salts"
    f" WHERE cell IN (SELECT cell {_WANTED_ANSWERS}) ORDER BY rowid",
    f"items SELECT * FROM other.items WHERE link IN {_LISTED} OR link IN"
    f" (SELECT json_extract(CAST(recording AS TEXT), '$.link') {_WANTED_ANSWERS})",
)
_NAMES = f"SELECT link FROM items UNION SELECT {_CELL} FROM answers UNION SELECT {_CELL} FROM memos"
_TABLES = "answers", "memos", "cell_salts", "items", "notes", "stored"
_ERASE = [
    f"DELETE FROM {table}" + " WHERE name != 'notebook'" * (table == "notes") for table in _TABLES
]


class Summary(NamedTuple):
    """What a journal holds, for a person who is deciding whether to delete it."""

    file: Path
    notebook: Path
    answers: int
    stored: int


def journal_root(settings: Grok) -> Path:
    """Return the folder that holds the index and the folder of journals."""
    return Path(settings.journal_dir or places.data_dir())


def size_of(file: Path) -> int:
    """Return a journal's size in bytes, with its side files."""
    return sum(part.stat().st_size for part in files_of(file) if part.exists())


def summarise(file: Path) -> Summary | None:
    """Describe a journal of any format without changing it. None if it cannot be read."""
    with contextlib.suppress(*ERRORS), _reading(file) as (journal, is_old):
        owner, answers, stored = journal.execute(
            "SELECT value, (SELECT count(DISTINCT id) FROM "
            f"{'recordings' if is_old else 'answers'}), (SELECT count(*) FROM stored) "
            "FROM notes WHERE name = 'notebook'"
        ).fetchone()
        return Summary(file, Path(msgspec.json.decode(owner, type=str)), answers, stored)
    return None


class Index:
    """Says which journals know a cell or a turn. It can be rebuilt from them, and holds no text.

    A cell is listed by its id and stamp, and a turn by its link.
    """

    def __init__(self, root: Path) -> None:
        self.root, self._folder = root, root / "journals"
        self.database = Database(root / "index.sqlite", partial(_prepare_index, self._folder))
        self._listed: set[tuple[str, str]] = set()

    def journal_file(self, notebook: Path) -> Path:
        """Return where the journal of the notebook at this path is kept."""
        return self._folder / f"{digest(os.fsencode(os.path.normcase(notebook)))}.sqlite"

    def orphans(self) -> list[Summary]:
        """Return the journals whose notebook is no longer where it was."""
        summaries = map(summarise, sorted(self._folder.glob("*.sqlite")))
        return [each for each in summaries if each and not each.notebook.exists()]

    def add(self, file: Path, names: Iterable[str]) -> None:
        """Note that this journal knows these cells and turns."""
        if rows := {(name, file.name) for name in names} - self._listed:
            self._listed |= rows
            self.database.write(*(("REPLACE INTO names VALUES (?, ?)", row) for row in rows))

    def borrow(self, journal: Journal, names: Iterable[str]) -> bool:
        """Copy what other journals know of these cells and turns. Say whether any did."""
        file = journal.database.path
        wanted = [name for name in names if file and (name, file.name) not in self._listed]
        if not (file and wanted and self._folder.exists()):
            return False
        if self.database.path and not self.database.path.exists():
            self.database.write(("DELETE FROM names WHERE 0", ()))  # This creates and fills it.
        query = f"SELECT name, journal FROM names WHERE name IN {_LISTED}"
        rows = self.database.read(query, (msgspec.json.encode(wanted).decode(),), lambda *row: row)
        self._listed.update(row for row in rows if row[1] == file.name)
        lenders: dict[str, list[str]] = {}
        for name, lender in rows:
            if (name, file.name) not in self._listed:
                lenders.setdefault(lender, []).append(name)
        for lender, shared in lenders.items():
            self._borrow_from(self._folder / lender, journal, file, shared)
        return bool(lenders)

    def delete(self, file: Path) -> None:
        """Delete a journal."""
        try:
            delete_database(file, *_ERASE)
        except ERRORS as error:
            raise InputError(f"The journal {file} cannot be deleted: {error}.") from None
        self._listed.clear()
        self.database.write(("DELETE FROM names WHERE journal = ?", (file.name,)))

    def _borrow_from(
        self, lender: Path, journal: Journal, file: Path, shared: Iterable[str]
    ) -> None:
        """Copy the shared part. If the lender's notebook is gone, this is it under a new name."""
        if not (summary := summarise(lender)):
            return
        with contextlib.closing(Journal(lender).database) as upgraded:
            upgraded.read("SELECT 1", (), int)
        listed = msgspec.json.encode(shared).decode()
        moved = not summary.notebook.exists()
        copies: list[Statement] = [(f"INSERT OR IGNORE INTO {each}", (listed,)) for each in _BORROW]
        whole = "INSERT OR IGNORE INTO {0} SELECT * FROM other.{0} ORDER BY rowid"
        if moved:
            copies = [(whole.format(table), ()) for table in _TABLES]
        if journal.database.copy_from(lender, copies):
            self.add(file, shared)
            if moved and not journal.database.problem:
                rename = "UPDATE OR REPLACE names SET journal = ? WHERE journal = ?"
                self.database.write((rename, (file.name, lender.name)))
                with contextlib.suppress(InputError):
                    self.delete(lender)


def names_of(cell: Cell) -> Iterator[str]:
    """Yield the names under which a journal may know this cell and the turns that it shows."""
    if cell.kind == CODE and not cell.id.startswith(MADE_UP):
        stamps = {cell.stamp, *(record.stamp for record in cell.records)}
        yield from (f"{cell.id} {stamp}" for stamp in stamps)
    for record in cell.records:
        yield from (turn.link for turn in record.turns)
        yield from (answer.link for answer in record.answers if record.chat is not None)


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[tuple[sqlite3.Connection, bool]]:
    """Open a journal for reading, and say whether it has format 1."""
    # A log stands beside a journal that is open, or whose kernel was killed. Others need no locks.
    # On a network disk one always does, and reading may first have to undo half of a commit.
    modes = {"-wal": "mode=ro", "-journal": "mode=rw"}
    mode = next(
        (modes[log] for log in modes if Path(f"{file}{log}").exists()), "immutable=1&mode=ro"
    )
    name = f"file:{quote(os.fsencode(file), safe='')}?{mode}"
    with contextlib.closing(sqlite3.connect(name, uri=True)) as journal:
        yield journal, journal.execute("PRAGMA user_version").fetchone() == (1,)


def _prepare_index(folder: Path, index: sqlite3.Connection) -> None:
    if index.execute("PRAGMA user_version").fetchone() != (0,):
        return
    with index:
        index.execute("BEGIN IMMEDIATE")
        index.execute(
            "CREATE TABLE IF NOT EXISTS names (name TEXT, journal TEXT,"
            " PRIMARY KEY (name, journal)) WITHOUT ROWID"
        )
        for file in folder.glob("*.sqlite"):
            with contextlib.suppress(*ERRORS), _reading(file) as (journal, is_old):
                names = journal.execute(NAMES_IN_FORMAT_1 if is_old else _NAMES)
                rows = [(name, file.name) for (name,) in names]
                index.executemany("REPLACE INTO names VALUES (?, ?)", rows)
        index.execute("PRAGMA user_version = 1")
