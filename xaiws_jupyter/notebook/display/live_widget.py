"""The widget that shows a running call, and the probe that tells whether the page can load it.

They are widgets in the browser and bare comms in the kernel, since importing ipywidgets and
anywidget would delay the first text by about a tenth of a second.
"""

from functools import cache
from pathlib import Path
from typing import Any

from ..kernel.request import Request
from .live_html import LiveHtml

State = dict[str, Any]


def _open_comm(**opening: Any) -> Any:
    """Before version 6.19, ipykernel does not carry the messages of the `comm` package."""
    import comm
    import ipykernel.comm
    from ipykernel._version import version_info

    is_old = version_info < (6, 19)
    return ipykernel.comm.Comm(**opening) if is_old else comm.create_comm(**opening)


def _model(module: str, name: str, version: str, **traits: Any) -> State:
    return {"_model_module": module, "_model_name": name, "_model_module_version": version} | traits


def _anywidget(script: str) -> State:
    view = {"_view_module": "anywidget", "_view_name": "AnyView", "_view_module_version": "*"}
    return _model("anywidget", "AnyModel", "*", _anywidget_id="xaiws_jupyter", _esm=script, **view)


@cache
def _live_script() -> str:
    return (Path(__file__).parents[1] / "static" / "live.js").read_text(encoding="utf-8")


class _Widget:
    def __init__(self, state: State) -> None:
        self._state = state
        self._comm = _open_comm(
            target_name="jupyter.widget",
            data={"state": state, "buffer_paths": []},
            metadata={"version": "2.1.0"},
        )
        self._comm.on_msg(lambda message: self._receive(message["content"]["data"]))

    def trait(self, name: str) -> list[str]:
        """One end of a link."""
        return [f"IPY_MODEL_{self._comm.comm_id}", name]

    def close(self) -> None:
        # anywidget logs an error if it is closed while its script loads. An update waits for the
        # script, and holds back the messages behind it.
        self._update({})
        self._comm.close()

    def _receive(self, data: dict[str, Any]) -> None:
        if data.get("method") == "request_state":  # The page was reloaded.
            self._update(self._state)

    def _update(self, state: State) -> None:
        self._comm.send({"method": "update", "state": state, "buffer_paths": []})


class LiveWidget(_Widget):
    """The widget in which an answer streams."""

    def __init__(self) -> None:
        super().__init__(_anywidget(_live_script()))
        self._html = LiveHtml()

    @property
    def bundle(self) -> dict[str, Any]:
        """What to display. The plain text is blank so that nbval has nothing to compare."""
        view = {"version_major": 2, "version_minor": 0, "model_id": self._comm.comm_id}
        return {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}

    def push(self, change: dict[str, Any]) -> None:
        """Show a change of a `Transcript`, or a batch's progress."""
        for content in self._html.with_blocks(change):
            self._comm.send({"method": "custom", "content": content})


class _Probe(_Widget):
    """Displays nothing. A page that never replies is taken to have anywidget.

    A page without ipywidgets closes the comm. One with ipywidgets alone puts an error widget in
    a sample anywidget's place, and a link copies the name of that widget's view to this one.
    """

    failed = False

    def __init__(self) -> None:
        super().__init__(_model("@jupyter-widgets/base", "WidgetModel", "2.0.0"))
        self._comm.on_close(lambda message: setattr(self, "failed", True))
        sample = _Widget(_anywidget("export default {}"))
        ends = {"source": sample.trait("_view_name"), "target": self.trait("found")}
        link = _Widget(_model("@jupyter-widgets/controls", "DirectionalLinkModel", "2.0.0", **ends))
        self._parts = link, sample, self

    def _receive(self, data: dict[str, Any]) -> None:
        super()._receive(data)
        if found := data.get("state", {}).get("found"):
            self.failed = found != "AnyView"
            for part in self._parts:
                part.close()


_probe: _Probe | None = None


def probe_page(request: Request) -> None:
    """Ask once whether the page has anywidget, which the lab extension always brings along.

    The kernel hears the reply only when no cell is running or queued.
    """
    global _probe
    if _probe is None and request.interactive and not (request.lab or lacks_anywidget(request)):
        _probe = _Probe()


def lacks_anywidget(request: Request) -> bool:
    """Say whether to do without widgets. VS Code and Colab would fetch anywidget from a CDN."""
    return request.host != "jupyter" or (_probe is not None and _probe.failed and not request.lab)
