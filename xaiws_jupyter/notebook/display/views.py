"""The ways to show a call while it runs. None of them leaves anything in a saved notebook."""

from ..cell_run import CellRun
from ..kernel.request import Request
from ..kernel.workspace import Workspace
from .blank_output import BLANK, Slot
from .live_widget import LiveWidget, lacks_anywidget, probe_page
from .transcript import Change, Transcript


class View:
    """Shows nothing, as in a headless run."""

    def open(self) -> None:
        """The server is being asked. A replay never comes this far."""

    def push(self, change: Change) -> None:
        """Show a change of the transcript, or a batch's progress."""

    def finish(self, transcript: Transcript) -> None:
        """Leave the cell as a replay would."""


class WidgetView(View):
    def __init__(self, slot: Slot, request: Request) -> None:
        self._slot, self._request = slot, request
        self._widget: LiveWidget | None = None

    def open(self) -> None:
        if self._widget is None:
            self._widget = LiveWidget()
            # By this the lab extension knows a view that was saved before its call ended.
            self._slot.show(self._widget.bundle, {"xaiws_live": True})
            probe_page(self._request)

    def push(self, change: Change) -> None:
        if self._widget:
            self._widget.push(change)

    def finish(self, transcript: Transcript) -> None:
        if self._widget:
            self._slot.show(BLANK)
            self._widget.close()


def live_view(workspace: Workspace, run: CellRun) -> View:
    """Also reserves the slot, which every runner must see in the same place."""
    if not (run.slot and run.on_stage):
        return View()
    run.slot.reserve()
    kind = workspace.settings.live_view if run.request.interactive else "none"
    if kind == "none":
        return View()
    if kind == "widget" and not lacks_anywidget(run.request):
        return WidgetView(run.slot, run.request)
    from .text_views import MarkdownView

    return MarkdownView(run.slot)
