"""The one background event loop that owns the sockets, so that they live while a cell blocks."""

import asyncio
import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # A task that raises one of these gets it as its result, but it also stops the loop.
    while True:
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


@functools.cache
def _start() -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=_serve, args=(loop,), name="xaiws", daemon=True).start()
    return loop


_starting = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start.cache_clear)


def call_later(delay_s: float, function: Callable[[], object]) -> None:
    """Have the socket loop call a function. Any thread may do this."""
    with _starting:
        loop = _start()
    # The caller's context is passed on, since ipykernel finds a message's cell in it.
    context = contextvars.copy_context()
    if delay_s:
        loop.call_soon_threadsafe(lambda: loop.call_later(delay_s, function), context=context)
    else:
        loop.call_soon_threadsafe(function, context=context)


class Job[T]:
    """A coroutine on the loop. After `cancel`, `outcome` is set only once it has cleaned up."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self.outcome: Future[T] = Future()
        self._coroutine = coroutine
        self._task: asyncio.Future[T] | None = None

    def start(self) -> Future[T]:
        """A step of its own, so that whoever is interrupted in it already has the job to cancel."""
        call_later(0, self._begin)
        return self.outcome

    def cancel(self) -> None:
        call_later(0, self._cancel)

    def _cancel(self) -> None:
        (self._task or self._begin()).cancel()

    def _begin(self) -> "asyncio.Future[T]":
        self._task = asyncio.ensure_future(self._coroutine)
        self._task.add_done_callback(self._end)
        return self._task

    def _end(self, task: "asyncio.Future[T]") -> None:
        if task.cancelled():
            self.outcome.cancel()
            self.outcome.set_running_or_notify_cancel()
        elif error := task.exception():
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(task.result())
