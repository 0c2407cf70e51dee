"""The kernel's end of the page protocol. The page's end is labextension/src/lab/connection.ts."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...agent.approval import Verdict
from ...digests import nonce
from ...document.ipynb import with_outputs
from ...document.providers import LivePage
from ...document.snapshot import CODE, Cell, make_cell

TARGET = "xaiws"
PROTOCOL = 1


class _Cell(Struct):
    """A cell in nbformat's shape. Only its outputs with a record are sent."""

    id: str
    cell_type: str
    source: str
    outputs: list[Any] = []
    execution_count: int | None = None
    blank: bool = True
    running: bool = False
    """Another page queued it, so by now the kernel knows its outputs better than this one does."""

    def read(self, outcomes: Mapping[str, Cell]) -> Cell:
        source = self.source.encode(errors="replace").decode()
        cell = make_cell(self.id, source, self.cell_type)
        if self.running and self.id in outcomes:
            return cell.showing(outcomes[self.id])
        cell = with_outputs(cell, map(json.dumps, self.outputs), self.execution_count)
        return replace(cell, is_blank=cell.is_blank and self.blank)


class _Update(Struct):
    root: str
    path: str
    cells: list[_Cell] = []
    order: list[str] | None = None
    review: int | None = None
    """The page wants the stale marks back, under this number."""
    undo: str | None = None
    """The `--do` cell whose work the user wants undone."""
    applied: bool = False
    """In a reply to `Page.ask`, whether the edit was made."""
    verdict: Verdict | None = None


class Page:
    """One page's connection: its document comes in, and marks, status and edits go out.

    A page hears the kernel at any time. The kernel hears a page between cells, and in `ask`.
    """

    def __init__(
        self,
        comm: Any,
        on_update: Callable[["Page", int | None], None],
        on_undo: Callable[["Page", str], None],
        outcomes: Mapping[str, Cell],
    ) -> None:
        """`outcomes` has each cell as the kernel's last run of it left it, for whichever page."""
        self._outcomes = outcomes
        self.provider = LivePage()
        self.path: str | None = None
        self._comm, self._on_update, self._on_undo = comm, on_update, on_undo
        self._status: dict[str, object] = {}
        comm.on_msg(self._receive)

    def insert(
        self, after: str, source: str, kind: str = CODE, outputs: Sequence[dict[str, Any]] = ()
    ) -> str:
        """Add a cell below the one with the id `after`, and return its id. It is not run."""
        cell = {"id": nonce(), "cell_type": kind, "source": source, "outputs": list(outputs)}
        self._send("insert", after=after, cell=cell)
        return str(cell["id"])

    def replace(self, id: str, old: str, new: str) -> None:
        """Change a cell's text, unless it is no longer `old`."""
        self._send("replace", id=id, old=old, new=new)

    def remove(self, id: str, source: str) -> None:
        """Delete a cell, unless its text is no longer `source`."""
        self._send("remove", id=id, source=source)

    def run(self, id: str, source: str) -> None:
        """Queue a cell, unless its text is no longer `source`."""
        self._send("run", id=id, source=source)

    def offer_fix(self, id: str, asker: str, old: str, new: str) -> None:
        """Show a change to a cell, for the user to accept or reject."""
        self._send("fix", id=id, asker=asker, old=old, new=new)

    def ask(self, **question: object) -> _Update:
        """From a running cell, have the page make an `edit` or show a `proposal`, and wait.

        This travels as a request for input. The reply also brings the document up to date.
        """
        reply = input(f"{self._comm.comm_id} {msgspec.json.encode(question).decode()}")
        return self._take(json.loads(reply))

    def send_step(self, id: str, kind: str, content: dict[str, Any]) -> None:
        """Send an output of a cell that the agent runs, or other news of its work."""
        self._send("step", id=id, kind=kind, content=content)

    def send_marks(self, review: int, stale: object) -> None:
        self._send("marks", review=review, stale=stale)

    def send_status(self, status: dict[str, object], report: dict[str, object]) -> None:
        """Send what the status bar shows if that has changed, with any report on a cell."""
        if report or status != self._status:
            self._status = status
            self._send("status", status=status, report=report)

    def close(self) -> None:
        self._comm.close()

    def _send(self, type: str, **fields: object) -> None:
        self._comm.send({"type": type, **fields})

    def _receive(self, message: dict[str, Any]) -> None:
        try:
            update = self._take(message["content"]["data"])
        except (msgspec.ValidationError, KeyError):
            self.close()  # The page then connects anew, and sends everything.
            return
        self.path = str(Path(update.root, update.path)) if update.root else None
        self._on_update(self, update.review)
        if update.undo:
            self._on_undo(self, update.undo)

    def _take(self, data: object) -> _Update:
        update = msgspec.convert(data, _Update)
        self.provider.update([cell.read(self._outcomes) for cell in update.cells], update.order)
        return update
