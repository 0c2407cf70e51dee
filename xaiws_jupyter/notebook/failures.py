"""A failed cell as `%grok fix` sends it: the same words on every machine and in every run."""

import traceback
from types import FrameType
from typing import Any

from ..conversation.normalise import describe_error
from ..conversation.values.rendered import clip, fenced, well_formed

MAX_TRACEBACK_CHARS = 20_000
FIX_REQUEST = "This cell failed. Say briefly why, then give the whole corrected cell."


def describe_failure(source: str, error: BaseException, namespace: dict[str, Any]) -> str:
    """Only the notebook's own frames are listed. A library's change with each of its releases."""
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause and len(chain) < 5:
        chain.insert(0, cause)
        cause = cause.__cause__
    told = "\n\nwhich caused\n\n".join(_describe(each, namespace) for each in chain)
    cell = fenced(well_formed(source.replace("\r\n", "\n").strip()), "python")
    return f"The cell:{cell}Its traceback:{fenced(clip(told, MAX_TRACEBACK_CHARS)[0])}"


def _describe(error: BaseException, namespace: dict[str, Any]) -> str:
    if isinstance(error, SyntaxError):
        line = (error.text or "").strip()
        return well_formed(f"line {error.lineno}: {line}\n{type(error).__name__}: {error.msg}")
    lines: list[str] = []
    frames = zip(
        traceback.walk_tb(error.__traceback__),
        traceback.extract_tb(error.__traceback__),
        strict=False,
    )
    for (frame, _), summary in frames:
        if frame.f_globals is namespace:
            place = "the cell" if summary.name == "<module>" else summary.name
            lines.append(f"in {place}, line {summary.lineno}: {summary.line}")
        elif lines and not lines[-1].startswith("inside "):
            lines.append(f"inside {_package_of(frame)}")
    return well_formed("\n".join([*lines, describe_error(error)]))


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
