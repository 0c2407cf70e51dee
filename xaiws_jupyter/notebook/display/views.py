"""The ways to show a call while it runs. None of them leaves anything in a saved notebook."""

from ..kernel.cell_run import CellRun
from ..kernel.request import Request
from ..kernel.workspace import Workspace
from .blank_output import BLANK, BlankOutput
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
    """Streams an answer into a widget."""

    def __init__(self, blank: BlankOutput, request: Request) -> None:
        self._blank, self._request = blank, request
        self._widget: LiveWidget | None = None

    def open(self) -> None:
        if self._widget is None:
            self._widget = LiveWidget()
            # By this the lab extension knows a view that was saved before its call ended.
            self._blank.show(self._widget.bundle, {"xaiws_live": True})
            probe_page(self._request)

    def push(self, change: Change) -> None:
        if self._widget:
            self._widget.push(change)

    def finish(self, transcript: Transcript) -> None:
        if self._widget:
            self._blank.show(BLANK)
            self._widget.close()


def live_view(workspace: Workspace, run: CellRun) -> View:
    """Return the view for this front end, and reserve the blank output, as every runner does."""
    if not (run.blank and run.on_stage):
        return View()
    run.blank.reserve()
    kind = workspace.settings.live_view if run.request.interactive else "none"
    if kind == "none":
        return View()
    if kind == "widget" and not lacks_anywidget(run.request):
        return WidgetView(run.blank, run.request)
    from .text_views import MarkdownView

    return MarkdownView(run.blank)
