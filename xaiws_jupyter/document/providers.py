"""The ways to know the document in Jupyter. Each page that talks to the kernel has a provider."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from ..digests import nonce, stamp_of
from .ipynb import SavedFile
from .snapshot import CODE, Cell, Document, make_cell


class Provider:
    """Keeps one page's document current. On its own, it holds what it is told."""

    name = "what this process has run"
    version = ""
    """The version of the saved file that the document rests on, if unsaved work may be missing."""

    def __init__(self) -> None:
        self._cells: dict[str, Cell] = {}
        self._document: Document | None = None

    @property
    def document(self) -> Document:
        self._document = self._document or Document(self._cells.values())
        return self._document

    def follow(self, file: SavedFile) -> None:
        """Take in the saved file, if this provider has a use for it."""

    def identify(self, source: str, id: str | None, deleted: Sequence[str] = ()) -> str:
        """Return the document's id for the cell that the front end is running."""
        return id or nonce()

    def catch_up(self) -> None:
        """Ask the page for its cells, if it must be asked. The running cell is making a call."""

    def outputs(self, id: str) -> list[dict[str, Any]] | None:
        """Return a cell's whole outputs, if the page has handed them over."""
        return None

    def show(self, cell: Cell) -> None:
        """Note what a cell shows, now that this kernel has run it. A new one comes last."""
        self._cells[cell.id], self._document = cell, None

    def assumptions(self, id: str) -> Iterator[str]:
        """Yield what had to be assumed about the history of this cell."""
        yield from ()

    def _arrange(self, cells: Iterable[Cell]) -> None:
        self._cells, self._document = {cell.id: cell for cell in cells}, None


class LivePage(Provider):
    """The cells as the lab extension reports them.

    The page says nothing of a cell while it is queued or running. Until it has seen the outcome,
    what the kernel showed there stands.
    """

    name = "the lab extension"

    def update(self, changed: Iterable[Cell], order: Sequence[str] | None) -> None:
        """Take the page's news. `order` is None while no cell has come, gone or moved."""
        cells = self._cells | {cell.id: cell for cell in changed}
        self._arrange(cells.values() if order is None else [cells[id] for id in order])


class SavedAndRun(Provider):
    """The saved file, plus what this kernel has run for the page since that was saved."""

    name = "the saved file, and the cells run since"

    def __init__(self) -> None:
        super().__init__()
        self._file: SavedFile | None = None
        self._saved: dict[str, Cell] = {}
        self._ran: dict[str, Cell] = {}
        self._deleted: set[str] = set()
        self._names: dict[str, str] = {}
        """The document's id for each id that the front end has sent."""

    def follow(self, file: SavedFile) -> None:
        file.reread()
        if (file, file.version) == (self._file, self.version):
            return
        saved = {cell.id: cell for cell in file.cells}
        was_saved, self._file, self.version = file is self._file, file, file.version
        if self._shares_ids(self._saved) and saved.keys().isdisjoint([*self._saved, *self._names]):
            return  # The notebook was renamed, and another one has taken its old name.
        if was_saved:
            self._deleted = set()
            self._ran = {id: c for id, c in self._ran.items() if saved_mid_run(saved.get(id), c)}
        self._saved = saved
        self._names = {
            id: id if id in saved else name
            for id, name in self._names.items()
            if id in saved or name in saved or name in self._ran
        }
        self._merge()

    def identify(self, source: str, id: str | None, deleted: Sequence[str] = ()) -> str:
        id = id or nonce()
        if id not in self._names:
            self._names[id] = id if self._shares_ids(self._saved, id) else self._twin(source) or id
        gone = (self._deleted | {self._names.get(each, each) for each in deleted}) - {
            self._names[id]
        }
        if gone != self._deleted:
            self._deleted = gone
            self._merge()
        return self._names[id]

    def show(self, cell: Cell) -> None:
        self._ran[cell.id] = cell
        super().show(cell)

    def assumptions(self, id: str) -> Iterator[str]:
        unsaved = [cell for cell in self.document.above(id) if self._differs(cell)]
        if any(record.turns for cell in unsaved for record in cell.records):
            yield "Cells above that are not saved count as they last ran."
        if id not in self._saved and any(cell.records for cell in self._cells.values()):
            yield "This cell is not saved yet, so it counts as the last."

    def _differs(self, cell: Cell) -> bool:
        saved = self._saved.get(cell.id, cell)
        return saved is not cell and (
            saved.stamp != cell.stamp
            or any(
                old.ids != new.ids for old, new in zip(saved.records, cell.records, strict=False)
            )
        )

    def _shares_ids(self, saved: dict[str, Cell], *also: str) -> bool:
        """Say whether the front end names cells as the file does."""
        return not saved.keys().isdisjoint([*also, *self._names])

    def _twin(self, source: str) -> str | None:
        """Return the first saved cell with this text that the front end has not named yet."""
        stamp, named = stamp_of(source), set(self._names.values())
        twins = (id for id, cell in self._saved.items() if cell.stamp == stamp)
        return next((id for id in twins if id not in named), None)

    def _merge(self) -> None:
        cells = self._saved | self._ran
        self._arrange(cell for id, cell in cells.items() if id not in self._deleted)


def saved_mid_run(saved: Cell | None, ran: Cell) -> bool:
    """Say whether the file has only the first outputs of this run, without its records."""
    if saved is None or saved.stamp != ran.stamp:
        return False
    return saved.count in (None, ran.count) and not (saved.is_blank or saved.records)


class ExecutionOrder(Provider):
    """The cells in the order in which they run, for a front end that sends no ids.

    A cell is known by its text. The saved file is read once, for its records and its other cells.
    """

    name = "the order of execution"

    def __init__(self, *, rewinds: bool) -> None:
        """With `rewinds`, as in a console, a text that has run before is the same cell again."""
        super().__init__()
        self._rewinds = rewinds
        self._file: SavedFile | None = None
        self._ran: dict[str, Cell] = {}
        self._last = ""
        """The cell after which a new one is placed."""

    def follow(self, file: SavedFile) -> None:
        if file is not self._file:
            file.reread()
            ran, self._file, self._ran, self._last = self._ran, file, {}, ""
            self._arrange(file.cells)
            for cell in ran.values():
                self.show(replace(cell, id=self.identify(cell.source, None)))

    def identify(self, source: str, id: str | None, deleted: Sequence[str] = ()) -> str:
        stamp, document = stamp_of(source), self.document
        below = document.below(self._last) if self._last else []
        for cell in (*below, *document.cells):
            is_free = self._rewinds or cell.id not in self._ran
            if cell.stamp == stamp and cell.kind == CODE and is_free:
                # Going back to a plain cell, say to import again, drops no turn.
                if cell in below or cell.grok or cell.records or not self._last:
                    self._last = cell.id
                return cell.id
        new = make_cell(f"run-{nonce()}", source)
        self._arrange([*document.cells[: len(document.cells) - len(below)], new, *below])
        self._last = new.id
        return new.id

    def show(self, cell: Cell) -> None:
        self._ran[cell.id] = cell
        super().show(cell)
