"""The journal: one notebook's cache of what was sent and received. It decides nothing."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ..conversation.record import Recording
from ..conversation.turn import Segments
from ..document.record import Record
from ..policy.items import Item, encode_items
from .database import Database
from .journal_format import Memo, prepare, put_answer, put_memo, put_note, put_record, slot_of

MAX_FOREIGN_SALTS = 8
_decode_memo = msgspec.json.Decoder(Memo).decode
_decode_recording = msgspec.json.Decoder(Recording).decode
_decode_segments = msgspec.json.Decoder(list[list[dict[str, Any]]]).decode


class Row(NamedTuple):
    """An answer, with the cell that last used it and which of its equal calls that was."""

    id: str
    cell: str
    stamp: int
    repeat: int
    data: bytes

    @property
    def recording(self) -> Recording:
        return _decode_recording(self.data)


class Journal:
    """Reads and writes one notebook's answers, memos, items and notes.

    Its reads wait for the disk, and its writes do not. With no file, it is temporary.
    """

    def __init__(self, file: Path | None = None, notebook: Path | None = None) -> None:
        owner = [put_note("notebook", str(notebook))] if notebook else []
        self.database = Database(file, prepare, *owner)

    def answers(self, key: str) -> list[Row]:
        """Return every answer to a call with this key, the newest first."""
        query = "SELECT id, cell, stamp, repeat, recording FROM answers WHERE key = ?"
        return self.database.read(f"{query} ORDER BY rowid DESC", (key,), Row)

    def recordings(self, ids: Iterable[str]) -> Iterator[Recording]:
        for id in ids:
            query = "SELECT recording FROM answers WHERE id = ? LIMIT 1"
            yield from self.database.read(query, (id,), _decode_recording)

    def add_answer(self, cell: str, stamp: int, repeat: int, recording: Recording) -> None:
        self.database.write(*put_answer(cell, stamp, repeat, recording))

    def salts(self, cell: str) -> list[str]:
        """Return the salts of the cell's own answers, then the latest of the other cells'."""
        own = self.database.read("SELECT salt FROM cell_salts WHERE cell = ?", (cell,), str)
        query = "SELECT DISTINCT salt FROM cell_salts ORDER BY rowid DESC LIMIT ?"
        return own + self.database.read(query, (MAX_FOREIGN_SALTS,), str)

    def memos(self, **where: str | int) -> list[Memo]:
        """Return the memos with this `cell`, `stamp` or `slot`, the newest first."""
        test = " AND ".join(f"{column} = ?" for column in where)
        query = f"SELECT memo FROM memos WHERE {test} ORDER BY rowid DESC"
        return self.database.read(query, list(where.values()), _decode_memo)

    def cells_with_memos(self, stamp: int) -> list[str]:
        """Return the cells that have had this text and a record, the latest first."""
        query = "SELECT cell FROM memos WHERE stamp = ? ORDER BY rowid DESC"
        return list(dict.fromkeys(self.database.read(query, (stamp,), str)))

    def record_of(self, memo: Memo) -> Record:
        """Return the record that a memo stands for."""
        return replace(memo.record, answers=tuple(self.recordings(memo.ids)))

    def add_memo(self, memo: Memo) -> None:
        if self.memos(cell=memo.cell, stamp=memo.record.stamp, slot=slot_of(memo.record)) != [memo]:
            self.database.write(put_memo(memo))

    def remember(self, shown: Mapping[str, Iterable[Record]]) -> None:
        """Keep the records that cells show, so that they outlast Run All and Clear Outputs."""
        query = "SELECT memo FROM memos WHERE cell IN (SELECT value FROM json_each(?))"
        memos = self.database.read(query, (msgspec.json.encode([*shown]).decode(),), _decode_memo)
        known = {(each.cell, each.record.stamp, slot_of(each.record)): each.ids for each in memos}
        statements = [
            statement
            for cell, records in shown.items()
            for record in records
            if set(record.ids).difference(known.get((cell, record.stamp, slot_of(record)), ()))
            for statement in put_record(cell, record)
        ]
        if statements:
            self.database.write(*statements)

    def segments(self, link: str) -> Segments | None:
        """Return what was sent and received in a turn."""
        rows = self.database.read(
            "SELECT segments FROM items WHERE link = ?",
            (link,),
            lambda data: [[Item(each) for each in part] for part in _decode_segments(data)],
        )
        return next(iter(rows), None)

    def add_segments(self, link: str, segments: Segments) -> None:
        data = msgspec.json.encode([encode_items(segment) for segment in segments])
        self.database.write(("REPLACE INTO items VALUES (?, ?)", (link, data)))

    def note[T](self, name: str, kind: type[T]) -> T | None:
        query = "SELECT value FROM notes WHERE name = ?"
        notes = self.database.read(query, (name,), msgspec.json.Decoder(kind).decode)
        return next(iter(notes), None)

    def add_note(self, name: str, value: object) -> None:
        self.database.write(put_note(name, value))

    def stored(self) -> list[tuple[str, str]]:
        """Return the id and URL of each response that a server was asked to store."""
        return self.database.read("SELECT id, url FROM stored", (), lambda *row: row)

    def add_stored(self, *responses: tuple[str, str]) -> None:
        self.database.write(*(("REPLACE INTO stored VALUES (?, ?)", each) for each in responses))
