"""Keeps a notebook's timeline and library in step with its file, its export and its journal."""

import threading
import time
from pathlib import Path

import msgspec

from ...diagnostics import warn_once
from ...digests import digest, nonce
from ...errors import InputError
from ..record import Record
from . import backup, journals
from .exports import export_path, read_export
from .journal import Entry, Journal
from .library import Library, Shelf
from .saved import SavedCell, read_notebook
from .timeline import Timeline

_Signature = tuple[int, int] | None


def _signature(path: Path) -> _Signature:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Files:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Guards all of this, as cells, users' threads and the background loop share it."""
        self.timeline, self.library = Timeline(), Library()
        self.path: Path | None = None
        self.identity = nonce()
        """A digest of the path, once that is known."""
        self.replaying = False
        self.disk = Journal()
        self.memory = Journal()
        """Stands in for the journal in replay mode, which must not depend on this machine."""
        self.exported = Shelf({})
        self.imported: dict[str, tuple[float, list[Record]]] = {}
        self._problems: dict[str, str] = {}
        self._signatures: dict[str, _Signature] = {}
        self._stale = True
        self._inherited = False
        self._backed_up = self.timeline.saved

    @property
    def journal(self) -> Journal:
        return self.memory if self.replaying else self.disk

    def refresh(self, path: Path | None, *, replaying: bool, journalled: bool) -> None:
        """Cheap unless a file changed."""
        with self.lock:
            switched, self.replaying = replaying != self.replaying, replaying
            if path and path != self.path:
                self._move_to(path, journalled)
            if self.path:
                self._read_notebook(self.path)
                self._read_export(export_path(self.path))
                if self.disk.database.path and not (replaying or self._inherited):
                    self._inherit(self.path)
            if self.journal.changed_elsewhere() or switched:
                self.timeline.load(self.journal.entries(), self.journal.runs())
                self._stale = True
            if self._stale:
                self.restock()

    def restock(self) -> None:
        cells = self.timeline.saved.cells
        backup.restore(self.journal, self._unexported())
        for id, (saved_at, records) in self.exported.cells.items():
            cell = cells.get(id)
            if cell and not any(record.answers for record in cell.records):
                standing = [record for record in records if record.stamp == cell.stamp]
                cell.hold(standing or cell.records, saved_at if standing else cell.recorded_at)
        shelves = [Shelf(self._shown()), self.exported, Shelf(self.imported)]
        self.library.stock(shelves, self.journal.salts())
        self.timeline.histories.changed()
        self._stale = False

    def back_up(self) -> None:
        """Once for each version of the file. A headless run clears no outputs in it."""
        saved = self.timeline.saved
        if self.timeline.has_ids and not self.replaying and self._backed_up is not saved:
            self._backed_up = saved
            if backup.back_up(self.disk, self._unexported()):
                self.write_runs()

    def _unexported(self) -> list[SavedCell]:
        cells = self.timeline.saved.cells
        return [cell for id, cell in cells.items() if id not in self.exported.cells]

    def _shown(self) -> dict[str, tuple[float, list[Record]]]:
        cells = self.timeline.saved.cells.items()
        return {id: (cell.recorded_at, cell.records) for id, cell in cells if cell.records}

    def write_entries(self) -> None:
        """Headless runs leave the conversation that a person is having as it is."""
        timeline = self.timeline
        entries, timeline.unwritten = timeline.unwritten, {}
        if entries and timeline.has_ids:
            self._write(entries)

    def write_runs(self) -> None:
        """Note which cells this kernel ran, by which the journal is known after a rename."""
        if self.timeline.unwritten_runs:
            self._write({})

    def _write(self, entries: dict[str, Entry]) -> None:
        ran, self.timeline.unwritten_runs = self.timeline.unwritten_runs, {}
        self.journal.put_entries(entries, self.timeline.kernel, ran, self.timeline.saved)

    def report_problems(self) -> None:
        for problem in (*self._problems.values(), *self.timeline.saved.problems):
            warn_once(f"{problem} It is not used.")
        if problem := self.disk.database.problem:
            warn_once(
                f"The journal {self.disk.database.path} cannot be used: {problem}. It is left as "
                "it is. Until you save the notebook, new answers are kept only in this kernel."
            )

    def forget(self) -> None:
        self.disk.database.close()
        if file := self.disk.database.path:
            journals.delete(file)
        self.disk, self.memory = Journal(file, self.path), Journal()
        self.timeline.forget()

    def _move_to(self, path: Path, journalled: bool) -> None:
        """After a rename, `_inherit` brings the journal along."""
        before, self.path = self.disk, path
        self.identity = digest(str(path).encode(errors="replace"))
        self.disk = Journal(journals.journal_file(path) if journalled else None, path)
        self._signatures, self._inherited = {}, False
        self.timeline.unwritten_runs = dict(self.timeline.ran)
        if before.database.path:
            before.database.close()
        elif self.timeline.entries:
            self.memory = before

    def _inherit(self, path: Path) -> None:
        self._inherited = True
        timeline = self.timeline
        known = {(id, cell.stamp) for id, cell in timeline.saved.cells.items()}
        known |= timeline.ran.items()
        # Ids that we made up from a source say nothing about which notebook this is.
        known = {(id, stamp) for id, stamp in known if not id.startswith("source-")}
        ids = {id for id, _ in known}
        if known and not any(cell in ids for _, cell in self.disk.runs()):
            self.disk.database.close()
            from .inheritance import Heir, inherit

            links = set(Shelf(self._shown()).by_link)
            inherit(Heir(path, timeline.saved.modified_at or time.time(), known, links))

    def _changed(self, name: str, path: Path) -> bool:
        signature = _signature(path)
        changed = signature != self._signatures.get(name)
        self._signatures[name] = signature
        if changed:
            self._problems.pop(name, None)
        return changed and signature is not None

    def _read_notebook(self, path: Path) -> None:
        if self._changed("notebook", path):
            try:
                self.timeline.accept(read_notebook(path, self.timeline.saved, self._arrival(path)))
                self._stale = True
            except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
                # It may be half saved. What was read before still stands.
                self._problems["notebook"] = f"{path.name} cannot be read as a notebook: {error}."

    def _arrival(self, path: Path) -> float:
        """A version that the journal has not seen is newer than it, though unzip kept its time."""
        status, seen = path.stat(), self.journal.notes(["saved_at", "modified_at"], float)
        if "saved_at" not in seen:
            return 0
        is_known = status.st_mtime == seen.get("modified_at", seen["saved_at"])
        return seen["saved_at"] if is_known else status.st_ctime

    def _read_export(self, path: Path) -> None:
        if self._changed("export", path):
            try:
                saved_at = path.stat().st_mtime
                self.exported = Shelf({c: (saved_at, r) for c, r in read_export(path).items()})
                self._stale = True
            except (OSError, InputError) as error:
                self._problems["export"] = str(error)
