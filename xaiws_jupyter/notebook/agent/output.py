"""The lasting output of a `--do` cell: its steps folded, then its finding."""

from msgspec.structs import replace

from ...conversation.record import Call, Recording
from ...events import Answer
from ..display.markdown import escape, safe_markdown
from ..display.rendering import answer_markdown
from ..display.wording import count


def task_markdown(answer: Answer, recording: Recording) -> str:
    """Return the output. What the model said between steps is narration, and not thinking."""
    *steps, _ = recording.calls
    thinking = "\n\n".join(filter(None, [call.thinking for call in recording.calls]))
    searches = tuple(each for each in answer.tool_calls if each.server)
    finding = answer_markdown(replace(answer, thinking=thinking, tool_calls=searches))
    if not steps:
        return finding
    summary = count(sum(len(call.functions) for call in steps), "step")
    narration = "\n\n".join(map(_describe, steps))
    return f"<details><summary>{summary}</summary>\n\n{narration}\n\n</details>\n\n{finding}"


def _describe(call: Call) -> str:
    tools = ", ".join(each.name[:40] for each in call.functions)
    return f"{safe_markdown(call.text.strip())}\n\n<sub>{escape(tools)}</sub>".lstrip()
