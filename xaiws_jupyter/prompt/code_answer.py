"""An answer under `--code`. It comes as JSON, and is kept as Markdown that ends with its code."""

import json
import re

from ..events import Emit, Event, Retracted, TextDelta

REQUEST = (
    "\n\nAnswer in JSON. `explanation` is one or two sentences. `code` is the whole Python for one "
    "notebook cell, with no fence, or is empty if code cannot help."
)
_FIELDS = "explanation", "code"
FORMAT = {
    "type": "json_schema",
    "name": "answer",
    "schema": {
        "type": "object",
        "properties": {name: {"type": "string"} for name in _FIELDS},
        "required": list(_FIELDS),
        "additionalProperties": False,
    },
}
_FIELD = re.compile(
    r'"(explanation|code)"\s*:\s*"((?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+)("?)'
)


def as_markdown(reply: str) -> tuple[str, bool]:
    """Return a reply or its beginning as Markdown, and whether it is whole.

    A server that ignores the schema gives other text, which stays as it is.
    """
    if not re.match(r'\s*\{\s*"(?:explanation|code)"', reply):
        return reply, True
    fields = {name: (_decoded(text), bool(end)) for name, text, end in _FIELD.findall(reply)}
    said, (code, is_whole) = fields.get("explanation", ("",))[0], fields.get("code", ("", False))
    if "code" not in fields or (is_whole and not code.strip() and not re.search("```|~~~", said)):
        return said or ("No code." if is_whole else ""), is_whole
    if is_whole and (inner := re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", code, re.DOTALL)):
        code = inner[1]
    fence = "`" * max((len(run) + 1 for run in re.findall("`{3,}", code)), default=3)
    closing = f"\n{fence}" * is_whole
    return f"{said}\n\n{fence}python\n{code.rstrip()}{closing}".lstrip(), is_whole


def final_code(markdown: str) -> str | None:
    """Return the block of Python with which an answer ends, if it does."""
    text, _, fence = f"\n{markdown.rstrip()}".rpartition("\n")
    _, opening, code = text.rpartition(f"\n{fence}python\n")
    is_alone = re.fullmatch("`{3,}", fence) and opening and f"\n{fence}" not in code
    return code if is_alone else None


class MarkdownStream:
    """Passes events on, with the JSON's text changed to the Markdown that it stands for."""

    def __init__(self, emit: Emit) -> None:
        self._emit, self._reply, self._shown = emit, "", ""

    def __call__(self, event: Event) -> None:
        if type(event) is TextDelta:
            self._reply += event.text
        elif type(event) is Retracted:
            self._reply = self._reply[: len(self._reply) - event.text_chars]
            self._emit(Retracted(0, event.thinking_chars))
        else:
            self._emit(event)
            return
        is_undecided = re.fullmatch(r'\s*(?:\{\s*(?:"[a-z]*)?)?', self._reply)
        shown = "" if is_undecided else as_markdown(self._reply)[0]
        if not shown.startswith(self._shown):
            self._emit(Retracted(len(self._shown), 0))
            self._shown = ""
        if added := shown[len(self._shown) :]:
            self._emit(TextDelta(added))
        self._shown = shown


def _decoded(text: str) -> str:
    """Half of a pair of escapes is dropped, since its other half is still to come."""
    return str(json.loads(f'"{text}"', strict=False)).encode(errors="ignore").decode()
