"""Finds the cells that would read another value under Restart and Run All than they did read."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ..document.snapshot import CODE, Cell
from .effects import Effects
from .names import Names, words_in

_DEFINES_ANYTHING = re.compile(r"import \*|%(?:run|store|pylab)\b|\bglobals\(\)|\bexec\(")


@dataclass(eq=False)
class _Run:
    """One run of one text of a cell."""

    cell: str
    source: str
    writes: dict[str, set[str | None]]
    failed: bool = False
    reads: dict[str, "_Run | None"] = field(default_factory=dict)
    """The run from which each variable had its value."""
    modules: Collection[str] = ()


class RunOrder:
    """Compares where each value came from with where it would come from in the page's order.

    The cells that stood above at the start are taken to have run from the top down.
    """

    def __init__(self, above: Sequence[Cell], names_of: Callable[[str], Names]) -> None:
        self._above, self._names_of = above, names_of
        self._latest: dict[str, _Run] = {}
        self._assumed: dict[tuple[str, str], _Run] = {}
        self._writers: dict[str, list[_Run]] = {}

    def add(self, cell: str, source: str, effects: Effects, *, failed: bool) -> None:
        """Note a run of a cell."""
        writes, replaced = effects.writes, self._latest.get(cell)
        run = _Run(cell, source, writes, failed, modules=effects.modules)
        for name, parts in writes.items():
            # Assigning the same columns again leaves nothing of the attempt that is replaced.
            writers = self._writers.get(name, [])
            if writers and writers[-1] is replaced and writers[-1].writes[name] <= parts - {None}:
                writers.pop()
        for name in sorted(effects.reads):
            writers = self._writers.get(name, [])
            run.reads[name] = writers[-1] if writers else self._writer(self._above, name, {})
        for name in writes:
            self._writers.setdefault(name, []).append(run)
        self._latest[cell] = run

    def has_run(self, cell: Cell) -> bool:
        """Say whether this text of the cell has run to its end here."""
        run = self._latest.get(cell.id)
        return bool(run and run.source == cell.source and not run.failed)

    def problems(
        self, above: Sequence[Cell], cell: Cell, called: Callable[[str], str]
    ) -> Iterator[str]:
        """Yield why a cell may give another result, below these cells. `called` names a cell."""
        if not self.has_run(cell):
            return
        run = self._latest[cell.id]
        for name, actual in run.reads.items():
            expected = self._writer(above, name, self._latest)
            if expected and (expected is actual or name in run.modules):
                continue
            uses = f"{called(cell.id)} uses `{name}`"
            if actual is None and expected is None:
                if not any(_may_define(each, name) for each in above):
                    yield f"{uses}, which no cell above it defines"
            elif actual and actual.failed:
                yield f"{uses} as a failed attempt left it"
            elif actual and actual is not self._latest.get(actual.cell, actual):
                if any(each.id == actual.cell for each in above):
                    yield f"{uses} as it was before {called(actual.cell)} was changed or run again"
                else:
                    yield f"{uses} as an earlier version of {called(actual.cell)} left it"
            elif actual and all(each.id != actual.cell for each in above):
                yield f"{uses} from {called(actual.cell)}, which is not above it"
            else:
                changer = expected or actual
                assert changer
                yield f"{uses} without the change that {called(changer.cell)} now makes to it"

    def _writer(self, cells: Sequence[Cell], name: str, latest: dict[str, _Run]) -> _Run | None:
        """Return the run of the last of these cells that sets or changes a variable."""
        for cell in reversed(cells):
            run = latest.get(cell.id)
            if not (run and run.source == cell.source):
                if (
                    name not in cell.source
                    or cell.kind != CODE
                    or name not in words_in(cell.source)
                ):
                    continue
                if (key := (cell.id, cell.source)) not in self._assumed:
                    self._assumed[key] = _Run(*key, self._names_of(cell.source).assigns)
                run = self._assumed[key]
            if name in run.writes and not run.failed:
                return run
        return None


def _may_define(cell: Cell, name: str) -> bool:
    """Say whether a cell could set a variable in a way that its Python does not show."""
    if cell.kind != CODE:
        return False
    if cell.grok:
        return name in words_in(cell.grok.line)
    is_indirect = re.search(r"^\s*(?:%|global )|= *[%!]", cell.source, re.MULTILINE)
    return bool(
        _DEFINES_ANYTHING.search(cell.source) or (is_indirect and name in words_in(cell.source))
    )
