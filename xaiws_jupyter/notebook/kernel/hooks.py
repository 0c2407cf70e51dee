"""What happens before and after each cell."""

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...diagnostics import warn
from ...document.record import Record, as_metadata
from ..display.blank_output import BlankOutput
from .cell_run import CellRun
from .request import Lab, Request, read_request

if TYPE_CHECKING:
    from .workspace import Workspace

NOT_PYTHON = ""
"""Stands for the failure of a `%%grok` cell, which `%grok fix` does not take."""
TOO_MANY_ANSWERS = (
    "This cell's answers are over 1 MiB, which is too much to keep in the notebook. To replay "
    "them on another machine, run `%grok export`."
)


class Hooks:
    """Listens to the shell. A cell that runs inside another, as under `%run`, is part of it."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._shell = workspace, workspace.shell
        self._events = {"pre_run_cell": self._before_cell, "post_run_cell": self._after_cell}
        self._depth = 0
        self._inner_id: str | None = None

    def attach(self) -> None:
        """Begin to listen, with the cell that is running now if there is one."""
        request = read_request(self._shell)
        in_cell = bool(request.code) and not request.silent
        if self._workspace.has_kernel:
            self._workspace.capture.listen(self._shell, in_cell=in_cell)
        for event, hook in self._events.items():
            self._shell.events.register(event, hook)
        if in_cell:
            self._begin(request, request.code)

    def detach(self) -> None:
        self._workspace.capture.stop()
        for event, hook in self._events.items():
            self._shell.events.unregister(event, hook)

    @contextlib.contextmanager
    def inner_cell(self, id: str) -> Iterator[None]:
        """Count the next cell that runs inside this one as the page's cell `id`, on its own."""
        outer = self._workspace.running, self._depth
        self._inner_id = id
        try:
            yield
        finally:
            (self._workspace.running, self._depth), self._inner_id = outer, None

    def _before_cell(self, info: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        # IPython thinks us loaded only in a cell that unloads. Otherwise a second Run All would
        # print "already loaded", which nbval would not find again.
        loaded = self._shell.extension_manager.loaded
        unloads = "unload_ext" in info.raw_cell and self._workspace.has_magics
        (loaded.add if unloads else loaded.discard)("xaiws_jupyter")
        request, running = read_request(self._shell), self._workspace.running
        if inner_id := self._inner_id:
            self._inner_id = None
            lab = request.lab and Lab(request.lab.page)
            self._begin(request._replace(cell_id=inner_id, lab=lab), info.raw_cell)
            self._workspace.run.is_inner = True
        elif running and running.request.id == request.id:
            self._depth += 1
        else:
            self._begin(request, info.raw_cell)

    def _begin(self, request: Request, source: str) -> None:
        workspace, self._depth = self._workspace, 0
        run = workspace.begin(request, source)
        workspace.failures.pop(run.id, None)
        captured = workspace.capture.begin(run.id, source, request.id)
        run.blank = BlankOutput(self._shell, captured) if workspace.has_kernel else None

    def _after_cell(self, result: Any) -> None:
        workspace, run = self._workspace, self._workspace.running
        if run is None or threading.current_thread() is not threading.main_thread():
            return
        if self._depth:
            # A blank cell has this event without the one before.
            self._depth -= not result or bool(result.info.raw_cell.strip())
            return
        workspace.running = None
        error = result and (result.error_before_exec or result.error_in_exec)
        failed, captured = not result or error is not None, workspace.capture.running
        captured.count = result and result.execution_count
        is_blank = not failed and captured.is_blank
        self._leave_records(
            run, run.recorder.end(failed=failed, count=captured.count, is_blank=is_blank)
        )
        if run.page and (cell := run.page.provider.document.get(run.id)):
            workspace.outcomes[run.id] = cell
        if run.recorder.calls:
            workspace.recorder.report_problems(workspace.document)
        if isinstance(error, Exception):
            self._note_failure(run, error)
        workspace.send_status(run)

    def _leave_records(self, run: CellRun, records: list[Record]) -> None:
        """Put the records that no output shows into blank ones."""
        if not (records and run.blank):
            return
        from ..saved_output import outputs_under_nbval

        first, saved = records[0], outputs_under_nbval(self._workspace, run.recorder)
        run.blank.add_records([as_metadata(record) for record in records], saved)
        if run.recorder.cell.shows_answer and first.earlier:
            from ..display.rendering import earlier_output

            self._shell.display_pub.publish(earlier_output(first.earlier[0].as_answer()))
        if run.recorder.records.overflows:
            warn(TOO_MANY_ANSWERS)

    def _note_failure(self, run: CellRun, error: Exception) -> None:
        from .failures import describe_failure

        failures, namespace = self._workspace.failures, self._workspace.namespace
        if run.recorder.cell.grok:
            failures[run.id] = NOT_PYTHON
        elif not run.source.lstrip().startswith("%grok"):
            failures[run.id] = describe_failure(run.source, error, namespace)
