"""`fix`, `undo` and `chat`."""

from msgspec.structs import replace

from ...errors import InputError
from ...prompt.question import Value, resolver_for
from ...prompt.values import Rendered
from ..answers import show_answer
from ..calls import Call
from ..kernel.failures import FIX_REQUEST
from ..kernel.hooks import NOT_PYTHON
from ..kernel.workspace import Workspace
from ..magic_line import Line


def fix(workspace: Workspace, line: Line) -> None:
    flags = replace(line.flags(workspace.namespace), code=True)
    call = Call(workspace, flags, flags.session)
    above = next(reversed(workspace.document.above(workspace.run.id)), None)
    if above and workspace.failures.get(above.id) == NOT_PYTHON:
        raise InputError("The cell above is a %%grok cell, not Python. Its error says what to do.")
    failure = _failure(workspace, above.id if above else "")
    if failure is None:
        print("No cell has failed in this kernel, so there is nothing to fix.")
        if above and not (above.is_blank or above.grok or above.id in workspace.capture.cells):
            print("If the cell above failed before a restart, run it again first.")
        return
    call.context = [*call.context, Value.of("the failed cell", Rendered((failure,)))]
    prompt = " ".join([FIX_REQUEST, *line.words])
    show_answer(
        call, call.question(prompt, resolver_for(workspace.namespace)), line.given.get("output")
    )


def _failure(workspace: Workspace, above: str) -> str | None:
    """Return the failure of the cell just above, or else of the one that failed last."""
    failures, document = workspace.failures, workspace.document
    known = (failures.get(id) for id in (above, *reversed(failures)) if document.get(id))
    return next(filter(None, known), workspace.capture.earlier_failure)


def undo(workspace: Workspace, line: Line) -> None:
    from ..agent.undo import undo_nearest

    undo_nearest(workspace)


def chat(workspace: Workspace, line: Line) -> None:
    from IPython.display import display

    from ..chat.widget import Chat

    display(Chat(" ".join(line.words) or "chat", **line.arguments(workspace.namespace)))
