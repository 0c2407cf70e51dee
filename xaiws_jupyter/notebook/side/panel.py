"""The side panel's chat. It has no cell: the page keeps its record in the notebook's metadata."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from ...document.record import Record, Unusable, as_metadata, read_record
from ...document.snapshot import make_cell
from ...errors import XaiwsError
from ...prompt.flags import Flags
from ...recording.cell_recorder import CellRecorder
from ..chat.messages import ChatMessages, Message
from ..chat.thread import ChatThread
from ..chat.transcript import ChatTurn
from ..kernel.workspace import Workspace

NAME = ""
"""No chat in a cell can have this name."""


class PanelThread(ChatThread):
    """A chat that stands below the last cell, and so continues the whole notebook."""

    def __init__(self, workspace: Workspace, id: str, record: Record | None) -> None:
        workspace.refresh()
        cell = make_cell(id, "(the panel)").with_records(
            (record,) if record else (), None, is_blank=False
        )
        run = CellRecorder(workspace.recorder, workspace.run.recorder.provider, cell)
        super().__init__(workspace, NAME, Flags(), run)
        self.known = {*self.record().ids, *(record.ids if record else ())}
        """Every answer that the chat has held in this kernel."""
        self.catch_up()

    @property
    def is_placed(self) -> bool:
        return True

    def saved(self) -> dict[str, Any]:
        return {"data": {}, "metadata": as_metadata(self.record()) if self.turns else {}}

    def keep(self, turns: list[ChatTurn]) -> None:
        self.known.update(turn.recording.id for turn in turns)
        super().keep(turns)

    def clear(self) -> None:
        """Forget the panel's own turns. It goes on seeing those of the cells."""
        self.keep([])


_panels: dict[str, tuple[PanelThread, ChatMessages]] = {}


def receive(
    workspace: Workspace,
    id: str,
    message: Message,
    buffers: Sequence[bytes],
    send: Callable[..., None],
) -> None:
    """Act on a message for the panel with this id. Each `sync` carries the notebook's record."""
    if message.get("type") == "sync":
        try:
            _open(workspace, id, message.get("record"), send)
        except Unusable as problem:
            advice = "To start anew, delete `xaiws_panel` from the notebook's metadata."
            send({"type": "closed", "why": f"The panel's record {problem}. {advice}"})
            return
        except XaiwsError as error:
            send({"type": "closed", "why": str(error)})
            return
    if id in _panels:
        _panels[id][1].receive(message, buffers)


def _open(workspace: Workspace, id: str, saved: object, send: Callable[..., None]) -> None:
    """Make the chat, unless this kernel has it and the notebook has nothing that is new to it."""
    record = read_record(msgspec.json.encode(saved), Record) if saved else None
    if id in _panels:
        thread, messages = _panels[id]
        if thread.workspace is workspace and thread.known.issuperset(record.ids if record else ()):
            return
        messages.close()
    thread = PanelThread(workspace, id, record)
    _panels[id] = thread, ChatMessages(thread, send)
