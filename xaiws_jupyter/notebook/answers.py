"""A call whose answer is the cell's output: `%%grok` and `%grok fix`."""

import unicodedata

from ..conversation.question import Question
from ..conversation.record import as_metadata
from ..errors import Stopped
from .calls import Call
from .markdown import strip_controls
from .rendering import STOPPED, answer_markdown, footer, stopped_markdown
from .runner import Runner
from .views import TerminalView


def show_answer(call: Call, question: Question, variable: str | None) -> None:
    workspace = call.workspace
    if call.flags.dry_run:
        from .dry_run import describe_request

        print(describe_request(call, question))
        return
    publish = workspace.shell.display_pub.publish if workspace.has_kernel else None
    runner = Runner(call.view() if publish else TerminalView())
    try:
        plan, outcome = call.answer(question, runner)
    except Stopped:
        text, thinking = runner.transcript.text, runner.transcript.thinking
        if publish and (text or thinking):
            markdown = stopped_markdown(text, thinking)
            publish({"text/plain": f"{text}\n\n[{STOPPED}]", "text/markdown": markdown})
        raise
    answer = outcome.answer
    with workspace.book.lock:
        record = call.run.take.show(plan, outcome)
    if publish:
        markdown = answer_markdown(answer, is_json=call.options.schema is not None)
        publish({"text/plain": answer.text, "text/markdown": markdown}, as_metadata(record))
    else:
        notes = [note for note in answer.notes if note not in runner.transcript.notices]
        lines = [*(cited.url for cited in answer.citations), *notes, footer(answer)]
        print(*(f"[{strip_controls(line)}]" for line in lines), sep="\n")
    if variable:
        workspace.namespace[unicodedata.normalize("NFKC", variable)] = call.value_of(answer)
    call.offer_code(answer)
