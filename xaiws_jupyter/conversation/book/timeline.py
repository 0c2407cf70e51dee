"""Which cell is running, which cells are above it, and which turns they hold. No I/O."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...digests import nonce, stamp_of
from .bursts import with_cell_next
from .cells import CODE, GROK, Step, read_grok_cell
from .histories import Histories, Turns, fold
from .journal import Entry
from .matching import match_ids, match_in_sequence, match_nearest
from .saved import SavedCell, SavedNotebook

OUTSIDE = "outside"


class LiveCell(Struct, frozen=True, array_like=True):
    id: str
    kind: str
    stamp: int


class Execution(NamedTuple):
    """What the front end said when it ran a cell."""

    source: str
    id: str | None = None
    deleted: Sequence[str] = ()
    live: Sequence[LiveCell] | None = None
    rewinds: bool = False
    """An interactive front end, where a repeated source with no id is the same cell."""
    in_burst: bool = False
    """It was sent together with the cell before it, as by Run All."""


class Timeline:
    def __init__(self) -> None:
        self.kernel = nonce()
        self.saved = SavedNotebook()
        self.entries: dict[str, Entry] = {}
        self.unwritten: dict[str, Entry] = {}
        """Entries that changed since the journal last took them."""
        self.ran: dict[str, int] = {}
        """The cells that this kernel has run, with their stamps."""
        self.unwritten_runs: dict[str, int] = {}
        self.histories = Histories(self._steps)
        self._others: dict[str, set[str]] = {}
        """The cells that each kernel in the journal has run."""
        self._seen: dict[str, int] = {}
        """The stamp of each id that the front end has sent."""
        self._alias: dict[str, str] = {}
        """The saved cell that an id stands for, where the two differ."""
        self._live: Sequence[LiveCell] | None = None
        self._live_kinds: dict[str, str] = {}
        """By lasting id, in order."""
        self._deleted: set[str] = set()
        self._sequence: dict[str, None] = {}
        """The order of execution, for a front end that sends no ids."""
        self._cursor = -1
        self._burst: list[str] = []
        self._arranged: list[str] = []
        """The order that Run All has shown since the last save."""

    @property
    def has_ids(self) -> bool:
        return bool(self._seen)

    @property
    def level(self) -> str:
        if self._live is not None:
            return "the lab extension"
        return "cell ids and the saved file" if self.has_ids else "the order of execution"

    def load(self, entries: dict[str, Entry], runs: Sequence[tuple[str, str]]) -> None:
        """Take other kernels' work. What this kernel ran stays as its user sees it."""
        own = {cell: e for cell, e in self.entries.items() if e.kernel == self.kernel}
        self.entries, self._others = entries | own, {}
        for kernel, cell in runs:
            self._others.setdefault(kernel, set()).add(cell)

    def accept(self, saved: SavedNotebook) -> None:
        """Take a newly saved file, unless another notebook has taken this one's old name."""
        ours = self.saved.cells.keys() & self._seen.keys()
        if not ours or saved.cells.keys() & (self.saved.cells.keys() | self._seen.keys()):
            self.saved, self._arranged = saved, []
            self._rematch()

    def begin(self, execution: Execution, now: float) -> str:
        """Note that a cell runs, which first removes its turns. Return the cell's lasting id."""
        stamp = stamp_of(execution.source)
        if execution.id or self.has_ids:
            cell = self._named(execution, stamp, now)
        else:
            cell = self._unnamed(stamp, execution.rewinds)
        self.ran[cell] = self.unwritten_runs[cell] = stamp
        self._clear(cell, now, stamp, bool(read_grok_cell(execution.source)))
        if execution.id and self._live is None:
            self._place(cell, execution.in_burst)
        return cell

    def outside(self, now: float) -> str:
        """The owner of turns that no cell made. It is above no cell, and sees the turns of all."""
        self.entries[OUTSIDE] = Entry(self.kernel, now, now, 0, False, ())
        return OUTSIDE

    def set_steps(self, cell: str, steps: Sequence[Step], now: float) -> None:
        entry = replace(self.entries[cell], steps=tuple(steps), written=now)
        self.entries[cell] = entry
        self.histories.changed(cell)
        if cell != OUTSIDE:
            self.unwritten[cell] = entry

    def forget(self) -> None:
        self.entries = {
            cell: replace(entry, steps=(), written=0)
            for cell, entry in self.entries.items()
            if entry.kernel == self.kernel
        }
        self.unwritten, self.unwritten_runs, self._others = {}, dict(self.ran), {}
        self.histories.changed()

    def order(self) -> list[str]:
        if not self.has_ids:
            return list(self._sequence)
        if self._live is not None:
            return list(self._live_kinds)
        cells = self.saved.cells
        vouched = {kernel for kernel in self._others if self.vouches(kernel)}
        unsaved = [
            (entry.born, cell)
            for cell in self.entries.keys() - cells.keys() - {OUTSIDE}
            if (entry := self.entries[cell]).written > self.saved.saved_at
            and (entry.kernel == self.kernel or entry.kernel in vouched)
        ]
        order = [*cells, *(cell for _, cell in sorted(unsaved))]
        if self._arranged:
            present = set(order)
            order = [*dict.fromkeys([*filter(present.__contains__, self._arranged), *order])]
        return [cell for cell in order if cell not in self._deleted] if self._deleted else order

    def vouches(self, kernel: str) -> bool:
        """Whether a kernel worked on this notebook, and not on an earlier one of its name."""
        cells = self._others.get(kernel, set())
        live = [cell.id for cell in self._live or ()]
        return kernel == self.kernel or not all(
            cells.isdisjoint(known) for known in (self.saved.cells, self._seen, live)
        )

    def above(self, cell: str) -> list[str]:
        order = self.order()
        return order[: order.index(cell)] if cell in order else order

    def history(self, cell: str, session: str) -> Turns:
        """The cell and link of each turn that `cell` comes after, its own earlier ones last."""
        turns = self.histories.after(self.above(cell), session)
        fold(turns, cell, self.entries[cell].steps if cell in self.entries else (), session)
        return turns

    def waiting(self) -> set[str]:
        """Cells that may yet want their recordings, because they are here and have not run."""
        return set(self.order() if self.has_ids else self.saved.cells) - self.ran.keys()

    def split_from(self, cell: str) -> set[str]:
        """Cells whose calls `cell` may have taken over, as a split leaves the id on the lower half.

        They are those that were saved with another text's record, and the one below a new cell.
        """
        cells = self.saved.cells
        found = {
            id
            for id, saved in cells.items()
            if self.ran.get(id) != saved.stamp
            and any(r.stamp != saved.stamp for r in saved.records)
        }
        if cell not in cells:
            pairs = pairwise(self._live_kinds.items())
            found.update(id for (above, _), (id, kind) in pairs if above == cell and kind != GROK)
        return found

    def unanswered_above(self, cell: str) -> int:
        """How many `%%grok` cells were edited or added, and not run. Only the extension tells."""
        unanswered = 0
        for live in self._live or ():
            id = self.lasting_id(live.id)
            if id == cell:
                return unanswered
            if live.kind == GROK:
                entry, saved = self.entries.get(id), self.saved.cells.get(id)
                stamps = [record.stamp for record in saved.records] if saved else []
                unanswered += not (entry and entry.stamp == live.stamp) and live.stamp not in stamps
        return 0

    def lasting_id(self, id: str) -> str:
        return self._alias.get(id, id)

    def _place(self, cell: str, in_burst: bool) -> None:
        def runs(id: str) -> bool:
            saved = self.saved.cells.get(id)
            return saved is None or (saved.kind in (GROK, CODE) and bool(saved.source.strip()))

        order = self.order() if in_burst and self._burst and cell not in self._burst else []
        if cell in order and self._burst[-1] in order:
            self._arranged = with_cell_next(order, self._burst, cell, runs)
            self._burst.append(cell)
        else:
            self._burst = [cell]

    def _steps(self, cell: str) -> Sequence[Step]:
        entry, saved = self.entries.get(cell), self.saved.cells.get(cell)
        if not self.has_ids:
            return entry.steps if entry else ()
        steps: Sequence[Step]
        if entry and (saved is None or entry.written >= self.saved.saved_at):
            steps, was_grok = entry.steps, entry.is_grok
        elif saved is None:
            return ()
        else:
            steps, was_grok = _steps_at_save(saved, entry), saved.kind == GROK
        return steps if self._live_kinds.get(cell) in (None, GROK if was_grok else CODE) else ()

    def _clear(self, cell: str, now: float, stamp: int, is_grok: bool) -> None:
        before, saved = self.entries.get(cell), self.saved.cells.get(cell)
        entry = Entry(self.kernel, before.born if before else now, now, stamp, is_grok, ())
        self.entries[cell] = entry
        self.histories.changed(cell)
        if (before and before.steps) or (saved and (saved.turns or saved.barriers)):
            self.unwritten[cell] = entry

    def _named(self, execution: Execution, stamp: int, now: float) -> str:
        id = execution.id or f"console-{nonce()}"
        if execution.id:
            changed, self._live = execution.live is not self._live, execution.live
        else:
            changed = False
        if self._live is None:
            for gone in map(self.lasting_id, set(execution.deleted) - {id}):
                self._deleted.add(gone)
                self._clear(gone, now, 0, False)
        if not self.has_ids:
            self.histories.changed()
        known = id in self._seen and (id in self._alias or self._seen[id] == stamp)
        self._seen[id] = stamp
        if id in self.saved.cells:
            known = id not in self._alias.values()
        if changed or not known:
            self._rematch()
        self._deleted.discard(self.lasting_id(id))
        return self.lasting_id(id)

    def _rematch(self) -> None:
        stamps = {cell.id: cell.stamp for cell in self._live or ()} | self._seen
        alias = match_ids(self.saved, stamps, self._alias, self._deleted)
        for id in self._alias.keys() | alias.keys():
            old, new = self.lasting_id(id), alias.get(id, id)
            if old != new and old in self.ran:
                self.ran[new] = self.unwritten_runs[new] = self.ran.pop(old)
                self.entries[new] = self.unwritten[new] = self.entries.pop(old)
        kinds = {alias.get(cell.id, cell.id): cell.kind for cell in self._live or ()}
        if (alias, kinds) != (self._alias, self._live_kinds):
            self.histories.changed()
        self._alias, self._live_kinds = alias, kinds

    def _unnamed(self, stamp: int, rewinds: bool) -> str:
        if rewinds:
            cell = match_nearest(self.saved, stamp, self.ran.keys(), self._cursor)
        else:
            cell = match_in_sequence(self.saved, stamp, self.ran.keys())
        if cell in self.saved.cells:
            self._cursor = self.saved.cells[cell].index
        if cell in self._sequence:
            entry = self.entries[cell]
            while (entry.steps or entry.is_grok) and cell in self._sequence:
                self._sequence.popitem()
            self._sequence.pop(cell, None)
        self._sequence[cell] = None
        return cell


def _steps_at_save(saved: SavedCell, entry: Entry | None) -> Sequence[Step]:
    """With its outputs cleared, a cell keeps the turns of its last run while its text stands."""
    if saved.records and (entry is None or saved.recorded_at > entry.written):
        return saved.barriers + saved.turns
    if entry and entry.written and entry.stamp == saved.stamp and saved.kind in (GROK, CODE):
        return entry.steps
    return saved.barriers
