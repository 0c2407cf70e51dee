"""Our state in one process: its settings, its book, and the cell that is running."""

import atexit
import contextlib
import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

from ...conversation.book.book import Book
from ...conversation.book.bursts import Bursts
from ...conversation.book.cells import read_grok_cell
from ...conversation.book.timeline import Execution
from ...conversation.record import as_metadata
from ...conversation.state import Client
from ...diagnostics import warn
from ...errors import SettingsError
from ..cell_run import CellRun
from ..display.blank_output import BLANK, Slot
from ..status_comm import StatusComm
from .capture import Capture
from .config import make_settings
from .loop import Job
from .path import Locator
from .request import Lab, Request, read_request

if TYPE_CHECKING:
    from ..command_line import CommandLine

NOT_PYTHON = ""
TOO_MANY_ANSWERS = (
    "This cell's answers are over 1 MiB, which is too much to keep in the notebook. To replay "
    "them on another machine, run `%grok export`."
)


class Workspace:
    def __init__(self, shell: Any) -> None:
        """Outside IPython, `shell` is None."""
        self.shell = shell
        self.settings = make_settings(shell)
        self.book = Book(Client(self.settings, on_change=lambda: self.status.send()))
        self.status: StatusComm = StatusComm(self.book)
        self.capture = Capture()
        self.failures: dict[str, str] = {}
        """What `%grok fix` would send, by cell, the most recent last."""
        self.callers: dict[str, str] = {}
        """The source of each cell when it last made a call."""
        self._locator = Locator()
        self._command_line: CommandLine | None = None
        self._lab: Lab | None = None
        self._run: CellRun | None = None
        self._outside = CellRun(self.book.take_outside_cells())
        self._depth = 0
        self._bursts, self._ended_at = Bursts(), 0.0
        atexit.register(self.close)
        if shell is not None:
            self._attach(shell)

    @property
    def has_kernel(self) -> bool:
        return hasattr(self.shell, "kernel")

    @property
    def run(self) -> CellRun:
        return self._run or self._outside

    @property
    def namespace(self) -> dict[str, Any]:
        return self.shell.user_ns if self.shell else {}

    def refresh(self) -> None:
        """Catch up with the settings and the files. Each call and command begins with this."""
        self.settings.reread()
        path = self.shell and self._locator.find(self.settings.notebook, self._lab, self.namespace)
        # A job's own notebook gets no journal, or a nightly run would replay the night before.
        inferred = self._command_line.notebook if self._command_line else None
        replaying = self.settings.mode == "replay"
        self.book.files.refresh(path or inferred, replaying=replaying, journalled=bool(path))

    def close(self) -> None:
        conversations = self.book.conversations
        if self is _current and any(each.state != "closed" for each in conversations.channels):
            with contextlib.suppress(TimeoutError):
                Job(conversations.close()).start().result(timeout=1)

    def _attach(self, shell: Any) -> None:
        if self.has_kernel:
            self.capture.listen(shell)
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        request = read_request(shell)
        if request.code and not request.silent:
            self._begin(request, request.code)

    def _before_cell(self, info: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        # Otherwise a second Run All prints "already loaded", which nbval would not find again.
        self.shell.extension_manager.loaded.discard("xaiws_jupyter")
        request = read_request(self.shell)
        if self._run and self._run.request.id == request.id:
            self._depth += 1  # As under %%capture or %run.
        else:
            self._begin(request, info.raw_cell)

    def _begin(self, request: Request, source: str) -> None:
        in_burst = self._bursts.continues(request.sent_at, time.monotonic(), self._ended_at)
        lab, before = request.lab, self._lab
        if lab and before and lab.client == before.client and lab.cells in (None, before.cells):
            lab.cells = before.cells  # The timeline takes the same list to mean no change.
        self._lab = lab or before
        with contextlib.suppress(SettingsError):  # The first call reports it.
            self.refresh()
            if not (request.interactive or self.book.files.disk.database.path):
                self._follow_command_line(source)
        live = lab.cells if lab else None
        rewinds = request.interactive and self.has_kernel
        take = self.book.begin(
            Execution(source, request.cell_id, request.deleted, live, rewinds, in_burst)
        )
        captured = self.capture.begin(take.cell, source, request.id)
        self.failures.pop(take.cell, None)
        slot = Slot(self.shell, captured) if self.has_kernel else None
        self._run, self._depth = CellRun(take, source, request, slot, threading.get_ident()), 0

    def _follow_command_line(self, source: str) -> None:
        from ..command_line import CommandLine

        self._command_line = self._command_line or CommandLine()
        self._command_line.follow(source)
        self.refresh()

    def _after_cell(self, result: Any) -> None:
        run = self._run
        if run is None or threading.current_thread() is not threading.main_thread():
            return
        if self._depth:
            # A blank cell has this event without the one before.
            self._depth -= not result or bool(result.info.raw_cell.strip())
            return
        self._run, self._ended_at = None, time.monotonic()
        error = result and (result.error_before_exec or result.error_in_exec)
        record = run.take.end(failed=not result or error is not None)
        if run.take.planner.calls:
            self.callers[run.take.cell] = run.source
            self.book.files.report_problems()
        if record and run.slot:
            run.slot.show(BLANK, as_metadata(record))
            if run.take.overflows:
                warn(TOO_MANY_ANSWERS)
        if isinstance(error, Exception):
            self._note_failure(run, error)
        if lab := run.request.lab:
            self.status.connect(lab.client)
            self.status.send(run.mark)

    def _note_failure(self, run: CellRun, error: Exception) -> None:
        from .failures import describe_failure

        if read_grok_cell(run.source):
            self.failures[run.take.cell] = NOT_PYTHON
        elif not run.source.lstrip().startswith("%grok"):
            self.failures[run.take.cell] = describe_failure(run.source, error, self.namespace)


_current: Workspace | None = None
_making = threading.Lock()
_forked = False


def current_workspace() -> Workspace:
    """The first use attaches to the running shell, if there is one."""
    global _current
    with _making:
        if _current is None:
            ipython = sys.modules.get("IPython")
            _current = Workspace(ipython.get_ipython() if ipython and not _forked else None)
        return _current


def _after_fork() -> None:
    """A forked worker has neither the kernel's sockets nor the right to use its journal."""
    global _current, _forked
    _current, _forked = None, True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
