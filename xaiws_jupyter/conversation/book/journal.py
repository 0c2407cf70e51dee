"""The journal: everything about one notebook's conversations, kept on this machine."""

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from ...policy.items import Item, encode_items
from ..record import Failure, Placement, Recording
from ..turn import Segments
from .cells import Step
from .database import Database, Statement
from .saved import SavedNotebook

T = TypeVar("T")
By = Literal["key", "pin"]
_encode = msgspec.json.encode
_LISTED = "(SELECT value FROM json_each(?))"


class Entry(Struct, frozen=True, array_like=True):
    """What the last execution of a cell added to the conversations."""

    kernel: str
    born: float
    written: float
    stamp: int
    is_grok: bool
    steps: tuple[Step, ...]


class Uses(Struct, frozen=True, array_like=True):
    """The recordings that the last execution of a cell used, in order."""

    stamp: int
    ids: tuple[str, ...]
    turns: tuple[Placement, ...]
    failures: tuple[Failure, ...] = ()


class Held(NamedTuple):
    cell: str
    written: float
    recording: Recording


class Place(NamedTuple):
    """Which call of a cell a recording answers: the nth with its key, and the nth with its pin."""

    cell: str
    key_nth: int
    pin_nth: int


_decode_recording = msgspec.json.Decoder(Recording).decode
_decode_entry = msgspec.json.Decoder(Entry).decode
_decode_segments = msgspec.json.Decoder(list[list[dict[str, Any]]]).decode


def _held(cell: str, written: float, recording: bytes) -> Held:
    return Held(cell, written, _decode_recording(recording))


def _note(name: str, value: object) -> Statement:
    return "REPLACE INTO notes VALUES (?, ?)", (name, _encode(value))


class Journal:
    def __init__(self, file: Path | None = None, notebook: Path | None = None) -> None:
        self.database = Database(file, [_note("notebook", str(notebook))])
        self._version: list[int] | None = None

    def changed_elsewhere(self) -> bool:
        """True at first, and after another kernel has written."""
        before, self._version = self._version, self.database.read("PRAGMA data_version", (), int)
        return before != self._version

    def entries(self) -> dict[str, Entry]:
        query = "SELECT cell, entry FROM cells"
        return dict(self.database.read(query, (), lambda cell, data: (cell, _decode_entry(data))))

    def runs(self) -> list[tuple[str, str]]:
        return self.database.read("SELECT kernel, cell FROM runs", (), lambda *row: row)

    def put_entries(
        self,
        entries: Mapping[str, Entry],
        kernel: str,
        ran: Mapping[str, int],
        saved: SavedNotebook,
    ) -> None:
        self.database.write(
            [("REPLACE INTO cells VALUES (?, ?)", (c, _encode(e))) for c, e in entries.items()]
            + [("REPLACE INTO runs VALUES (?, ?, ?)", (kernel, *each)) for each in ran.items()]
            + [_note("saved_at", saved.saved_at), _note("modified_at", saved.modified_at)]
        )

    def uses(self, cell: str) -> tuple[float, Uses] | None:
        rows = self.database.read(
            "SELECT written, ids FROM uses WHERE cell = ?",
            (cell,),
            lambda written, data: (written, msgspec.json.decode(data, type=Uses)),
        )
        return next(iter(rows), None)

    def put_uses(self, cell: str, uses: Uses) -> None:
        values = cell, time.time(), _encode(uses)
        self.database.write([("REPLACE INTO uses VALUES (?, ?, ?)", values)])

    def salts(self) -> list[str]:
        return self.database.read("SELECT salt FROM salts ORDER BY rowid", (), str)

    def own(self, by: By, digest: str, cell: str, nth: int) -> Held | None:
        where = f"{by} = ? AND cell = ? AND {by}_nth = ? ORDER BY written DESC LIMIT 1"
        return next(iter(self._select(where, digest, cell, nth)), None)

    def matching(self, by: By, digest: str, other_than: str) -> list[Held]:
        order = "written DESC" if by == "pin" else "key_nth, written DESC"
        # As two ranges, so that the index skips the cell's own rows, of which there may be many.
        where = f"({by} = ?1 AND cell < ?2) OR ({by} = ?1 AND cell > ?2) ORDER BY {order}"
        return self._select(where, digest, other_than)

    def by_id(self, id: str) -> Recording | None:
        return next((held.recording for held in self._select("id = ? LIMIT 1", id)), None)

    def held_of(self, ids: list[str]) -> set[str]:
        query = f"SELECT id FROM recordings WHERE id IN {_LISTED}"
        return set(self.database.read(query, (_encode(ids).decode(),), str))

    def _select(self, where: str, *values: object) -> list[Held]:
        query = f"SELECT cell, written, recording FROM recordings WHERE {where}"
        return self.database.read(query, values, _held)

    def put_recordings(
        self, placed: Iterable[tuple[Place, Recording]], items: Mapping[str, Segments]
    ) -> None:
        statements: list[Statement] = []
        for place, recording in placed:
            sent = recording.sent
            row = sent.key, place.cell, place.key_nth, sent.pin, place.pin_nth, recording.id
            statements += [
                ("INSERT OR IGNORE INTO salts VALUES (?)", (recording.salt,)),
                (
                    "REPLACE INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (*row, time.time(), _encode(recording)),
                ),
            ]
        for link, segments in items.items():
            data = _encode([encode_items(segment) for segment in segments])
            statements.append(("REPLACE INTO items VALUES (?, ?)", (link, data)))
        self.database.write(statements)

    def segments(self, link: str) -> Segments | None:
        rows = self.database.read(
            "SELECT segments FROM items WHERE link = ?",
            (link,),
            lambda data: [[Item(each) for each in part] for part in _decode_segments(data)],
        )
        return next(iter(rows), None)

    def note(self, name: str, kind: type[T]) -> T | None:
        return self.notes([name], kind).get(name)

    def notes(self, names: list[str], kind: type[T]) -> dict[str, T]:
        rows = self.database.read(
            f"SELECT name, value FROM notes WHERE name IN {_LISTED}",
            (_encode(names).decode(),),
            lambda name, data: (name, msgspec.json.decode(data, type=kind)),
        )
        return dict(rows)

    def put_notes(self, notes: Mapping[str, object]) -> None:
        self.database.write([_note(*each) for each in notes.items()])

    def stored(self) -> list[tuple[str, str]]:
        """The id and URL of each response that a server was asked to store."""
        return self.database.read("SELECT id, url FROM stored", (), lambda *row: row)

    def add_stored(self, id: str, url: str) -> bool:
        query = "SELECT 1 FROM stored WHERE id = ? AND url = ?"
        if self.database.read(query, (id, url), bool):
            return False
        self.put_stored([(id, url)])
        return True

    def put_stored(self, responses: Sequence[tuple[str, str]]) -> None:
        self.database.write([("REPLACE INTO stored VALUES (?, ?)", each) for each in responses])
