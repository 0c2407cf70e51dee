"""The record: what travels in a notebook's output metadata, and in exports.

It holds what came back, and only salted digests of what was sent. It is untrusted input.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from ..digests import digest
from ..errors import XaiwsError
from ..events import Answer, Citation, ToolCall, Usage
from ..prompt.question import Sent

FORMAT = 1
MAX_RECORD_BYTES = 2**20


class Unusable(Exception):
    """A record cannot be used. The message completes "The record ..."."""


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

    def __post_init__(self) -> None:
        if not all(0 <= (number or 0) < 2**53 for number in astuple(self.usage)):
            raise ValueError("its usage is out of range")

    @property
    def functions(self) -> list[ToolCall]:
        return [call for call in self.tools if not call.server]


class Recording(Struct, frozen=True):
    """One answered turn. `link` is a digest of its last key and its answer."""

    id: str
    salt: str
    sent: Sent
    calls: Annotated[tuple[Call, ...], Meta(min_length=1)]
    link: str

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self.calls), Usage())

    def with_text(self, text: str) -> "Recording":
        return replace(self, calls=(*self.calls[:-1], replace(self.calls[-1], text=text)))

    def as_answer(self, value: Any = None, *, replayed: bool = False) -> Answer:
        """What the model said before calling a tool counts as thinking."""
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
    return digest(last.key, last.text)


class Placement(Struct, frozen=True):
    """A turn's place in a conversation. `after` is a CRC of the links above it."""

    session: str
    link: str
    after: int


class Failure(Struct, frozen=True):
    """A row of a batch that failed, which replay mode fails again. `nth` numbers a cell's calls."""

    nth: int
    salt: str
    key: str
    message: str


class FailedWhenRecorded(XaiwsError):
    """Stands for a row's error in replay mode, with its message."""


class Record(Struct, frozen=True, omit_defaults=True):
    format: int
    stamp: int
    cost: int
    answers: tuple[Recording, ...] = ()
    turns: tuple[Placement, ...] = ()
    failures: tuple[Failure, ...] = ()
    shown: bool = False
    """The one answer's text is left out here, because it is the output's own `text/plain`."""
    chat: str | None = None
    prompts: tuple[str, ...] = ()
    """What the user typed in a chat, which its transcript shows as well."""
    images: tuple[int, ...] = ()
    cell: str = ""
    """In an export, the id of the cell."""


def make_record(stamp: int, answers: Sequence[Recording], **rest: Any) -> Record:
    cost = sum(answer.usage.cost_ticks or 0 for answer in answers)
    return Record(FORMAT, stamp, cost, tuple(answers), **rest)


def as_metadata(record: Record) -> dict[str, Any]:
    if record.shown:
        record = replace(record, answers=(record.answers[0].with_text(""),))
    return {"xaiws": msgspec.to_builtins(record)}


class _Versioned(Struct):
    format: int


def read_record(data: bytes | str | msgspec.Raw, shown_text: str = "") -> Record:
    try:
        if msgspec.json.decode(data, type=_Versioned).format > FORMAT:
            raise Unusable("was written by a newer xaiws-jupyter. Upgrade to use it")
        record = msgspec.json.decode(data, type=Record)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Unusable(f"is damaged ({error})") from None
    if record.shown:
        record = replace(record, answers=tuple(a.with_text(shown_text) for a in record.answers))
    for answer in record.answers:
        *earlier, last = answer.calls
        if answer.link != link_of(last):
            raise Unusable("does not match its answer, which was edited or damaged")
        whole = all(call.functions for call in earlier) and not last.functions
        if not whole or answer.calls[0].key != answer.sent.key:
            raise Unusable("is damaged (its calls do not fit together)")
    if record.chat is not None and {len(record.prompts), len(record.images)} != {
        len(record.answers)
    }:
        raise Unusable("is damaged (its prompts and answers do not pair up)")
    return record
