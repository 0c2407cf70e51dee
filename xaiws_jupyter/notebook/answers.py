"""A call whose answer is the cell's output: `%%grok` and `%grok fix`."""

import unicodedata

from ..conversation.record import as_metadata
from ..errors import Stopped
from ..prompt.question import Question
from .calls import Call
from .runner import Runner


def show_answer(call: Call, question: Question, variable: str | None) -> None:
    """Rendering is imported late, so that a kernel's first text does not wait for it."""
    workspace = call.workspace
    if call.flags.dry_run:
        from .dry_run import describe_request
        from .echo import echo_under_nbval

        if not echo_under_nbval(workspace):
            print(describe_request(call, question))
        return
    if workspace.has_kernel:
        runner = Runner(call.view())
    else:
        from .display.text_views import TerminalView

        runner = Runner(TerminalView())
    try:
        plan, outcome = call.answer(question, runner)
    except Stopped:
        from .display.rendering import stopped_output

        text, thinking = runner.transcript.text, runner.transcript.thinking
        if workspace.has_kernel and (text or thinking):
            workspace.shell.display_pub.publish(stopped_output(text, thinking))
        raise
    from .display.rendering import answer_markdown, terminal_footer

    answer = outcome.answer
    if call.run.slot and call.run.slot.is_diverted:
        call.run.take.hold(plan, outcome)
        metadata = {}
    else:
        metadata = as_metadata(call.run.take.show(plan, outcome))
    if workspace.has_kernel:
        markdown = answer_markdown(answer, is_json=call.options.schema is not None)
        output = {"text/plain": answer.text, "text/markdown": markdown}
        workspace.shell.display_pub.publish(output, metadata)
    else:
        print(terminal_footer(answer, runner.transcript.notices))
    if variable:
        workspace.namespace[unicodedata.normalize("NFKC", variable)] = call.value_of(answer)
    call.offer_code(answer)
