"""The recorder: the one way by which any caller reaches a notebook's history and paid answers."""

import hashlib
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ..conversation.state import Client
from ..diagnostics import warn_once
from ..digests import digest
from ..document.history import Reading, Staleness
from ..document.ipynb import SavedFile, signature_of
from ..document.providers import Provider
from ..document.record import Record
from ..document.snapshot import Cell, Document
from ..errors import InputError
from .conversations import Conversations
from .export import export_path, import_export
from .history_items import HistoryItems
from .journal import Journal
from .journal_folder import Index, journal_root, names_of
from .match import recall

UNSAVED_WORK = (
    "An earlier kernel or page answered cells that are not in the saved file. The file counts. "
    "If your page shows them, save it and run this cell again."
)


class Recorder:
    """Keeps the journal in step with the document and the export.

    Its methods may wait for the disk, so the socket loop calls none of them and never takes its
    lock. `CellRecorder` makes the calls of one run of a cell.
    """

    def __init__(self, client: Client) -> None:
        self.client, self.lock = client, threading.RLock()
        self.file = SavedFile(None)
        self.replaying = False
        self.export: Path | None = None
        self.disk = self.journal = Journal()
        """In replay mode `journal` is a temporary one, so that nothing rests on this machine."""
        self.conversations, self.history_items = Conversations(client), HistoryItems()
        self.index = Index(journal_root(client.settings))
        self.seen: set[tuple[str, int]] = set()
        self.resets: dict[tuple[str, int], tuple[str | None, ...]] = {}
        """What each cell that has run here did reset, which its text may not show."""
        self.for_other_values: set[str] = set()
        """The links of the answers that stand in for others, since there is no key."""
        self._forgotten: set[str] = set()
        self._unsaved_on: dict[Provider, tuple[str, bool]] = {}
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._reading = Reading()
        self._backed_up: dict[str, Cell] = {}
        self._unborrowed: dict[str, Cell] = {}
        self._export_signature: object = None
        self._export_problems: list[str] = []

    def use(self, notebook: Path | None, *, replaying: bool) -> None:
        """Work on the notebook at this path from now on."""
        with self.lock:
            moved = notebook is not None and notebook != self.file.path
            if notebook and moved:
                self.file, self.export = SavedFile(notebook), export_path(notebook)
            if (root := journal_root(self.client.settings)) != self.index.root:
                self.index.database.close()
                self.index, moved = Index(root), self.file.path is not None
            if (notebook := self.file.path) and moved:
                self.disk.database.close()
                self.disk = Journal(self.index.journal_file(notebook), notebook)
            if moved or replaying != self.replaying:
                self.replaying, self.journal = replaying, Journal() if replaying else self.disk
                identity = digest(str(notebook).encode(errors="replace")) if notebook else None
                self.conversations.move_to(self.journal, identity)
                self._start_afresh()
            elif self.journal.database.was_deleted():
                self._forget_in_memory()

    def back_up(self, document: Document) -> None:
        """Copy the records that cells newly show into the journal.

        Run All clears every output first. If it then fails, a save would leave them nowhere.
        """
        with self.lock:
            new = [cell for cell in document.cells if self._backed_up.get(cell.id) is not cell]
            for cell in new:
                self._backed_up[cell.id] = self._unborrowed[cell.id] = cell
                self.seen.add((cell.id, cell.stamp))
            kept = {c.id: [*filter(None, map(self.without_forgotten, c.records))] for c in new}
            if answered := [cell for cell in new if kept[cell.id]]:
                self._borrow()
                self.journal.remember({cell.id: kept[cell.id] for cell in answered})
                self.list_in_index(*answered)

    def catch_up(self, document: Document, running: Cell | None = None) -> None:
        """Bring in all that may answer a call: the export, the document and other journals."""
        with self.lock:
            if self.export and (signature := signature_of(self.export)) != self._export_signature:
                self._export_signature = signature
                self._export_problems = self._read_export(self.export) if signature else []
            self.back_up(document)
            if running:
                self._unborrowed[running.id] = running
            self._borrow()

    def read_above(self, document: Document, id: str) -> Reading:
        """Return what the cells above this one add up to. Going down, each is read only once."""
        with self.lock:
            cells, done = document.above(id), len(self._reading.cells)
            if cells[:done] != self._reading.cells:
                self._reading, done = Reading(), 0
            self._reading.read(cells[done:], partial(recall, self.journal, document), self.resets)
            return self._reading

    def stale_cells(self, document: Document) -> dict[str, Staleness]:
        """Return the cells whose answers no longer fit their text or their history."""
        with self.lock:
            self.catch_up(document)
            self._reading = Reading()
            return dict(self.read_above(document, "").stale)

    def import_answers(self, path: Path) -> int:
        """Add the answers of an export to the journal, and return how many it holds."""
        with self.lock:
            imported = import_export(path, self.journal)
            self._reading = Reading()
        if imported.problems and not imported.answers:
            raise InputError(imported.problems[0])
        for problem in imported.problems:
            warn_once(f"{problem} That line is not used.")
        return imported.answers

    def list_in_index(self, *cells: Cell) -> None:
        """Let these cells find this journal after a rename or in a copy."""
        if file := self.journal.database.path:
            self.index.add(file, (name for cell in cells for name in names_of(cell)))

    def note_version(self, provider: Provider) -> None:
        """Learn, on first seeing a version of the file, whether others did unsaved work on it."""
        if provider.version and self._unsaved_on.get(provider, ("", False))[0] != provider.version:
            had_work = self.journal.note("unsaved work on", str) == provider.version
            self._unsaved_on[provider] = provider.version, had_work

    def note_unsaved_work(self, provider: Provider) -> None:
        if provider.version and self.file.keeps_outputs:
            self.journal.add_note("unsaved work on", provider.version)

    def assumptions(self, provider: Provider, id: str) -> Iterator[str]:
        """Yield what had to be assumed about the history of this cell."""
        if self._unsaved_on.get(provider) == (provider.version, True):
            yield UNSAVED_WORK
        yield from provider.assumptions(id)

    def report_problems(self, document: Document) -> None:
        """Warn, once, of each file or record that cannot be used."""
        damaged = (self.problem_in(document, cell) for cell in document.cells if cell.problem)
        for problem in filter(None, (self.file.problem, *self._export_problems, *damaged)):
            warn_once(f"{problem} It is not used.")
        if problem := self.disk.database.problem:
            warn_once(
                f"The journal {self.disk.database.path} cannot be used: {problem}. It is left as "
                "it is. Until you save the notebook, new answers are kept only in this kernel."
            )

    def problem_in(self, document: Document, cell: Cell) -> str:
        """Say why a cell's record cannot be used, if it cannot."""
        number = len(document.above(cell.id)) + 1
        return cell.problem and f"The record in cell {number} {cell.problem}."

    def forget(self) -> None:
        """Delete the journal, and what this kernel holds of it."""
        with self.lock:
            self.disk.database.close()
            if file := self.disk.database.path:
                self.index.delete(file)
            self.disk = self.journal = Journal(file, self.file.path)
            self.conversations.move_to(self.journal)
            self._forget_in_memory()

    def without_forgotten(self, record: Record) -> Record | None:
        """Return the part of a record that may go into the journal. Outputs outlast `forget`."""
        if self._forgotten.isdisjoint(record.ids):
            return record
        turns = zip(record.answers, record.prompts, record.images, strict=False)
        if kept := [turn for turn in turns if turn[0].id not in self._forgotten]:
            answers, prompts, images = zip(*kept, strict=True)
            return replace(record, answers=answers, prompts=prompts, images=images)
        return None

    def close(self) -> None:
        with self.lock:
            self.disk.database.close()
            self.index.database.close()

    def _forget_in_memory(self) -> None:
        cells = self._backed_up.values()
        self._forgotten.update(id for c in cells for record in c.records for id in record.ids)
        self.index.database.close()
        self.history_items, self.index = HistoryItems(), Index(self.index.root)
        self.conversations.forget()
        self._start_afresh()

    def _borrow(self) -> None:
        cells, self._unborrowed = self._unborrowed.values(), {}
        if self.index.borrow(self.journal, (name for cell in cells for name in names_of(cell))):
            self._reading = Reading()

    def _read_export(self, path: Path) -> list[str]:
        """Import the export, unless the journal has these very bytes already. Return its faults."""
        try:
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
            known, problems = self.journal.note("export", tuple[str, list[str]]) or ("", [])
            if known != content:
                self._borrow()
                problems = import_export(path, self.journal).problems
                self.journal.add_note("export", (content, problems))
                self._reading, self._backed_up = Reading(), {}  # What cells show ranks above it.
        except OSError as error:
            return [f"{path.name} cannot be read: {error.strerror}."]
        except InputError as error:
            return [str(error)]
        return problems
