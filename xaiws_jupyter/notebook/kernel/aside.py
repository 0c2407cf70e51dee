"""Messages that a page sends on a subshell, so that they reach the kernel while a cell runs.

The page's end is labextension/src/aside.ts.
"""

import contextvars
import functools
import signal
import threading
from collections.abc import Callable
from typing import Any

MARK = "xaiws_aside"
"""In such a message's metadata. Its value is the kernel's status, as the page last knew it."""


def _is_aside(message: Any) -> bool:
    return isinstance(message, dict) and MARK in (message.get("metadata") or ())


def _is_cell(message: Any) -> bool:
    header = message.get("header", {}) if isinstance(message, dict) else {}
    return header.get("msg_type") == "execute_request" and not header.get("subshell_id")


class _StatusKeeper:
    """Holds back the "idle" that follows such a message, for as long as a cell is running."""

    def __init__(self, kernel: Any) -> None:
        self._send, self._lock = kernel.session.send, threading.RLock()
        self._held: list[Callable[[], Any]] = []
        first = kernel.get_parent()
        self._is_busy = first["metadata"][MARK] == "busy" if _is_aside(first) else _is_cell(first)

    def send(self, *arguments: Any, **named: Any) -> Any:
        """Stands in for the session's own."""
        if arguments[1:2] != ("status",):
            return self._send(*arguments, **named)
        parent, send = named.get("parent"), functools.partial(self._send, *arguments, **named)
        is_idle = arguments[2]["execution_state"] == "idle"
        with self._lock:
            if _is_aside(parent) and self._is_busy:
                self._held += [send] * is_idle
                return None
            if _is_cell(parent):
                self._is_busy = not is_idle
                while self._held and is_idle:
                    self._held.pop(0)()
            return send()


@functools.cache
def keep_apart(shell: Any) -> None:
    """Keep these messages from disturbing the running cell.

    ipykernel would otherwise report itself idle after each, send what the cell's threads print to
    the message instead, and have Matplotlib show and close a figure that is half drawn.
    """
    kernel = shell.kernel
    set_parent, trigger = kernel.set_parent, shell.events.trigger

    def set_own_parent(ident: Any, parent: Any, channel: str = "shell") -> None:
        if channel == "shell" and _is_aside(parent):
            kernel._shell_parent_ident.set(ident)
            kernel._shell_parent.set(parent)
            getattr(shell, "set_thread_parent", shell.set_parent)(parent)  # 7.0 lacks the first.
        else:
            set_parent(ident, parent, channel)

    def trigger_for_cells(event: str, *arguments: Any, **named: Any) -> None:
        if not (event.endswith("_execute") and _is_aside(kernel.get_parent())):
            trigger(event, *arguments, **named)

    kernel.session.send = _StatusKeeper(kernel).send
    kernel.set_parent, shell.events.trigger = set_own_parent, trigger_for_cells


def route_as_sent(comm: Any) -> None:
    """Have a comm's messages run on the shell that the page names.

    ipykernel 7.4 would pick whichever shell last spoke on the comm. A Stop could then wait for a
    cell, and the document could overtake one.
    """
    comm._reply_subshell_for = None


def when_readable(shell: Any, prompt: str, work: Callable[[], None]) -> None:
    """Do work that fills in a prompt: at once, or between cells if the prompt has references.

    Those run the user's code, which belongs on the main thread and must not see a cell half done.
    """
    from ...prompt.references import reference_spans

    if any(reference_spans(prompt)):
        between_cells(shell, work)
    else:
        work()


def between_cells(shell: Any, work: Callable[[], None]) -> None:
    """Do work on the main thread, as soon as no cell is running."""

    def interruptibly() -> None:
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            work()
        finally:
            signal.signal(signal.SIGINT, before)

    if threading.current_thread() is threading.main_thread():
        work()
    else:
        shell.kernel.io_loop.asyncio_loop.call_soon_threadsafe(interruptibly)


def in_background(work: Callable[..., None], *arguments: Any) -> None:
    """Run work on a thread of its own, in the context by which ipykernel knows its message."""
    run = functools.partial(contextvars.copy_context().run, work, *arguments)
    threading.Thread(target=run, name="xaiws-aside", daemon=True).start()
