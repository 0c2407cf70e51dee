"""What the agent needs of a notebook and its kernel."""

import ast
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ..document.snapshot import Cell
from ..prompt.values import Rendered


class Ran(NamedTuple):
    """The outcome of running a cell: what it showed, and any error with its line in the cell."""

    output: Rendered
    error: BaseException | None = None
    line: int = 0


class Workbench(Protocol):
    """The cells on which one task works, and the kernel that runs them."""

    @property
    def cells(self) -> Sequence[Cell]:
        """The notebook as last seen, with the changes made here."""

    def refresh(self) -> None:
        """Catch up with what the user has edited meanwhile."""

    def variables(self) -> dict[str, Any]:
        """Return a copy of the user's variables."""

    def parse(self, source: str) -> ast.Module:
        """Return a cell's Python, with its magics as calls, or raise SyntaxError."""

    def refusal(self, source: str) -> str:
        """Say why such a cell cannot be run here, if it cannot."""

    def read(self, cell: Cell) -> Rendered:
        """Return a cell's source and outputs."""

    def insert(self, after: str, source: str, kind: str) -> str:
        """Add a cell, and return its id."""

    def replace(self, id: str, old: str, new: str) -> bool:
        """Change a cell, unless its text is no longer `old`. Say whether that was done."""

    def remove(self, id: str, source: str) -> None:
        """Delete a cell, unless its text is no longer `source`."""

    def run(self, id: str, source: str) -> Ran:
        """Run a cell. An interrupt is returned as its error."""

    def report(self, id: str, changes: Sequence[str]) -> None:
        """Show the user what a cell's run changed in the kernel."""
