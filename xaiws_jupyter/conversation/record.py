"""An answered turn as it is recorded: what came back, and salted digests of what was sent."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from ..digests import digest
from ..events import Answer, Citation, ToolCall, Usage
from ..policy.models import MODELS
from ..prompt.question import Sent


class Call(Struct, frozen=True, omit_defaults=True):
    """One model call. Its hidden follow-ups and retries are folded in."""

    key: str
    at: Annotated[int, Meta(ge=0, lt=2**35)]
    model: str = ""
    text: str = ""
    thinking: str = ""
    tools: tuple[ToolCall, ...] = ()
    citations: tuple[Citation, ...] = ()
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    asked: str = ""
    """The model that was asked for, where the server answered under another name."""

    def __post_init__(self) -> None:
        if not all(0 <= (number or 0) < 2**53 for number in astuple(self.usage)):
            raise ValueError("its usage is out of range")

    @property
    def functions(self) -> list[ToolCall]:
        return [call for call in self.tools if not call.server]


class Setup(Struct, frozen=True, omit_defaults=True):
    """A salted digest of the server and of each default, and which of them the notebook chose."""

    values: dict[str, str]
    chosen: tuple[str, ...] = ()


class Recording(Struct, frozen=True, omit_defaults=True):
    """One answered turn. `link` is a digest of its last key and its answer."""

    id: str
    salt: str
    sent: Sent
    calls: Annotated[tuple[Call, ...], Meta(min_length=1)]
    link: str
    setup: Setup | None = None

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self.calls), Usage())

    @property
    def asked_model(self) -> str:
        """The model to ask for more answers like this one. It is empty if that is not known."""
        last = self.calls[-1]
        return last.asked or last.model * (last.model in MODELS)

    def with_text(self, text: str) -> "Recording":
        return replace(self, calls=(*self.calls[:-1], replace(self.calls[-1], text=text)))

    def as_answer(self, value: Any = None, *, replayed: bool = False) -> Answer:
        """Return the turn as users see it. What was said before a tool call counts as thinking."""
        *earlier, last = calls = self.calls
        thoughts = [said for call in earlier for said in (call.thinking, call.text)]
        return Answer(
            last.text,
            "\n\n".join(filter(None, [*thoughts, last.thinking])),
            tuple(tool for call in calls for tool in call.tools),
            tuple({cited.url: cited for call in calls for cited in call.citations}.values()),
            self.usage,
            last.model,
            last.at,
            tuple(dict.fromkeys(note for call in calls for note in call.notes)),
            replayed,
            value,
        )


def link_of(last: Call) -> str:
    """Return the digest that names a turn, in histories and in the journal."""
    return digest(last.key, last.text)
