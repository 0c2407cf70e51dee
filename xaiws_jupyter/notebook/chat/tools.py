"""Runs a chat's tools on the kernel's main loop, between cells, with their output in none."""

import asyncio
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ...errors import XaiwsError
from ...events import ToolCall
from ...prompt.tools.calls import Result, execute_here

if TYPE_CHECKING:
    from ...prompt.tools.functions import Tool

_in_tool = ContextVar("in_tool", default=False)


async def execute_in_kernel(
    shell: Any, tools: Mapping[str, "Tool"], calls: Sequence[ToolCall]
) -> list[Result]:
    """The task inherits the context of the chat's message, so what it prints goes there."""

    async def run() -> list[Result]:
        _in_tool.set(True)
        shell.display_pub.register_hook(_drop_tools_display)
        try:
            return await execute_here(tools, calls)
        except KeyboardInterrupt:  # It would end the kernel's loop.
            raise XaiwsError("A tool was interrupted. Retry to ask again.") from None
        finally:
            shell.display_pub.unregister_hook(_drop_tools_display)

    loop = shell.kernel.io_loop.asyncio_loop
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), loop))


def _drop_tools_display(message: object) -> object:
    """ipykernel 6 would give it to the cell that ran last."""
    return None if _in_tool.get() else message
