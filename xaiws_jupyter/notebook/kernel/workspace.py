"""Our state in one process: its settings, its recorder, its pages and the cell that is running."""

import atexit
import contextlib
import os
import sys
import threading
from typing import Any

from ...conversation.spending import LEDGER
from ...conversation.state import Client
from ...credentials import origins
from ...credentials.routes import choose_route, read_secret
from ...document.providers import Provider
from ...document.snapshot import Cell, Document, make_cell
from ...errors import SettingsError, XaiwsError
from ...recording.cell_recorder import CellRecorder
from ...recording.recorder import Recorder
from ...settings import Grok
from .aside import keep_apart, route_as_sent
from .capture import Capture
from .cell_run import CellRun
from .config import make_settings
from .hooks import Hooks
from .hosts import make_provider
from .loop import Job
from .page import PROTOCOL, TARGET, Page
from .path import Locator
from .request import Request, read_request
from .runners import on_each_render

MAX_PAGES = 16
"""A page that is closed or reloaded says nothing, so only the latest are remembered."""


class Workspace:
    """Joins the shell's events and the pages' messages to the recorder."""

    def __init__(self, shell: Any) -> None:
        """Outside IPython, `shell` is None."""
        self.shell = shell
        self.settings = make_settings(shell)
        with contextlib.suppress(SettingsError):  # The first call reports it.
            self.settings.reread()
        self.recorder = Recorder(Client(self.settings, on_change=self.send_status))
        self.capture = Capture()
        self.failures: dict[str, str] = {}
        """What `%grok fix` would send, by cell, the most recent last."""
        self.callers: dict[str, str] = {}
        """The source of each cell when it last made a call."""
        self.outcomes: dict[str, Cell] = {}
        """Each cell of a page as its last run left it, for the other pages of a shared notebook."""
        self.running: CellRun | None = None
        self._locator = Locator()
        self._pages: dict[str, Page] = {}
        self._providers: dict[tuple[str, bool], Provider] = {}
        self._named_path: str | None = None
        self._outside = CellRun(CellRecorder(self.recorder, Provider(), make_cell("outside", "")))
        self.hooks = Hooks(self)
        atexit.register(self.close)
        if self.has_kernel:
            keep_apart(shell)
            shell.kernel.comm_manager.register_target(TARGET, self._open_page)
            on_each_render(shell, lambda: self._providers.clear())
        if shell is not None:
            self.hooks.attach()

    @property
    def has_kernel(self) -> bool:
        return hasattr(self.shell, "kernel")

    @property
    def has_magics(self) -> bool:
        return "grok" in self.shell.magics_manager.magics["cell"]

    @property
    def run(self) -> CellRun:
        return self.running or self._outside

    @property
    def document(self) -> Document:
        """The notebook as the page that is running a cell has it, or else the last that did."""
        return self.run.recorder.provider.document

    @property
    def namespace(self) -> dict[str, Any]:
        return self.shell.user_ns if self.shell else {}

    def refresh(self) -> None:
        """Catch up with the settings and the notebook's path. Each call and command does this."""
        file, run = self.recorder.file, self.running
        self.settings.reread()
        self._follow_settings()
        if run and self.recorder.file is not file and not run.recorder.calls:
            run.recorder = self._begin_recording(run.request, run.source)  # The cell set the path.
        if run and run.on_stage:
            with self.recorder.lock:
                run.recorder.provider.catch_up()
        read_secret(self.settings, run.request.id if run else "")

    def begin(self, request: Request, source: str) -> CellRun:
        """Start the run of a cell."""
        page = self._pages.get(request.lab.page) if request.lab else None
        if page:
            self._named_path = page.path
        self._locator.follow_host(request.host)
        with contextlib.suppress(SettingsError):  # The first call reports it.
            self._follow_settings()
            if not request.interactive:
                self._locator.follow_runner(source)
                self._follow_settings()
        recorder = self._begin_recording(request, source)
        self.running = CellRun(recorder, request, page, thread=threading.get_ident())
        return self.running

    def speaking_page(self) -> Page | None:
        """Return the page that sent the message in hand, if it has the lab extension."""
        lab = read_request(self.shell).lab
        return self._pages.get(lab.page) if lab else None

    def add_cell(self, source: str) -> None:
        """Offer a new cell below the running one. It is not run."""
        if self.run.page:
            self.run.page.insert(self.run.id, source)
        else:
            self.shell.set_next_input(source)

    def send_status(self, run: CellRun | None = None) -> None:
        """Tell each page what its status bar shows, and how `run` went. Any thread may call it."""
        if not (pages := list(self._pages.values())):
            return
        conversations = self.recorder.conversations
        states = {channel.state for channel in conversations.channels}
        with contextlib.suppress(SettingsError):
            status = {
                "model": self.settings.model,
                "server": _server_of(self.settings),
                "connection": next((each for each in ("open", "http") if each in states), "closed"),
                "storing": conversations.stores(""),
                "mode": self.settings.mode,
                "spent_usd": LEDGER.spent_usd,
                "has_magics": self.has_magics,
            }
            for page in pages:
                page.send_status(status, run.report if run and run.page is page else {})

    def close(self) -> None:
        """Close the sockets and the journal."""
        if self is not _current:
            return
        conversations = self.recorder.conversations
        if any(each.state != "closed" for each in conversations.channels):
            with contextlib.suppress(TimeoutError):
                Job(conversations.close()).start().result(timeout=1)
        self.recorder.close()

    def detach(self) -> None:
        """Leave the shell as it was before we were loaded."""
        global _current
        self.hooks.detach()
        if self.has_kernel:
            self.shell.kernel.comm_manager.unregister_target(TARGET, self._open_page)
        for page in self._pages.values():
            page.close()
        self.close()
        _current = None

    def _follow_settings(self) -> None:
        named = self.settings.notebook or self._named_path
        path = self._locator.find(named, self.namespace) if self.shell else None
        self.recorder.use(path, replaying=self.settings.mode == "replay")

    def _begin_recording(self, request: Request, source: str) -> CellRecorder:
        with self.recorder.lock:
            provider = self._outside.recorder.provider = self._provider_for(request)
            provider.follow(self.recorder.file)
            id = provider.identify(source, request.cell_id, request.deleted)
            return CellRecorder.begin(self.recorder, provider, id, source)

    def _provider_for(self, request: Request) -> Provider:
        if request.lab and request.cell_id and request.lab.page in self._pages:
            return self._pages[request.lab.page].provider
        key = request.client, request.cell_id is not None
        provider = self._providers.pop(key, None) or make_provider(request, self.has_kernel)
        self._providers = dict(list(self._providers.items())[1 - MAX_PAGES :]) | {key: provider}
        return provider

    def _open_page(self, comm: Any, opening: dict[str, Any]) -> None:
        if opening["content"]["data"].get("protocol") != PROTOCOL:
            comm.close({"refused": True})
            return
        if len(self._pages) >= MAX_PAGES:
            self._pages.pop(next(iter(self._pages))).close()
        route_as_sent(comm)
        self._pages[comm.comm_id] = Page(comm, self._page_changed, self._undo, self.outcomes)
        comm.on_close(lambda message: self._pages.pop(comm.comm_id, None))

    def _undo(self, page: Page, id: str) -> None:
        from ..agent.undo import undo

        if cell := page.provider.document.get(id):
            undo(self, page, cell)

    def _page_changed(self, page: Page, review: int | None) -> None:
        if review is None:
            return
        if not self.running:
            self._named_path, self._outside.recorder.provider = page.path, page.provider
            with contextlib.suppress(SettingsError):
                self._follow_settings()
        page.send_marks(review, self.recorder.stale_cells(page.provider.document))
        self.send_status()


def _server_of(settings: Grok) -> str:
    """Name the server for the status bar, unless it is xAI's."""
    try:
        route = choose_route(settings)
    except XaiwsError:
        return ""
    if origins.is_xai(route.url):
        return ""
    return "simulator" if route.token == origins.SIMULATOR_KEY else origins.origin(route.url)


_current: Workspace | None = None
_making = threading.Lock()
_forked = False


def current_workspace() -> Workspace:
    """Return the process's workspace. The first use attaches it to the shell, if there is one."""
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
