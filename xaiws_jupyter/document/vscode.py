"""The document in VS Code, which names a running cell by a handle that the file does not hold.

The editor numbers the cells from 0 when it opens a notebook, and gives each new cell the next
number. That handle is in the cell's URI, and stays with the cell when it is edited or moved.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..digests import nonce, stamp_of
from .ipynb import SavedFile
from .providers import SavedAndRun, saved_mid_run
from .snapshot import CODE, Cell

PLACE_WEIGHT = 0.3
"""What the place that its handle suggests adds to a cell's likeness, which runs from 0 to 1."""


def handle_of(uri: str) -> int | None:
    """Return the handle in a cell's URI: base 7, between a letter for its length and an `s`."""
    found = re.search(r"#[W-Za-fz]([0-6]{1,20})s", uri)
    return int(found[1], 7) if found else None


class VSCode(SavedAndRun):
    """The saved file plus what has run, with each URI matched to a cell by its text and handle."""

    name = "the saved file, and the cells that VS Code has run since"

    def __init__(self) -> None:
        super().__init__()
        self._last_runs: dict[str, Cell] = {}
        """How each cell was left by its last run here, whether or not that is saved."""
        self._aliases: dict[str, str] = {}
        """By its id in the file, the id that a cell got by running before it was saved."""
        self._guessed: set[str] = set()
        """The URIs that were taken for edits of saved cells, until a save settles it."""
        self._old_handles = 0
        """Every handle below this was given out before the file was saved."""

    def follow(self, file: SavedFile) -> None:
        file.reread()
        if (file, file.version) == (self._file, self.version):
            return
        self._file, self.version = file, file.version
        saved = {cell.id: cell for cell in map(self._aliased, file.cells)}
        names, self._names, self._ran, self._guessed = self._names, {}, {}, set()
        free = dict(saved)
        # A cell that still has its text goes first, so that no twin takes its place.
        for uri, id in sorted(names.items(), key=lambda each: each[1] not in saved):
            ran = self._last_runs.get(id)
            if not (ran and (found := _saved_form(ran, free))):
                continue
            del free[found.id]
            if id not in saved and id not in self._saved:
                self._aliases[found.id] = id
            else:
                id = found.id
            self._last_runs[id] = ran = replace(ran, id=id)
            if saved_mid_run(found, ran):
                self._ran[id] = ran
            # Another program may have written the file. The editor then hands out new handles.
            if found.count == ran.count or found.stamp != ran.stamp:
                self._names[uri] = id
        self._saved = {cell.id: cell for cell in map(self._aliased, file.cells)}
        handles = [handle + 1 for handle in map(handle_of, self._names) if handle is not None]
        self._old_handles = max([len(self._saved), *handles])
        self._merge()

    def identify(self, source: str, id: str | None, deleted: Sequence[str] = ()) -> str:
        uri = id or nonce()
        if self._was_renumbered(source, uri):
            self._names, self._guessed, self._old_handles = {}, set(), len(self._saved)
        if uri not in self._names:
            self._names[uri] = self._find(source, uri) or nonce()
        return self._names[uri]

    def show(self, cell: Cell) -> None:
        self._last_runs[cell.id] = cell
        super().show(cell)

    def assumptions(self, id: str) -> Iterator[str]:
        if any(self._names[uri] == id for uri in self._guessed):
            yield (
                "VS Code does not say which cell is running. This one counts as an edit of cell "
                f"{list(self._saved).index(id) + 1} of the saved file. If it is not, save and run "
                "it again."
            )
        yield from super().assumptions(id)

    def _aliased(self, cell: Cell) -> Cell:
        return replace(cell, id=self._aliases[cell.id]) if cell.id in self._aliases else cell

    def _was_renumbered(self, source: str, uri: str) -> bool:
        """Say whether a known URI now has another cell's text and place, as after a reopening."""
        named, handle = self._cells.get(self._names.get(uri, "")), handle_of(uri)
        if not named or handle is None or handle >= len(self._saved):
            return False
        at_place = list(self._saved.values())[handle]
        return at_place.id != named.id and at_place.stamp == stamp_of(source) != named.stamp

    def _find(self, source: str, uri: str) -> str | None:
        """Return the saved cell that a URI stands for, if it has not run here and is not new."""
        stamp, handle, named = stamp_of(source), handle_of(uri), set(self._names.values())
        is_old = handle is not None and handle < self._old_handles
        expected = None if handle is None else self._expected(handle)
        if is_old and expected and expected.stamp == stamp:
            for other in [each for each, id in self._names.items() if id == expected.id]:
                if (handle_of(other) or 0) >= self._old_handles:  # A copy of it ran first.
                    del self._names[other]
                    return expected.id
        free = [cell for cell in self._saved.values() if cell.kind == CODE and cell.id not in named]
        if twins := [cell for cell in free if cell.stamp == stamp]:
            return (expected if expected in twins else twins[0]).id
        if not (is_old and free):
            return None
        self._guessed.add(uri)
        return max(free, key=lambda c: _likeness(c, source) + PLACE_WEIGHT * (c is expected)).id

    def _expected(self, handle: int) -> Cell | None:
        """Return the cell at a handle's place, counted from the nearest one that is known."""
        cells = list(self._saved.values())
        places = {cell.id: place for place, cell in enumerate(cells)}
        known = [
            (abs(other - handle), places[id] + handle - other)
            for uri, id in self._names.items()
            if id in places and (other := handle_of(uri)) is not None and other < self._old_handles
        ]
        _, place = min(known, default=(0, handle))
        return cells[place] if 0 <= place < len(cells) else None


def _saved_form(ran: Cell, saved: dict[str, Cell]) -> Cell | None:
    """Return the saved cell that this run became. An edit or a clearing takes away its count."""

    def evidence(cell: Cell) -> tuple[bool, ...]:
        same_answers = bool(ran.records) and [r.ids for r in cell.records] == [
            r.ids for r in ran.records
        ]
        return cell.stamp == ran.stamp, same_answers, cell.id == ran.id

    counted = [cell for cell in saved.values() if cell.count == ran.count and any(evidence(cell))]
    uncounted = (cell for cell in saved.values() if cell.count is None and any(evidence(cell)[:2]))
    return max(counted or uncounted, key=evidence, default=None)


def _likeness(cell: Cell, source: str) -> float:
    """Return the share of their words that two texts have in common."""
    old, new = (set(re.findall(r"[%\w]+", text)) for text in (cell.source, source))
    return len(old & new) / max(len(old | new), 1)
