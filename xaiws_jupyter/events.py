"""What a turn reports as it runs. The magic, the chat, batches and replay all read these."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

TICKS_PER_USD = 10**10


class Usage(Struct, frozen=True, omit_defaults=True):
    """Cached tokens are part of the input, and reasoning tokens part of the output."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cost_ticks: int | None = None

    @property
    def cost_usd(self) -> float | None:
        """The server's own figure, or None where it gave none."""
        return None if self.cost_ticks is None else self.cost_ticks / TICKS_PER_USD

    def __add__(self, other: "Usage") -> "Usage":
        costs = [ticks for ticks in (self.cost_ticks, other.cost_ticks) if ticks is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            sum(costs) if costs else None,
        )


class Citation(Struct, frozen=True, omit_defaults=True):
    """A source that an answer names."""

    url: str
    title: str = ""


class ToolCall(Struct, frozen=True, omit_defaults=True):
    """A call of a user's function, or of a search that xAI ran (`server`)."""

    name: str
    arguments: str
    server: bool = False


class Answer(Struct, frozen=True):
    """A finished turn. `value` is the validated object under a schema, else the text."""

    text: str
    thinking: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    citations: tuple[Citation, ...] = ()
    usage: Usage = Usage()
    model: str = ""
    answered_at: int = 0
    notes: tuple[str, ...] = ()
    replayed: bool = False
    value: Any = None


class Requested(Struct, frozen=True):
    """A request is going to the server. A replay never reports this."""

    model: str


class ThinkingDelta(Struct, frozen=True, gc=False):
    """More of the model's thinking."""

    text: str


class TextDelta(Struct, frozen=True, gc=False):
    """More of the answer."""

    text: str


class ToolActivity(Struct, frozen=True):
    """A tool call began or ended. Events with one `id` describe one call."""

    id: str
    call: ToolCall
    status: Literal["running", "done", "failed"]


class Notice(Struct, frozen=True):
    """A recovery or a compaction, in plain words."""

    text: str


class Retracted(Struct, frozen=True):
    """So many characters at the end of the text and of the thinking no longer stand."""

    text_chars: int
    thinking_chars: int


class Finished(Struct, frozen=True):
    """The last event of a turn."""

    answer: Answer


Event = Requested | ThinkingDelta | TextDelta | ToolActivity | Notice | Retracted | Finished
Emit = Callable[[Event], None]
