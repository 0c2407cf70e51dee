"""What a task has done to the notebook and the kernel, so that it can go on or be undone."""

from collections.abc import MutableMapping
from typing import Any

from msgspec import Struct

from ..document.snapshot import CODE, Cell
from .effects import Effects
from .order import RunOrder

_ABSENT = object()


class Written(Struct):
    """A cell that the agent added, or that it edited and that read `was` before."""

    stamp: int
    kind: str = CODE
    was: str | None = None
    failed: bool = False

    def fails(self, cell: Cell) -> bool:
        """Say whether the cell failed, and still has the text that did."""
        return self.failed and self.stamp == cell.stamp


class Trail(Struct):
    """The part of the work that outlasts the kernel."""

    cells: dict[str, Written] = {}
    unfinished: bool = False
    """The work was stopped or undone, so an earlier finding no longer describes the notebook."""


class Work:
    """The work of one task's cell, over all of its runs in this kernel."""

    def __init__(self, trail: Trail | None = None) -> None:
        self.trail = trail or Trail()
        self.order: RunOrder | None = None
        self._before: dict[str, object] = {}
        self._after: dict[str, int] = {}
        """The identity of each changed variable's last value, which may be too large to keep."""
        self._lost: set[str] = set()

    def note(self, effects: Effects) -> None:
        """Note which names one run bound anew, and which objects it changed in place."""
        before, after = effects.before, effects.after
        if changed := {id(each) for each in effects.mutated}:
            originals = {**before, **self._before}
            self._lost.update(name for name, value in originals.items() if id(value) in changed)
        for name in effects.rebound:
            if name not in self._lost:
                self._before.setdefault(name, before.get(name, _ABSENT))
            self._after[name] = id(after.get(name, _ABSENT))

    def release(self) -> None:
        """Let go of the old values, which Undo then cannot put back."""
        self._lost.update(name for name, old in self._before.items() if old is not _ABSENT)
        self._before = {name: old for name, old in self._before.items() if old is _ABSENT}

    def restore(self, namespace: MutableMapping[str, Any]) -> tuple[list[str], list[str]]:
        """Put the variables back. Return the names that were, and those that could not be."""
        restored = []
        for name, old in self._before.items():
            if id(namespace.get(name, _ABSENT)) != self._after[name]:
                self._lost.add(name)  # The user has set it since.
                continue
            if old is _ABSENT:
                namespace.pop(name, None)
            else:
                namespace[name] = old
            restored.append(name)
        return sorted(set(restored) - self._lost), sorted(self._lost)
