"""A failed cell as `%grok fix` sends it: the same words on every machine and in every run."""

import linecache
import traceback
from types import FrameType
from typing import Any

from ...prompt.normalise import describe_error, normalise
from ...prompt.values.rendered import clip, fenced, well_formed

MAX_TRACEBACK_CHARS = 20_000
MAX_CAUSES = 5
FIX_REQUEST = "This cell failed. Say briefly why, then give the whole corrected cell."


def describe_failure(source: str, error: BaseException, namespace: dict[str, Any]) -> str:
    """Return a failed cell with its traceback, as text for the model.

    Only the notebook's own frames are listed. A library's change with each of its releases.
    """
    told = _describe(error, namespace)
    for _ in range(MAX_CAUSES):
        earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        if earlier is None:
            break
        if error.__cause__ or _own_frames(earlier, namespace):
            told = f"{_describe(earlier, namespace)}\n\nwhich led to\n\n{told}"
        error = earlier
    return _with_cell(source, told)


def describe_saved_failure(source: str, output: dict[str, Any]) -> str:
    """Describe the failure of a cell whose error is an output in the notebook's file."""
    return _with_cell(source, normalise(f"{output['ename']}: {output.get('evalue')}"))


def _with_cell(source: str, told: str) -> str:
    cell = fenced(well_formed(source.replace("\r\n", "\n").strip()), "python")
    return f"The cell:{cell}Its traceback:{fenced(clip(told, MAX_TRACEBACK_CHARS)[0])}"


def describe_unseen_failure(error: BaseException, namespace: dict[str, Any]) -> str | None:
    """Describe a failure from before we were loaded. IPython keeps its source in linecache."""
    files = [frame.f_code.co_filename for frame in _own_frames(error, namespace)]
    files += [error.filename or ""] if isinstance(error, SyntaxError) else []
    source = "".join(linecache.getlines(files[0])) if files else ""
    return describe_failure(source, error, namespace) if source else None


def _own_frames(error: BaseException, namespace: dict[str, Any]) -> list[FrameType]:
    frames = traceback.walk_tb(error.__traceback__)
    return [frame for frame, _ in frames if frame.f_globals is namespace]


def _describe(error: BaseException, namespace: dict[str, Any]) -> str:
    lines: list[str] = []
    for frame, number in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if frame.f_globals is not namespace:
            if lines and not lines[-1].startswith("inside "):
                lines.append(f"inside {_package_of(frame)}")
        else:
            place = "the cell" if code.co_name == "<module>" else code.co_name
            text = linecache.getline(code.co_filename, number or 0).strip()
            # How deep a recursion gets depends on the runner, so each line is told once.
            if (line := f"in {place}, line {number}: {text}") not in lines:
                lines.append(line)
    if isinstance(error, SyntaxError):
        lines.append(f"line {error.lineno}: {(error.text or '').strip()}")
        lines.append(f"SyntaxError: {error.msg}")  # Its subclasses vary with Python's version.
    else:
        lines.append(describe_error(error))
    return well_formed("\n".join(lines))


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
