"""The document in Colab, which has no file but hands over the notebook when it is asked."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from ..digests import nonce
from .ipynb import Lines, with_outputs
from .providers import Provider
from .snapshot import CODE, Cell, make_cell

WAIT_S = 15
WAIT_AFTER_SILENCE_S = 1
"""A page that is closed never replies, and the cells that are still queued should not wait long."""


class _Metadata(Struct):
    id: str = ""


class _Cell(Struct):
    cell_type: str = CODE
    source: Lines = ""
    metadata: _Metadata = field(default_factory=_Metadata)
    execution_count: int | None = None
    outputs: list[dict[str, Any]] = []


class _Notebook(Struct):
    cells: list[_Cell]


class _Reply(Struct):
    ipynb: _Notebook


class Colab(Provider):
    """The cells as the page last gave them, plus what has run since.

    A notebook can be large, so the page is asked only at the first cell, before Run All has cleared
    any answer, and in each cell that makes a call.
    """

    name = "Colab's page"

    def __init__(self, ask_page: Callable[[float], object]) -> None:
        """`ask_page` waits so many seconds for the reply to `get_ipynb`, or else returns None."""
        super().__init__()
        self._ask_page = ask_page
        self._ran: dict[str, Cell] = {}
        self._outputs: dict[str, list[dict[str, Any]]] = {}
        self._running = ""
        self._is_current = self._is_silent = False

    def identify(self, source: str, id: str | None, deleted: Sequence[str] = ()) -> str:
        is_first, self._running, self._is_current = not self._running, id or nonce(), False
        if is_first:
            self.catch_up()
        return self._running

    def catch_up(self) -> None:
        if self._is_current:
            return
        reply = self._ask_page(WAIT_AFTER_SILENCE_S if self._is_silent else WAIT_S)
        self._is_current = True
        try:
            cells = msgspec.convert(reply, _Reply).ipynb.cells
        except msgspec.ValidationError:
            self._is_silent = True
            return
        self._is_silent = False
        by_id = {cell.metadata.id or nonce(): cell for cell in cells}
        self._outputs = {id: cell.outputs for id, cell in by_id.items()}
        self._arrange([self._read(id, cell) for id, cell in by_id.items()])

    def show(self, cell: Cell) -> None:
        self._ran[cell.id] = cell
        super().show(cell)

    def outputs(self, id: str) -> list[dict[str, Any]] | None:
        return self._outputs.get(id)

    def assumptions(self, id: str) -> Iterator[str]:
        if self._is_silent:
            yield "Colab's page did not send the notebook, so cells count as they were last seen."
        if id not in self._cells and any(cell.records for cell in self._cells.values()):
            yield "This cell's place is not known, so it counts as the last."

    def _read(self, id: str, given: _Cell) -> Cell:
        """Return a cell with its records, even if the page has dropped them or lags behind."""
        source = "".join(given.source).encode(errors="replace").decode()
        with_metadata = [each for each in given.outputs if "xaiws" in (each.get("metadata") or ())]
        cell = make_cell(id, source, given.cell_type)
        cell = with_outputs(cell, map(json.dumps, with_metadata), given.execution_count)
        if cell.records or cell.problem or cell.kind != CODE:
            return cell
        if (ran := self._ran.get(id)) and (given.outputs or ran.stamp == cell.stamp):
            return cell.showing(ran)
        # The journal speaks for a blank cell, and so for one whose outputs have lost their records.
        return replace(cell, is_blank=not any("ename" in each for each in given.outputs))
