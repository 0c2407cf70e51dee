"""`%grok export` and `%grok import`: answers to and from a file, and Pi's threads as turns."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..diagnostics import warn
from ..digests import digest
from ..document.record import Record
from ..document.snapshot import CODE, Cell, Document
from ..errors import InputError
from ..policy.items import Item, Prefix
from .cell_recorder import CellRecorder
from .export import Line, lines_of, write_export
from .journal_format import Memo, slot_of
from .match import memos_for
from .recorder import Recorder


def export(recorder: Recorder, document: Document, *, prune: bool) -> Path:
    """Add the document's answers to its export. With `prune`, drop those that no cell uses."""
    if recorder.export is None:
        raise InputError("The notebook's path is not known. Set Grok.notebook, then export.")
    if recorder.replaying:
        return recorder.export
    with recorder.lock:
        recorder.catch_up(document)
        recalled = recorder.read_above(document, "").recalled
        lines = (
            line
            for cell in document.cells
            if cell.kind == CODE
            for line in _lines(recorder, document, cell, recalled.get(cell.id, []), prune=prune)
        )
        aside = write_export(recorder.export, lines, keep_others=not prune)
    if aside:
        warn(f"The damaged lines of {recorder.export.name} were moved to {aside.name}.")
    return recorder.export


def _lines(
    recorder: Recorder, document: Document, cell: Cell, recalled: list[Record], *, prune: bool
) -> Iterator[Line]:
    """Yield the lines for what a cell shows, or else for what it last showed with this text."""
    shown = [each for each in (*cell.records, *recalled) if each.answers or each.failures]
    for record in shown:
        yield from lines_of(
            Memo.of(cell.id, record), record.answers if prune else record.recordings
        )
    slots = {slot_of(record) for record in shown}
    has_turns = any(record.turns for record in shown)
    for memo in memos_for(recorder.journal, document, cell):
        is_own = memo.cell == cell.id or (cell.is_blank and memo.record.chat is None)
        if (
            is_own
            and slot_of(memo.record) not in slots
            and not (has_turns and memo.record.chat is None)
        ):
            slots.add(slot_of(memo.record))
            has_turns |= bool(memo.record.turns)
            answers = recorder.journal.recordings(memo.ids)
            yield from lines_of(Memo(cell.id, memo.record, memo.ids), answers)


def import_file(run: CellRecorder, path: Path, session: str) -> tuple[int, str]:
    """Import an export or a Pi thread. Return how many were imported, and of what."""
    try:
        with path.open("rb") as file:
            is_export = not re.search(rb'"type"\s*:\s*"session"', file.read(4_096))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if is_export:
        return run.recorder.import_answers(path), "recording"
    from ..conversation.pi_thread import read_pi_thread

    turns = [[Item(content) for content in turn] for turn in read_pi_thread(path)]
    for items in turns:
        link = digest(Prefix.of(items).digest)
        run.recorder.journal.add_segments(link, [items])
        run.hold_imported(session, link)
    return len(turns), "turn"
