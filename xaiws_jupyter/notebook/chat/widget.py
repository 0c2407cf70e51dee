"""`Chat`, the widget."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from traitlets import Unicode

from ...digests import nonce
from ...errors import InputError
from ...prompt.flags import CHAT_FLAGS, read_flags
from ..display.blank_output import BLANK
from ..kernel.aside import route_as_sent
from ..kernel.cell_run import CellRun
from ..kernel.workspace import current_workspace
from .messages import ChatMessages, Message
from .thread import ChatThread

MOVED = "This chat has moved to another cell. Run this cell to bring it back."
_open: dict[tuple[str, str], "Chat"] = {}
"""By name and cell. Of those with one name, all but the newest only say that it has moved."""


class Chat(AnyWidget):
    """A chat that starts from the conversation of the cells above, and can sit in a layout.

    Its own turns are kept with the notebook under `name`, and never join the cells' history. The
    flags are those of `%%grok`: `Chat("review", model="grok-4.3", tools=[look_up], web=True)`.
    """

    _esm = (Path(__file__).parents[1] / "static" / "chat.js").read_text(encoding="utf-8")
    model = Unicode(help="The model of the next message.").tag(sync=True)
    effort = Unicode(None, allow_none=True, help="Its reasoning effort.").tag(sync=True)
    _run: CellRun

    def __init__(self, name: str = "chat", **flags: Any) -> None:
        workspace = current_workspace()
        if not workspace.has_kernel:
            raise InputError("The chat needs a notebook. Here, use `ask(prompt, session=name)`.")
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"A chat's name must be one line of text, not {name!r}.")
        workspace.refresh()
        run = workspace.run
        earlier = _open.get((name, run.id))
        if earlier and earlier._run is run and run.blank:
            raise InputError(f"This cell already made a chat named {name!r}. Use another name.")
        styling = {"layout": flags.pop("layout")} if "layout" in flags else {}
        chosen = read_flags(flags, CHAT_FLAGS)
        thread = ChatThread(workspace, name, chosen, run.recorder)
        run.recorder.records.shown.append(thread.record())
        if earlier:
            earlier.close()
        for other in [each for key, each in _open.items() if key[0] == name]:
            other._move_away()
        self._has_moved = False
        self._run, self._messages, self._display_id = run, ChatMessages(thread, self._say), nonce()
        self._publish = workspace.shell.display_pub.publish
        self._unwatched = bool(run.blank) and not run.request.interactive
        model = chosen.model or workspace.settings.model
        super().__init__(model=model, effort=chosen.effort, **styling)
        _open[name, run.id] = self
        self.on_msg(self._receive)
        # It is shown now, because a layout gives its children no chance to display anything.
        self._show_transcript(update=False)
        if self.comm:
            self._messages.receive({"type": "sync"})

    def open(self) -> None:
        """Headless runners would save the widget's whole script in the notebook."""
        if not self._unwatched:
            super().open()
            route_as_sent(self.comm)

    @property
    def model_id(self) -> str:
        """A layout names its children by this, so it needs a real widget even when headless."""
        if self._unwatched:
            self._unwatched = False
            self.open()
        return str(super().model_id)

    def close(self) -> None:
        """Also stops an answer that is on its way."""
        if hasattr(self, "_messages"):
            key = self._messages.thread.name, self._run.id
            if _open.get(key) is self:
                del _open[key]
                self._messages.close()
            super().close()

    def __repr__(self) -> str:
        return f"Chat({self._messages.thread.name!r})"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle = super()._repr_mimebundle_(**options) if self.comm else None
        return (bundle[0] if bundle else {}) | BLANK

    def _receive(self, widget: object, message: Message, buffers: list[bytes]) -> None:
        if self._has_moved:
            self._move_away()
        elif message.get("type") == "display":  # The page cannot write to its notebook.
            self._show_transcript(update=True)
        else:
            self._messages.receive(message, buffers)

    def _say(self, message: Message, buffers: Sequence[bytes] = ()) -> None:
        if message["type"] == "state":  # The page needs it to reach a kernel that is busy.
            message["comm"] = self.model_id
        self.send(message, list(buffers))

    def _move_away(self) -> None:
        self._has_moved = True
        self._messages.close()
        name = self._messages.thread.name
        self.send({"type": "closed", "why": MOVED, "name": name, "moved": True})

    def _show_transcript(self, *, update: bool) -> None:
        transient = {"display_id": self._display_id}
        self._publish(**self._messages.thread.saved(), transient=transient, update=update)
