"""The lasting output of an answer, made from its record alone."""

import re

from ...errors import SchemaMismatch
from ...events import Answer, ToolCall
from .markdown import code_block, escape, indented_json, link, safe_markdown, strip_controls
from .transcript import Transcript
from .wording import count, dollars, preview, utc

EARLIER = "Earlier answer, which the cells below do not see"
STOPPED = "This answer is unfinished, so the cells below do not see this turn."
UNFIT = "This answer does not fit the schema, so the cells below do not see this turn."


def answer_markdown(answer: Answer, *, is_json: bool = False) -> str:
    """Return the thinking, tool calls, text, sources, notes and footer of an answer."""
    blocks = [_folded("Thinking", safe_markdown(answer.thinking.strip()))]
    if answer.tool_calls:
        calls = code_block("\n".join(map(_describe_call, answer.tool_calls)))
        blocks.append(_folded(count(len(answer.tool_calls), "tool call"), calls))
    if is_json:
        blocks.append(code_block(indented_json(answer.text) or answer.text, "json"))
    else:
        blocks.append(safe_markdown(answer.text))
    sources = [f"- {link(cited.title, cited.url)}" for cited in answer.citations]
    blocks.append(
        _folded(count(len(sources), "source"), "\n".join(sources), opened=len(sources) <= 5)
    )
    blocks += [f"> {_with_code(note)}" for note in answer.notes]
    blocks.append(f"<sub>{escape(footer(answer))}</sub>")
    return "\n\n".join(block for block in blocks if block.strip())


def unfinished_output(transcript: Transcript, error: BaseException) -> dict[str, str]:
    """Return the output that keeps what was shown before a stop or a failure. It may be empty."""
    text, thinking = transcript.restored().text, transcript.thinking
    if not (text or thinking):
        return {}
    mark = UNFIT if isinstance(error, SchemaMismatch) else STOPPED
    blocks = _folded("Thinking", safe_markdown(thinking.strip())), safe_markdown(text)
    markdown = "\n\n".join([*filter(str.strip, blocks), f"> **{mark}**"])
    return {"text/plain": f"{strip_controls(text)}\n\n[{mark}]", "text/markdown": markdown}


def earlier_output(answer: Answer) -> dict[str, str]:
    """Return the output for the answer that a cell had before a run that failed."""
    markdown = _folded(EARLIER, answer_markdown(answer))
    return {"text/plain": f"[{EARLIER}]\n{strip_controls(answer.text)}", "text/markdown": markdown}


def terminal_footer(answer: Answer, already_told: list[str]) -> str:
    """Return the sources, the notes and the footer as lines for a terminal."""
    notes = [note for note in answer.notes if note not in already_told]
    lines = [*(cited.url for cited in answer.citations), *notes, footer(answer)]
    return "\n".join(f"[{strip_controls(line)}]" for line in lines)


def footer(answer: Answer) -> str:
    """Return the line with an answer's model, tokens, cost and time."""
    usage, parts = answer.usage, [preview(answer.model, 100)]
    if usage.input_tokens or usage.output_tokens:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        parts.append(
            f"{count(usage.input_tokens, 'token')} in{cached}, {usage.output_tokens:,} out"
        )
    if usage.cost_usd is not None:
        parts.append(dollars(usage.cost_usd))
    parts.append(utc(answer.answered_at))
    return " · ".join(filter(None, parts))


def _folded(summary: str, body: str, *, opened: bool = False) -> str:
    if not body.strip():
        return ""
    return f"<details{' open' * opened}><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _with_code(note: str) -> str:
    """A reference keeps its backticks."""
    code = r"(?<= )(<span>&#36;</span>&#96;(?:\w|&#95;)+&#96;)|&#96;(.+?)&#96;"
    return re.sub(code, r"<code>\1\2</code>", escape(note))


def _describe_call(call: ToolCall) -> str:
    return f"{preview(call.name, 100)}({preview(call.arguments, 300)})"
