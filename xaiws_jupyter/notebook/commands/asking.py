"""`fix` and `chat`."""

from msgspec.structs import replace

from ...conversation.book.cells import CODE
from ...errors import InputError
from ...prompt.question import Value, resolver_for
from ...prompt.values import Rendered
from ..answers import show_answer
from ..calls import Call
from ..kernel.failures import FIX_REQUEST
from ..kernel.workspace import NOT_PYTHON, Workspace
from ..magic_line import Line


def fix(workspace: Workspace, line: Line) -> None:
    flags = replace(line.flags(workspace.namespace), code=True)
    call = Call(workspace, flags, flags.session)
    timeline = workspace.book.files.timeline
    above = next(reversed(timeline.above(workspace.run.take.cell)), "")
    if workspace.failures.get(above) == NOT_PYTHON:
        raise InputError("The cell above is a %%grok cell, not Python. Its error says what to do.")
    failure = _failure(workspace, above)
    if failure is None:
        print("No cell has failed in this kernel, so there is nothing to fix.")
        saved = timeline.saved.cells.get(above)
        if saved and saved.kind == CODE and above not in timeline.ran:
            print("If the cell above failed before a restart, run it again first.")
        return
    call.context = [*call.context, Value.of("the failed cell", Rendered((failure,)))]
    prompt = " ".join([FIX_REQUEST, *line.words])
    show_answer(
        call, call.question(prompt, resolver_for(workspace.namespace)), line.given.get("output")
    )


def _failure(workspace: Workspace, above: str) -> str | None:
    """The cell just above, if it failed. Otherwise the one that failed last."""
    failures, present = workspace.failures, set(workspace.book.files.timeline.order())
    known = (failures.get(id) for id in (above, *reversed(failures)) if id in present)
    return next(filter(None, known), workspace.capture.earlier_failure)


def chat(workspace: Workspace, line: Line) -> None:
    from IPython.display import display

    from ..chat.widget import Chat

    display(Chat(" ".join(line.words) or "chat", **line.arguments(workspace.namespace)))
