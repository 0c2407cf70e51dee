"""Runs the functions that the model called. A failure becomes the result, for the model to read."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from ...errors import InputError
from ...events import ToolCall
from ..normalise import describe_error, normalise
from ..secrets import Secrets

if TYPE_CHECKING:
    from ..values import Image
    from .functions import Tool


class Result(NamedTuple):
    parts: Sequence["str | Image"]
    failed: bool = False
    note: str = ""


class _Failed(NamedTuple):
    message: str


Execute = Callable[[Mapping[str, "Tool"], Sequence[ToolCall]], Awaitable[list[Result]]]


async def execute_here(tools: Mapping[str, "Tool"], calls: Sequence[ToolCall]) -> list[Result]:
    return as_results(await settle(start_calls(tools, calls)))


def start_calls(tools: Mapping[str, "Tool"], calls: Sequence[ToolCall]) -> list[object]:
    """Plain functions run now, in order. Async ones are left to `settle`, to run together."""
    from .functions import BadCall

    outcomes: list[object] = []
    for call in calls:
        try:
            if call.name not in tools:
                raise BadCall(f"There is no tool {call.name!r}. The tools are {list(tools)}.")
            outcomes.append(tools[call.name].bind(call.arguments)())
        except BadCall as error:
            outcomes.append(_Failed(str(error)))
        except (Exception, SystemExit) as error:
            outcomes.append(_Failed(describe_error(error)))
    return outcomes


async def settle(outcomes: Sequence[object]) -> list[object]:
    async def one(outcome: object) -> object:
        try:
            return await outcome if inspect.isawaitable(outcome) else outcome
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # If the turn itself is cancelled, `gather` raises whatever its parts return.
            return _Failed(describe_error(error))

    return await asyncio.gather(*map(one, outcomes))


def as_results(outcomes: Sequence[object]) -> list[Result]:
    """What goes back to the model for each outcome, with its secrets masked."""
    results, secrets = list(map(_as_result, outcomes)), Secrets()
    for nth, result in enumerate(results):
        parts, note = secrets.mask_parts(result.parts, result.note)
        results[nth] = Result(parts, result.failed, note)
    return results


def _as_result(outcome: object) -> Result:
    from ..values import clip, is_image, render

    if isinstance(outcome, _Failed):
        return Result([f"Error: {clip(outcome.message, 8_000)[0]}"], failed=True)
    if isinstance(outcome, PurePath) and not is_image(outcome):
        # The model may have chosen the path, and the user named no file.
        outcome = normalise(outcome.as_posix())
    try:
        rendered = render(outcome)
    except InputError as error:
        return Result([f"Error: the result cannot be sent. {error}"], failed=True)
    return Result(rendered.parts if any(rendered.parts) else ["(empty)"], note=rendered.note)
