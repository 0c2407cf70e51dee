"""A finished response, read from its output items."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from ..events import Citation, ToolCall, Usage
from ..policy.items import Item

PARAGRAPH = "\n\n"


class _Annotation(Struct):
    url: str | None = None
    title: str | None = None


class _Part(Struct):
    text: str | None = None
    refusal: str | None = None
    annotations: list[_Annotation] | None = None


class _Action(Struct):
    query: str | None = None
    url: str | None = None


class OutputItem(Struct):
    """The fields that we read. The item itself goes back to the server unchanged."""

    type: str
    status: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    input: str | None = None
    code: str | None = None
    action: _Action | None = None
    encrypted_content: str | None = None

    @property
    def text(self) -> str:
        return "".join(part.text or part.refusal or "" for part in self.content or ())

    @property
    def server_call(self) -> ToolCall | None:
        """X search arrives as `custom_tool_call`. Like every call here, xAI has already run it."""
        if not self.type.endswith("_call") or self.type == "function_call":
            return None
        action = self.action or _Action()
        detail = action.query or action.url or self.input or self.arguments or self.code
        name = self.name or ("open_page" if action.url else self.type.removesuffix("_call"))
        return ToolCall(name, detail or "", server=True)


class _Details(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reason: str | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _Details | None = None
    output_tokens_details: _Details | None = None
    context_details: _Details | None = None
    cost_in_usd_ticks: int | None = None


class Response(Struct):
    """The response object of an event, as far as we read it."""

    id: str | None = None
    model: str | None = None
    status: str | None = None
    output: list[dict[str, Any]] | None = field(default_factory=list)
    usage: _Usage | None = None
    incomplete_details: _Details | None = None


class FunctionCall(NamedTuple):
    """A call of one of the user's functions, with the id that its result must name."""

    call_id: str
    call: ToolCall


class Reply(Struct):
    """All that one response gave."""

    id: str = ""
    model: str = ""
    text: str = ""
    thinking: str = ""
    items: list[Item] = []
    function_calls: list[FunctionCall] = []
    server_calls: list[ToolCall] = []
    citations: list[Citation] = []
    usage: Usage = Usage()
    context_tokens: int = 0
    incomplete: str = ""
    """Why the response was cut short, if it was."""
    is_whole: bool = True
    """False if `items` leaves out something that a stored copy of the response would hold."""


def read_reply(response: Response, output: list[dict[str, Any]]) -> Reply:
    """Gather a response's output items into a reply."""
    reply = Reply(response.id or "", response.model or "")
    if response.status == "incomplete":
        reply.incomplete = (response.incomplete_details or _Details()).reason or "unknown"
    texts, thoughts = [], []
    for content in output:
        item = msgspec.convert(content, OutputItem)
        if item.type == "message":
            if not item.text:
                continue  # xAI refuses an empty message when it is sent back.
            texts.append(item.text)
            reply.citations += _citations(item)
            content = {"role": "assistant"} | content
        elif item.type == "reasoning":
            thoughts += [part.text for part in item.summary or item.content or () if part.text]
            content = content | {"summary": content.get("summary") or []}
        elif item.type == "function_call":
            if reply.incomplete:
                continue  # Its arguments may be cut off, and a call must not go unanswered.
            call = ToolCall(item.name or "", item.arguments or "{}")
            reply.function_calls.append(FunctionCall(item.call_id or "", call))
        elif server_call := item.server_call:
            reply.server_calls.append(server_call)
        reply.items.append(Item(content))
    reply.is_whole = len(reply.items) == len(output)
    reply.text, reply.thinking = PARAGRAPH.join(texts), PARAGRAPH.join(thoughts)
    if usage := response.usage:
        reply.usage = Usage(
            usage.input_tokens or 0,
            (usage.input_tokens_details or _Details()).cached_tokens or 0,
            usage.output_tokens or 0,
            (usage.output_tokens_details or _Details()).reasoning_tokens or 0,
            usage.cost_in_usd_ticks,
        )
        # With searches, `input_tokens` sums every internal step and overstates the context.
        context = usage.context_details or usage
        reply.context_tokens = (context.input_tokens or 0) + (context.output_tokens or 0)
    return reply


def _citations(item: OutputItem) -> list[Citation]:
    """xAI's title is usually the marker's number or the URL again, which says nothing."""
    return [
        Citation(note.url, "" if title.isdigit() or title == note.url else title)
        for part in item.content or ()
        for note in part.annotations or ()
        if note.url
        for title in [note.title or ""]
    ]
