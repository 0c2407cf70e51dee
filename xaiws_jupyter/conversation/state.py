"""What a conversation holds between requests, apart from its turns."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from ..errors import LimitError
from ..events import Emit, Notice, Usage
from ..policy.compaction import Measured
from ..policy.continuation import Position
from ..policy.items import Item, Prefix, message
from ..policy.recovery import Recoveries
from ..prompt.options import Options
from ..settings import Grok
from ..transport.channel import Channel
from .throttle import Throttle

MAX_WAITING = 64
SUMMARY_HEADING = "A summary of the conversation so far, which replaces its earlier messages:\n\n"

PayloadHook = Callable[[dict[str, Any]], dict[str, Any] | None]
ResponseHook = Callable[[dict[str, Any]], object]


@dataclass(frozen=True, slots=True)
class Client:
    """What all of one user's conversations share."""

    settings: Grok
    api_key: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    on_payload: PayloadHook | None = None
    on_response: ResponseHook | None = None
    on_change: Callable[[], None] = lambda: None
    """Called when a connection opens or closes."""


class Compaction(Struct, frozen=True):
    """A summary that is sent in place of a conversation's first items."""

    covers: Prefix
    summary: str
    made_from: int
    """How many items the conversation had then."""


class WireState(Struct, omit_defaults=True):
    """How the history differs on the wire from the turns. It is kept in the journal.

    Everything is tied to content, so that it lapses by itself when a cell above is edited.
    """

    checkpoint: Position | None = None
    measured: Measured | None = None
    compactions: list[Compaction] = []
    omitted_images: dict[str, int] = {}
    """By name, with the length of the conversation from which each is left out."""
    unreadable: set[bytes] = set()
    too_large_to_store: Prefix | None = None

    def compaction_of(self, items: Sequence[Item]) -> Compaction | None:
        """A cell above the point of compaction still gets the turns themselves."""
        made = [each for each in self.compactions if each.made_from <= len(items)]
        latest_first = sorted(made, key=lambda each: -each.covers.count)
        return next((each for each in latest_first if each.covers.begins(items)), None)

    def compacted(self, items: list[Item]) -> list[Item]:
        if found := self.compaction_of(items):
            return [message("user", SUMMARY_HEADING + found.summary), *items[found.covers.count :]]
        return items


class Conversation:
    """A way to the server, and what the server knows of one history.

    With `spare`, it has no socket of its own, and borrows one from there for each request.
    """

    def __init__(
        self,
        client: Client,
        id: str,
        state: WireState | None = None,
        spare: list[Channel] | None = None,
    ) -> None:
        self.client, self.id, self.state = client, id, state or WireState()
        self.channel = Channel(client.settings, client.on_change)
        self._spare = spare
        self.head: Position | None = None
        self.storage_paused = False
        """The last request was too large to store."""
        self.recoveries = Recoveries()
        self.note_stored: Callable[[str, str], bool] | None = None
        """Takes a stored response's id and URL, and says whether it is new. Only a conversation
        with a notebook's identity has this, and no other is ever stored."""
        self._queued = 0

    @property
    def opted_in(self) -> bool:
        """Whether its responses are to be stored, size permitting."""
        return self.note_stored is not None and self.client.settings.store

    @property
    def idle_sockets(self) -> int:
        """How many open sockets it could borrow now."""
        return sum(channel.state != "closed" for channel in self._spare or ())

    @contextlib.contextmanager
    def borrowed_channel(self) -> Iterator[None]:
        """Use an idle socket for one request, if this conversation shares them and one is open."""
        if self._spare is None:
            yield
            return
        connected_before = self.channel.ever_connected
        while self._spare and self._spare[-1].state == "closed":
            connected_before |= self._spare.pop().ever_connected
        client = self.client
        channel = self._spare.pop() if self._spare else Channel(client.settings, client.on_change)
        self.channel = channel
        channel.ever_connected |= connected_before
        try:
            yield
        finally:
            if channel.state != "closed":
                self._spare.append(channel)

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Turns run one at a time, in the order in which they were asked."""
        if self._queued > MAX_WAITING:
            raise LimitError(
                f"{MAX_WAITING} requests are already waiting in this conversation. "
                "Use `ask_each`, or more sessions, for parallel work."
            )
        if not self._queued:
            self._lock = asyncio.Lock()  # A lock is tied to a loop, and this may be a new one.
        self._queued += 1
        try:
            async with self._lock:
                yield
        finally:
            self._queued -= 1


@dataclass(slots=True)
class Run:
    """One turn in progress: where it reports, and what its requests have added up to."""

    conversation: Conversation
    options: Options
    emit: Emit
    cell: str = ""
    throttle: Throttle | None = None
    usage: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)
    first_item: int = 0
    """How many items of history come before this turn."""
    refused_images: set[str] = field(default_factory=set)
    answered: bool = False
    """Whether any of its requests has had a reply."""

    @property
    def settings(self) -> Grok:
        return self.conversation.client.settings

    def announce(self, note: str) -> None:
        """Show this now, and keep it with the answer."""
        if note not in self.notes:
            self.notes.append(note)
            self.emit(Notice(note))
