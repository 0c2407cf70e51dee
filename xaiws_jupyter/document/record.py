"""The record: the answers of a cell, as they travel in its output's metadata and in exports.

Anyone may have written a record, so reading one checks it. Format 2 only adds fields to format 1.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..conversation.record import Recording, link_of

FORMAT = 2
MAX_RECORD_BYTES = 2**20


class Unusable(Exception):
    """A record cannot be used. The message completes "The record ..."."""


class TooNew(Unusable):
    """A later release wrote the record."""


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


class Record(Struct, frozen=True, omit_defaults=True):
    """What one output of a cell holds. docs/reproducible.md describes each field."""

    format: int
    stamp: int
    cost: int
    answers: tuple[Recording, ...] = ()
    earlier: tuple[Recording, ...] = ()
    """Answers of earlier runs that this run did not reach. They replay, but are no turns."""
    turns: tuple[Placement, ...] = ()
    failures: tuple[Failure, ...] = ()
    remark: str = ""
    """What the run said of its machine, which a replay under nbval says again."""
    shown: bool = False
    """The one answer's text is left out here, because it is the output's own `text/plain`."""
    markdown: str = ""
    """A digest of the output's Markdown."""
    chat: str | None = None
    prompts: tuple[str, ...] = ()
    """What the user typed in a chat, which its transcript shows as well."""
    images: tuple[int, ...] = ()
    attached: dict[str, tuple[str, ...]] = {}
    """The labels of the cells and outputs that went with a chat's turns, by the answer's id."""

    @property
    def recordings(self) -> tuple[Recording, ...]:
        """Every paid answer that the record holds."""
        return self.answers + self.earlier

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(each.id for each in self.recordings)


def make_record(stamp: int, answers: Sequence[Recording], **rest: Any) -> Record:
    """Return a record of these answers in the current format."""
    cost = sum(answer.usage.cost_ticks or 0 for answer in answers)
    return Record(FORMAT, stamp, cost, tuple(answers), **rest)


def as_metadata(record: Record) -> dict[str, Any]:
    """Return the metadata of the output that carries the record."""
    if record.shown:
        record = replace(record, answers=(record.answers[0].with_text(""),))
    return {"xaiws": msgspec.to_builtins(record)}


class _Versioned(Struct):
    format: int


def read_record[R: Record](
    data: bytes | str | msgspec.Raw, kind: type[R], shown_text: str = ""
) -> R:
    """Decode and check a record, or raise `Unusable`."""
    try:
        if msgspec.json.decode(data, type=_Versioned).format > FORMAT:
            raise TooNew("was written by a newer xaiws-jupyter. Upgrade to use it")
        record = msgspec.json.decode(data, type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Unusable(f"is damaged ({error})") from None
    if record.shown:
        record = replace(record, answers=tuple(a.with_text(shown_text) for a in record.answers))
    for answer in record.recordings:
        *before, last = answer.calls
        if answer.link != link_of(last):
            raise Unusable("does not match its answer, which was edited or damaged")
        whole = all(call.functions for call in before) and not last.functions
        if not whole or answer.calls[0].key != answer.sent.key:
            raise Unusable("is damaged (its calls do not fit together)")
    counts = {len(record.answers), len(record.prompts), len(record.images)}
    if record.chat is not None and len(counts) > 1:
        raise Unusable("is damaged (its prompts and answers do not pair up)")
    return record
