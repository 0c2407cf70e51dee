"""Export and import: recordings as a file, and Pi's threads as turns."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ...digests import digest
from ...errors import InputError
from ...policy.items import Item, Prefix
from ..record import Record, Recording, make_record
from .book import Book
from .exports import export_path, read_export, write_export
from .files import Files
from .journal import Place
from .take import Take


def export(book: Book) -> Path:
    with book.lock:
        files = book.files
        if files.path is None:
            raise InputError("The notebook's path is not known. Set Grok.notebook, then export.")
        path = export_path(files.path)
        if path.exists():
            read_export(path)  # One that is damaged or newer is not overwritten.
        if not files.replaying:
            write_export(path, list(_records(files)))
        return path


def _records(files: Files) -> Iterator[Record]:
    timeline = files.timeline
    order = timeline.order()
    for cell in order if timeline.has_ids else dict.fromkeys([*timeline.saved.cells, *order]):
        saved = timeline.saved.cells.get(cell)
        records = saved.records if saved else []
        yield from (replace(each, cell=cell) for each in records if each.chat is not None)
        records = [
            each for each in records if each.chat is None and (each.answers or each.failures)
        ]
        if not records:
            records = list(files.exported.cells.get(cell, (0, []))[1])
        written, uses = files.journal.uses(cell) or (0, None)
        if uses and (not records or not saved or written > saved.recorded_at):
            answers = [answer for id in uses.ids if (answer := files.journal.by_id(id))]
            records = [make_record(uses.stamp, answers, turns=uses.turns, failures=uses.failures)]
        yield from (replace(each, cell=cell) for each in records if each.chat is None)


def import_file(book: Book, take: Take, path: Path, session: str) -> tuple[int, str]:
    """How many were imported, and of what."""
    try:
        with path.open("rb") as file:
            is_export = not re.search(rb'"type"\s*:\s*"session"', file.read(4_096))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    with book.lock:
        if is_export:
            return _import_records(book.files, path), "recording"
        return _import_thread(book, take, path, session), "turn"


def _import_records(files: Files, path: Path) -> int:
    placed: list[tuple[Place, Recording]] = []
    for cell, records in read_export(path).items():
        files.imported[cell] = time.time(), records
        seen: Counter[str] = Counter()
        for answer in (answer for record in records for answer in record.answers):
            key, pin = answer.sent.key, answer.sent.pin
            placed.append((Place(cell, seen[key], seen[pin]), answer))
            seen.update((key, pin))
    files.journal.put_recordings(placed, {})
    files.restock()
    return len(placed)


def _import_thread(book: Book, take: Take, path: Path, session: str) -> int:
    from ..pi_thread import read_pi_thread

    turns = [[Item(content) for content in turn] for turn in read_pi_thread(path)]
    links = [digest(Prefix.of(items).digest) for items in turns]
    segments = {link: [items] for link, items in zip(links, turns, strict=True)}
    book.files.journal.put_recordings([], segments)
    take.hold_turns(session, book.history(take, session), links)
    return len(turns)
