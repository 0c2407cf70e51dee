"""A chat's turns, which last as the record of its transcript."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..conversation.record import Recording
from ..document.record import Record
from ..policy.items import Item
from .cell_recorder import CellRecorder
from .export import EXPORTED
from .journal_format import put_record
from .recorder import Recorder

Texts = list[tuple[str, str] | None]


def read_chat(run: CellRecorder, name: str) -> Record | None:
    """Return the chat of this name from the running cell, another cell or else the journal.

    If the journal has the same turns and more, they came after the page was closed, and count too.
    """
    recorder, slot = run.recorder, f"chat {name}"
    with recorder.lock:
        recorder.catch_up(run.provider.document, run.cell)
        shown = next(_shown(run, name), None)
        memos = [
            m for id in (run.cell.id, EXPORTED) for m in recorder.journal.memos(cell=id, slot=slot)
        ]
        if memos and (shown is None or memos[0].ids[: len(shown.ids)] == shown.ids):
            kept = recorder.journal.record_of(memos[0])
            return kept if len(kept.answers) == len(kept.prompts) else shown
        return shown


def write_chat(run: CellRecorder, record: Record) -> None:
    """Note that a chat's transcript, in the cell that made it, is now this record."""
    recorder, provider = run.recorder, run.provider
    with recorder.lock:
        if cell := provider.document.get(run.cell.id):
            others = [each for each in cell.records if each.chat != record.chat]
            cell = cell.with_records((*others, record), cell.count, is_blank=False)
            provider.show(cell)
        kept = recorder.without_forgotten(record) or replace(
            record, answers=(), prompts=(), images=()
        )
        recorder.journal.database.write(*put_record(run.cell.id, kept))
        recorder.list_in_index(cell or run.cell)
        recorder.journal.database.flush()


def give_to_cell(run: CellRecorder, id: str, record: Record) -> None:
    """Make a record the own earlier answer of a cell that is about to be inserted."""
    run.recorder.journal.database.write(*put_record(id, record))


def write_attached(recorder: Recorder, recording: Recording, texts: Texts) -> None:
    """Keep the labelled texts that went with a turn. None holds the place of an image."""
    recorder.journal.add_note(f"attached:{recording.link}", texts)


def read_attached(recorder: Recorder, recording: Recording) -> tuple[list[Item], Texts]:
    """Return a turn's message as it was sent, and its texts, as far as this machine has them."""
    with recorder.lock:
        segments = recorder.journal.segments(recording.link)
        texts = recorder.journal.note(f"attached:{recording.link}", Texts)
    return segments[0] if segments else [], texts or []


def _shown(run: CellRecorder, name: str) -> Iterator[Record]:
    for cell in (run.cell, *run.provider.document.cells):
        yield from (record for record in cell.records if record.chat == name)
