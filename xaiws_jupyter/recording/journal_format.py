"""The journal's tables, the statements that fill them, and the upgrade from format 1."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..conversation.record import Recording
from ..document.record import FORMAT, Failure, Placement, Record, make_record
from .database import Statement

_TABLES = (
    "TABLE notes (name TEXT PRIMARY KEY, value BLOB)",
    "TABLE items (link TEXT PRIMARY KEY, segments BLOB)",
    "TABLE stored (id TEXT, url TEXT, PRIMARY KEY (id, url))",
    "TABLE cell_salts (cell TEXT, salt TEXT, UNIQUE (cell, salt))",
    "TABLE answers (id TEXT, cell TEXT, stamp INT, key TEXT, repeat INT, recording BLOB,"
    " UNIQUE (id, cell))",
    "TABLE memos (cell TEXT, stamp INT, slot TEXT, memo BLOB, UNIQUE (cell, stamp, slot))",
    "INDEX answers_by_key ON answers (key)",
    "INDEX memos_by_stamp ON memos (stamp)",
)
NAMES_IN_FORMAT_1 = """
    SELECT link FROM items UNION SELECT cell || ' ' || stamp FROM runs
    UNION SELECT substr(name, 7) || ' ' || json_extract(CAST(value AS TEXT), '$[0]')
    FROM notes WHERE name GLOB 'saved:*'
"""
"""The turns and cells that an old journal knows, as the index lists them."""
_encode = msgspec.json.encode


class Memo(Struct, frozen=True, array_like=True):
    """A record that a cell has shown, with ids in place of its answers."""

    cell: str
    record: Record
    ids: tuple[str, ...]

    @classmethod
    def of(cls, cell: str, record: Record, ids: Sequence[str] | None = None) -> "Memo":
        bare = replace(record, format=FORMAT, answers=(), earlier=(), markdown="")
        return cls(cell, bare, record.ids if ids is None else tuple(ids))


def slot_of(record: Record) -> str:
    """Tell a cell's memos apart: it has one for each history, each chat, and its other calls."""
    if record.chat is not None:
        return f"chat {record.chat}"
    return f"turns {record.turns[0].after} {record.turns[0].session}" if record.turns else ""


def put_memo(memo: Memo) -> Statement:
    values = memo.cell, memo.record.stamp, slot_of(memo.record), _encode(memo)
    return "REPLACE INTO memos VALUES (?, ?, ?, ?)", values


def put_note(name: str, value: object) -> Statement:
    return "REPLACE INTO notes VALUES (?, ?)", (name, _encode(value))


def put_answer(
    cell: str, stamp: int, repeat: int, recording: Recording, *, as_newest: bool = True
) -> Iterator[Statement]:
    """Yield the statements that keep an answer. `repeat` numbers a cell's equal calls."""
    row = recording.id, cell, stamp, recording.calls[0].key, repeat, _encode(recording)
    yield f"INSERT OR {'REPLACE' if as_newest else 'IGNORE'} INTO answers VALUES (?,?,?,?,?,?)", row
    yield "INSERT OR IGNORE INTO cell_salts VALUES (?, ?)", (cell, recording.salt)


def put_record(cell: str, record: Record) -> Iterator[Statement]:
    """Yield the statements that keep a record as the last that its cell showed."""
    repeats: Counter[str] = Counter()
    for nth, recording in enumerate(record.recordings):
        key, is_current = recording.calls[0].key, nth < len(record.answers)
        yield from put_answer(cell, record.stamp, repeats[key], recording, as_newest=is_current)
        repeats[key] += 1
    yield put_memo(Memo.of(cell, record))


def prepare(connection: sqlite3.Connection) -> None:
    """Create the tables or upgrade them, in one transaction. Refuse a file that is not ours."""
    if _version(connection) == FORMAT:
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        version = _version(connection)  # Another kernel may have been first.
        for table in _TABLES:
            connection.execute("CREATE " + table.replace(" ", " IF NOT EXISTS ", 1))
        if version == 1:
            _upgrade_from_1(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT}")


def _version(connection: sqlite3.Connection) -> int:
    version, tables = connection.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    ).fetchone()
    if version > FORMAT:
        raise sqlite3.DatabaseError("a newer xaiws-jupyter wrote it")
    if tables and not version:
        raise sqlite3.DatabaseError("it is not a journal")
    return int(version)


class _Chat1(Struct):
    kernel: str
    record: Record


def _upgrade_from_1(connection: sqlite3.Connection) -> None:
    for statement in _statements_from_1(connection):
        connection.execute(*statement)
    connection.execute(
        "DELETE FROM notes WHERE name GLOB 'saved[:_]*' OR name GLOB 'chat:*'"
        " OR name = 'modified_at'"
    )
    for table in ("recordings", "cells", "uses", "runs", "salts"):
        connection.execute(f"DROP TABLE {table}")


def _statements_from_1(old: sqlite3.Connection) -> Iterator[Statement]:
    decode = msgspec.json.decode
    notes = old.execute("SELECT name, value FROM notes").fetchall()
    runs = old.execute("SELECT kernel, cell, stamp FROM runs ORDER BY rowid").fetchall()
    for name, value in notes:
        kind, _, cell = name.partition(":")
        if kind == "saved":
            for record in decode(value, type=tuple[int, float, list[Record]])[2]:
                yield from put_record(cell, record)
    stamps = {cell: stamp for _, cell, stamp in runs}
    query = "SELECT cell, key_nth, recording FROM recordings ORDER BY written"
    for cell, repeat, data in old.execute(query):
        yield from put_answer(cell, stamps.get(cell, 0), repeat, decode(data, type=Recording))
    uses = tuple[int, list[str], tuple[Placement, ...], tuple[Failure, ...]]
    for cell, data in old.execute("SELECT cell, ids FROM uses ORDER BY written").fetchall():
        stamp, ids, turns, failures = msgspec.convert([*decode(data), []][:4], uses)
        record = make_record(stamp, (), turns=turns, failures=failures)
        yield put_memo(Memo.of(cell, record, ids))
    for chat in (decode(value, type=_Chat1) for name, value in notes if name.startswith("chat:")):
        # Format 1 did not say which cell held a chat, only which kernel did.
        for cell, stamp in (run[1:] for run in runs if run[0] == chat.kernel):
            yield put_memo(Memo.of(cell, replace(chat.record, stamp=stamp)))
        for recording in chat.record.answers:
            yield from put_answer(f"chat:{chat.record.chat}", 0, 0, recording, as_newest=False)
