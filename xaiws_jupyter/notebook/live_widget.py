"""The widget that shows an answer, or a batch's progress, while its cell runs."""

from functools import cache
from pathlib import Path
from typing import Any

from comm import create_comm


@cache
def _state() -> dict[str, Any]:
    module = Path(__file__).with_name("static") / "live.js"
    return {
        "_model_module": "anywidget",
        "_model_name": "AnyModel",
        "_model_module_version": "*",
        "_view_module": "anywidget",
        "_view_name": "AnyView",
        "_view_module_version": "*",
        "_anywidget_id": "xaiws_jupyter.LiveWidget",
        "_esm": module.read_text(encoding="utf-8"),
    }


class LiveWidget:
    """An anywidget in the browser, and a bare comm in the kernel.

    It has no state to keep in step, so it speaks the widget protocol itself: importing
    ipywidgets and anywidget would delay the first text by about a tenth of a second.
    """

    def __init__(self) -> None:
        self._comm = create_comm(
            target_name="jupyter.widget",
            data={"state": _state(), "buffer_paths": []},
            metadata={"version": "2.1.0"},
        )
        self._comm.on_msg(self._send_state)

    @property
    def bundle(self) -> dict[str, Any]:
        """What to display. The plain text is blank so that nbval has nothing to compare."""
        view = {"version_major": 2, "version_minor": 0, "model_id": self._comm.comm_id}
        return {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}

    def push(self, change: dict[str, Any]) -> None:
        """Show a change of a `Transcript`, or a batch's progress."""
        self._comm.send({"method": "custom", "content": change})

    def close(self) -> None:
        self._comm.close()

    def _send_state(self, message: dict[str, Any]) -> None:
        """The view's only message is a reloaded page's request for the state."""
        self._comm.send({"method": "update", "state": _state(), "buffer_paths": []})
