"""A call whose answer is the cell's output: `%%grok` and `%grok fix`."""

import unicodedata

from ..document.record import as_metadata
from ..errors import Stopped, XaiwsError
from ..prompt.question import Question
from .calls import Call
from .runner import Runner


def show_answer(call: Call, question: Question, variable: str | None) -> None:
    """Answer the question, leave its lasting output, and assign it to `variable`.

    Rendering is imported late, so that a kernel's first text does not wait for it.
    """
    workspace = call.workspace
    if call.flags.dry_run:
        from .dry_run import describe_request

        return print(describe_request(call, question))
    if workspace.has_kernel:
        runner = Runner(call.view())
    else:
        from .display.text_views import TerminalView

        runner = Runner(TerminalView())
    try:
        plan, (answer, recording) = call.answer(question, runner)
    except (Stopped, XaiwsError) as error:
        from .display.rendering import unfinished_output

        if workspace.has_kernel and (output := unfinished_output(runner.transcript, error)):
            workspace.shell.display_pub.publish(output)
        raise
    from .display.rendering import answer_markdown, terminal_footer
    from .saved_output import saved_markdown

    markdown = saved_markdown(call.recorder, (recording.id,)) or answer_markdown(
        answer, is_json=call.options.schema is not None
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
    return call.offer_code(answer)
