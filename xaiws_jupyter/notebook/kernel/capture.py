"""Keeps each cell's outputs in the kernel, since during Run All the saved file has none."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .readable import mark_figures, readable

MAX_CELL_CHARS = 8 * 2**20
MAX_TOTAL_CHARS = 32 * 2**20
_OUTPUTS = "stream", "display_data", "execute_result", "error"
_ROUTED = (*_OUTPUTS, "update_display_data", "clear_output")

Output = dict[str, Any]
"""An output as a notebook file holds it, with only what is `readable` of its data."""
Route = Callable[[str, Output], tuple[str, Output] | None]
"""Takes a message's type and content, and gives those to keep in their place, if any."""


@dataclass(slots=True)
class CapturedCell:
    """The source and outputs of a cell's last run in this kernel."""

    source: str
    outputs: list[Output] | None = field(default_factory=list)
    """None once they have been dropped to make room."""
    displays: dict[str, Output] = field(default_factory=dict)
    chars: int = 0
    truncated: bool = False
    count: int | None = None

    @property
    def is_blank(self) -> bool:
        """Whether the run has shown nothing but blank displays."""
        return all(each == {"data": {"text/plain": ""}} for each in self.outputs or ())


class Capture:
    """IPython has no hook for streams, so this listens where the kernel's messages leave."""

    def __init__(self) -> None:
        self.cells: dict[str, CapturedCell] = {}
        self.earlier_sources: list[str] = []
        """The cells that ran before this began to listen."""
        self.earlier_failure: str | None = None
        self._request, self.running = "", CapturedCell("")
        self.stop: Callable[[], None] = lambda: None
        self._route: tuple[Route, bool] | None = None
        self._chars = 0
        self._lock = threading.RLock()

    def listen(self, shell: Any, *, in_cell: bool) -> None:
        """Begin to keep outputs. `in_cell` says that a cell is running already."""
        self._look_back(shell, in_cell)
        mark_figures(shell)
        session = shell.kernel.session
        send = session.send

        def send_and_keep(stream: Any, msg_or_type: Any, *more: Any, **named: Any) -> Any:
            message = msg_or_type
            if self._route and (message in _ROUTED if type(message) is str else True):
                if type(message) is str:
                    given = dict(zip(("content", "parent", "ident"), more, strict=False)) | named
                    message = session.msg(message, given.pop("content"), given.pop("parent", None))
                    more, named = (), given
                if not self._reroute(message, *self._route):
                    return message
            message = send(stream, message, *more, **named)
            if message and (message.get("parent_header") or {}).get("msg_id") == self._request:
                with self._lock:
                    self._keep(message["header"]["msg_type"], message["content"])
            return message

        session.send = send_and_keep
        self.stop = lambda: setattr(session, "send", send)

    def begin(self, cell: str, source: str, request: str) -> CapturedCell:
        with self._lock:
            if before := self.cells.pop(cell, None):
                self._chars -= before.chars
            for oldest in self.cells.values() if self._chars > MAX_TOTAL_CHARS else ():
                self._clear(oldest)
                oldest.outputs = None
                if self._chars <= MAX_TOTAL_CHARS // 2:
                    break
            self._request, self.running = request, CapturedCell(source)
            self.cells[cell] = self.running
            return self.running

    @contextlib.contextmanager
    def routed(self, route: Route, *, sends: bool) -> Iterator[None]:
        """Pass the outputs of an inner cell through `route`. Unless it `sends`, only keep them."""
        sys.stdout.flush()
        sys.stderr.flush()
        outer, self._route = self.running, (route, sends)
        try:
            yield
        finally:
            self.running, self._route = outer, None

    def _reroute(self, message: Any, route: Route, sends: bool) -> bool:
        """Change a message as the route says, and return whether it is still to be sent."""
        kind = message["header"]["msg_type"]
        if kind not in _ROUTED or message["parent_header"].get("msg_id") != self._request:
            return True
        if (routed := route(kind, message["content"])) is None:
            return False
        message["msg_type"] = message["header"]["msg_type"] = routed[0]
        message["content"] = routed[1]
        if not sends:
            with self._lock:
                self._keep(*routed)
        return sends

    def _look_back(self, shell: Any, in_cell: bool) -> None:
        self.earlier_sources = shell.history_manager.input_hist_raw[1 : -1 if in_cell else None]
        if isinstance(error := getattr(sys, "last_value", None), Exception):
            from .failures import describe_unseen_failure

            self.earlier_failure = describe_unseen_failure(error, shell.user_ns)

    def _keep(self, kind: str, content: Any) -> None:
        cell = self.running
        if kind == "clear_output":
            self._clear(cell)
        if kind not in (*_OUTPUTS, "update_display_data") or not isinstance(content, dict):
            return
        if kind == "execute_result" and cell.source.rstrip().endswith(";"):
            return  # Under nbval, IPython does not hide it.
        output = {
            name: content[name] for name in ("name", "text", "ename", "evalue") if name in content
        }
        output["data"] = readable(content)
        display = (content.get("transient") or {}).get("display_id")
        if kind == "update_display_data":
            if display in cell.displays:
                cell.displays[display].update(output)
            return
        if display:
            cell.displays[display] = output
        chars = 100 + len(output.get("text", "")) + sum(map(len, output["data"].values()))
        if cell.chars + chars > MAX_CELL_CHARS and kind != "error":
            cell.truncated = True
        elif cell.outputs is not None:
            cell.outputs.append(output)
            cell.chars += chars
            self._chars += chars

    def _clear(self, cell: CapturedCell) -> None:
        self._chars -= cell.chars
        cell.outputs, cell.displays, cell.chars, cell.truncated = [], {}, 0, False
