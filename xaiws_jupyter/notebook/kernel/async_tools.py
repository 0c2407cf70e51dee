"""Runs tools on the calling thread. An async one is awaited on the kernel's own loop."""

import asyncio
import contextlib
import inspect
import sys
import threading
from collections.abc import Coroutine, Mapping, Sequence
from typing import Any

from ...events import ToolCall
from ...prompt.tools.calls import Result, as_results, settle, start_calls
from ...prompt.tools.functions import Tool

WIND_UP_S = 2


def run_tools(tools: Mapping[str, Tool], calls: Sequence[ToolCall]) -> list[Result]:
    """Run the model's tool calls, and return what goes back to it."""
    outcomes = start_calls(tools, calls)
    if any(map(inspect.isawaitable, outcomes)):
        outcomes = _complete(settle(outcomes))
    return as_results(outcomes)


def _complete[T](coroutine: Coroutine[Any, Any, T]) -> T:
    loop = _users_loop()
    if loop is None:
        return asyncio.run(coroutine)
    task = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(task)
    finally:
        _wind_up(loop, task)


def _wind_up(loop: asyncio.AbstractEventLoop, task: "asyncio.Task[Any]") -> None:
    """An interrupt is raised again by each task that it passes through, and outside the cell that
    would end the kernel."""
    task.cancel()
    deadline = loop.time() + WIND_UP_S
    while not task.done() and (left_s := deadline - loop.time()) > 0:
        with contextlib.suppress(KeyboardInterrupt):
            loop.run_until_complete(asyncio.wait([task], timeout=left_s))


def _users_loop() -> asyncio.AbstractEventLoop | None:
    """The loop that top-level `await` uses, to which the user's clients belong."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        helpers = sys.modules.get("IPython.core.async_helpers")
        on_main = threading.current_thread() is threading.main_thread()
        return helpers.get_asyncio_loop() if helpers and on_main else None
    # The original nest-asyncio loses queued cells on ipykernel 7, and breaks Python 3.14.
    from nest_asyncio2 import apply

    apply(loop)
    return loop
