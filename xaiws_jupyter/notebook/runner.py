"""Waits for work on the background loop. Meanwhile, the waiting thread draws and runs tools."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future, wait
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from ..errors import Stopped
from ..events import Event, Notice, Requested, TextDelta, ToolCall
from ..prompt.tools.calls import Result
from .display.transcript import Change, Transcript
from .display.views import View
from .kernel.loop import Job

if TYPE_CHECKING:
    from ..prompt.tools.functions import Tool

FRAME_S = 0.05
# On Windows an interrupt does not end a wait, so no wait is longer than this.
LONGEST_WAIT_S = 0.25
STOPPED = "The request was stopped. Run the cell to ask again."


class Runner:
    """Waits for one call, and draws it: the first text at once, and then 20 times a second."""

    def __init__(self, view: View, progress: Callable[[], Change] | None = None) -> None:
        self.transcript = Transcript()
        self.warnings: list[str] = []
        """Notices that wait for the view, which opens with the first request."""
        self._view, self._progress = view, progress
        self._events: deque[Event] = deque()
        self._inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._listening, self._has_text, self._urgent = True, False, False
        self._next_frame_at, self._ended = 0.0, False

    def emit(self, event: Event) -> None:
        self._events.append(event)
        if type(event) is TextDelta and not self._has_text:
            self._has_text = self._urgent = True
            self._inbox.put(None)
        elif self._listening:
            self._listening = False
            self._inbox.put(None)

    async def call[T](self, function: Callable[[], T]) -> T:
        """From the socket loop, have the waiting thread run a function, and return its result."""
        result: Future[T] = Future()

        def work() -> None:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(function())
                except Exception as error:
                    result.set_exception(error)

        self._inbox.put(work)
        return await asyncio.wrap_future(result)

    async def execute(self, tools: Mapping[str, "Tool"], calls: Sequence[ToolCall]) -> list[Result]:
        """Run the model's tool calls on the waiting thread."""

        def work() -> list[Result]:
            from .kernel.async_tools import run_tools

            self._draw()
            return run_tools(tools, calls)

        return await self.call(work)

    def stop(self) -> None:
        """End the wait as an interrupt would. Any thread may call it."""

        def interrupt() -> None:
            raise KeyboardInterrupt

        self._inbox.put(interrupt)

    def wait[T](self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the socket loop, and return its result. An interrupt cancels it."""
        job = Job(coroutine)
        job.outcome.add_done_callback(self._end)
        try:
            job.start()
            while not self._ended:
                self._step()
            return job.outcome.result()
        except KeyboardInterrupt:
            raise Stopped(STOPPED) from None
        finally:
            if not self._ended:
                job.cancel()
                wait([job.outcome], timeout=2)
            self._fold()
            self._view.finish(self.transcript)

    def _end(self, outcome: object) -> None:
        """A plain flag, since an interrupt inside `Future.done` can leave its lock held."""
        self._ended = True
        self._inbox.put(None)

    def _step(self) -> None:
        if self._urgent or time.monotonic() >= self._next_frame_at:
            self._urgent, self._listening = False, True
            if self._draw():
                self._listening, self._next_frame_at = False, time.monotonic() + FRAME_S
        pause_s = LONGEST_WAIT_S if self._listening else self._next_frame_at - time.monotonic()
        work = None
        with contextlib.suppress(Empty):
            work = self._inbox.get(timeout=max(pause_s, 0))
        if work:
            work()

    def _draw(self) -> bool:
        if self._fold():
            self._view.open()
            while self.warnings:
                self.transcript.add(Notice(self.warnings.pop(0)))
        change = self._progress() if self._progress else self.transcript.take()
        if change:
            self._view.push(change)
        return bool(change)

    def _fold(self) -> bool:
        """Say whether a request has gone out."""
        requested = False
        while self._events:
            event = self._events.popleft()
            requested |= type(event) is Requested
            self.transcript.add(event)
        return requested
