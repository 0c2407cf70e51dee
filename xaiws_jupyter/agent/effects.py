"""What one run of a cell did to the variables, from its text and from comparing them."""

from collections.abc import Mapping
from types import ModuleType

from .names import Names, words_in
from .variables import describe_change, shape_of

MAX_CHANGES = 12


class Effects:
    """Make it before the cell runs, and call `settle` after."""

    def __init__(self, source: str, before: Mapping[str, object]) -> None:
        self.before = self.after = before
        self._shapes = {name: shape_of(before[name]) for name in words_in(source) & before.keys()}
        self.modules = {name for name in self._shapes if type(before[name]) is ModuleType}
        self.reads: set[str] = set()
        self.rebound: set[str] = set()
        """The names that have another object now, or none."""
        self.mutated: list[object] = []
        self.writes: dict[str, set[str | None]] = {}
        """The parts of each variable that were set, as in `Names.assigns`."""
        self._changed: set[str] = set()

    def settle(self, after: Mapping[str, object], names: Names) -> None:
        """Take the variables as they are now, and the names in the statements that ran."""
        before, shapes, self.after = self.before, self._shapes, after
        self.reads = names.reads & before.keys()
        self.rebound = {name for name, now in after.items() if before.get(name, after) is not now}
        self.rebound |= before.keys() - after.keys()
        reshaped = {name for name in shapes if shape_of(before[name]) != shapes[name]}
        touched = (names.mutates & after.keys()) - self.modules
        # `n += 1` binds a new object, and leaves the old one as it was.
        given = (names.mutates_given & shapes.keys()) - self.modules - names.augments
        self.mutated = [before[name] for name in given | reshaped] + [after[n] for n in touched]
        self._changed = self.rebound | reshaped | touched
        written = self._changed | (names.binds & after.keys())
        self.writes = {name: names.assigns.get(name, {None}) for name in written}

    def describe(self) -> list[str]:
        """Return a few words for each variable that changed, such as `df: 344 → 333 rows`."""
        before, after = self.before, self.after
        names = sorted(name for name in self._changed if type(after.get(name)) is not ModuleType)
        changes = [
            describe_change(
                name,
                self._shapes.get(name) or shape_of(before[name]) if name in before else None,
                shape_of(after[name]) if name in after else None,
            )
            for name in names[:MAX_CHANGES]
        ]
        return changes + [f"{len(names) - MAX_CHANGES:,} more"] * (len(names) > MAX_CHANGES)
