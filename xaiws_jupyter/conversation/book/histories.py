"""Folds the steps of cells into histories. Going down a notebook, each cell is folded once."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .cells import Step

Turns = list[tuple[str, str]]
"""A history: the cell and link of each turn."""


def joined_links(turns: Turns) -> bytes:
    return "".join([link for _, link in turns]).encode()


def fold(turns: Turns, cell: str, steps: Iterable[Step], session: str) -> None:
    for step in steps:
        if step.link and step.session == session:
            turns.append((cell, step.link))
        elif not step.link and step.session in (None, session):
            turns.clear()


class _Folded(NamedTuple):
    cells: list[str]
    turns: Turns


class Histories:
    def __init__(self, steps_of: Callable[[str], Iterable[Step]]) -> None:
        self._steps_of = steps_of
        self._folded: dict[str, _Folded] = {}

    def after(self, cells: list[str], session: str) -> Turns:
        known = self._folded.get(session)
        if known is None or known.cells != cells[: len(known.cells)]:
            known = _Folded([], [])
        turns = known.turns.copy()
        for cell in cells[len(known.cells) :]:
            fold(turns, cell, self._steps_of(cell), session)
        self._folded[session] = _Folded(cells, turns)
        return turns.copy()

    def changed(self, cell: str | None = None) -> None:
        """The steps of this cell, or of any, may be different now."""
        self._folded = {
            session: known
            for session, known in self._folded.items()
            if cell and cell not in known.cells
        }
