"""`fix` and `chat`."""

from msgspec.structs import replace

from ...conversation.question import Value, resolver_for
from ...conversation.values import Rendered
from ..answers import show_answer
from ..calls import Call
from ..failures import FIX_REQUEST
from ..line import Line
from ..workspace import Workspace


def fix(workspace: Workspace, line: Line) -> None:
    flags = replace(line.flags(workspace.namespace), code=True)
    call = Call(workspace, flags, flags.session)
    failure = _failure(workspace)
    if failure is None:
        print("No cell has failed in this kernel, so there is nothing to fix.")
        return
    call.context = [*call.context, Value.of("the failed cell", Rendered((failure,)))]
    prompt = " ".join([FIX_REQUEST, *line.words])
    show_answer(
        call, call.question(prompt, resolver_for(workspace.namespace)), line.given.get("output")
    )


def _failure(workspace: Workspace) -> str | None:
    """The cell just above, if it failed. Otherwise the one that failed last."""
    timeline, failures = workspace.book.files.timeline, workspace.failures
    present = set(timeline.order())
    latest_first = [*timeline.above(workspace.run.take.cell)[-1:], *reversed(failures)]
    known = (failures[id] for id in latest_first if id in failures and id in present)
    return next(known, workspace.capture.earlier_failure)


def chat(workspace: Workspace, line: Line) -> None:
    from IPython.display import display

    from ..chat_widget import Chat

    display(Chat(" ".join(line.words) or "chat", **line.arguments(workspace.namespace)))
