"""A call whose answer is the cell's output: `%%grok` and `%grok fix`.

Rendering is imported late, so that a kernel's first text does not wait for it.
"""

import contextlib
import unicodedata
from collections.abc import Callable, Iterator

from ..conversation.record import Recording
from ..document.record import as_metadata
from ..errors import Stopped, XaiwsError
from ..events import Answer
from ..prompt.question import Question
from ..recording.cell_recorder import Plan
from .calls import Answered, Call
from .runner import Runner


def show_answer(
    call: Call,
    question: Question,
    variable: str | None,
    offer: Callable[[Answer], None] | None = None,
) -> None:
    """Answer the question, leave its lasting output, assign `variable`, and offer any code."""
    if call.flags.dry_run:
        from .dry_run import describe_request

        return print(describe_request(call, question))
    runner = runner_for(call)
    with keeping_partial_answer(call, runner):
        plan, answered = call.answer(question, runner)
    show_finished(call, plan, runner, answered, variable)
    return (offer or call.offer_code)(answered.answer)


def runner_for(call: Call) -> Runner:
    """Return a runner that shows the answer as it comes, in a notebook or a terminal."""
    if call.workspace.has_kernel:
        return Runner(call.view())
    from .display.text_views import TerminalView

    return Runner(TerminalView())


@contextlib.contextmanager
def keeping_partial_answer(call: Call, runner: Runner) -> Iterator[None]:
    """If the call inside fails or is stopped, leave what had come of its answer in the cell."""
    try:
        yield
    except (Stopped, XaiwsError) as error:
        from .display.rendering import unfinished_output

        if call.workspace.has_kernel and (output := unfinished_output(runner.transcript, error)):
            call.workspace.shell.display_pub.publish(output)
        raise


def show_finished(
    call: Call,
    plan: Plan,
    runner: Runner,
    answered: Answered,
    variable: str | None,
    render: Callable[[Answer, Recording], str] | None = None,
) -> None:
    """Leave an answer's lasting output with its record, and assign it to `variable`."""
    from .display.rendering import answer_markdown, terminal_footer
    from .saved_output import saved_markdown

    workspace, (answer, recording) = call.workspace, answered
    markdown = saved_markdown(call.recorder, (recording.id,)) or (
        render(answer, recording)
        if render
        else answer_markdown(answer, is_json=call.options.schema is not None)
    )
    if call.run.blank and call.run.blank.is_diverted:
        call.recorder.hold(plan, recording)
        metadata = {}
    else:
        metadata = as_metadata(call.recorder.show(plan, recording, markdown))
    if workspace.has_kernel:
        output = {"text/plain": answer.text, "text/markdown": markdown}
        workspace.shell.display_pub.publish(output, metadata)
    else:
        print(terminal_footer(answer, runner.transcript.notices))
    if variable:
        workspace.namespace[unicodedata.normalize("NFKC", variable)] = call.value_of(answer)
