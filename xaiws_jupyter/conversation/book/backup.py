"""Copies records that were made elsewhere into the journal.

Run All clears every output first. If it then fails, the next save would leave them nowhere.
"""

from collections.abc import Iterable

from msgspec import Struct

from ..record import Record
from .journal import Journal
from .saved import SavedCell


class _Copy(Struct, array_like=True):
    stamp: int
    recorded_at: float
    records: list[Record]


def note_name(cell: str) -> str:
    return f"saved:{cell}"


def back_up(journal: Journal, cells: Iterable[SavedCell]) -> bool:
    """Say whether anything was written."""
    by_answer = {
        record.answers[-1].id: cell for cell in cells for record in cell.records if record.answers
    }
    foreign = [by_answer[id] for id in by_answer.keys() - journal.held_of(list(by_answer))]
    if foreign:
        journal.put_notes(
            {note_name(c.id): _Copy(c.stamp, c.recorded_at, c.records) for c in foreign}
        )
    return bool(foreign)


def restore(journal: Journal, cells: Iterable[SavedCell]) -> None:
    bare = {note_name(cell.id): cell for cell in cells if not (cell.records or cell.problem)}
    for name, copy in journal.notes(list(bare), _Copy).items():
        if copy.stamp == bare[name].stamp:
            bare[name].hold(copy.records, copy.recorded_at)
