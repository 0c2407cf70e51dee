"""A notebook's conversations with their sockets, and the state that the journal keeps of each."""

import contextlib
from collections.abc import AsyncIterator

import msgspec

from ..conversation.state import Client, Conversation, WireState
from ..digests import digest, nonce
from ..transport.channel import Channel
from .journal import Journal


class Conversations:
    """Holds each named conversation, and the idle sockets of one-offs.

    `get` may read the journal. The socket loop calls the rest, which never waits for it.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._journal, self._identity = Journal(), nonce()
        self.named: dict[str, Conversation] = {}
        self.spare: list[Channel] = []
        """The idle sockets of one-offs. Any of them will do for the next."""
        self._written: dict[str, bytes] = {}
        self._stored: set[tuple[str, str]] = set()

    @property
    def channels(self) -> list[Channel]:
        return [each.channel for each in list(self.named.values())] + self.spare

    def move_to(self, journal: Journal, identity: str | None = None) -> None:
        """Keep state in another journal, under another notebook's identity if one is given."""
        self._journal, self._identity = journal, identity or self._identity
        self._written, self._stored = {}, set()

    def forget(self) -> None:
        """Drop every checkpoint and summary."""
        for conversation in self.named.values():
            conversation.state, conversation.head = WireState(), None
        self.move_to(self._journal)

    def get(self, session: str | None) -> Conversation:
        """Return a named conversation, or a new one for a one-off."""
        if session is None:
            return Conversation(self._client, digest(self._identity, "one-off"), spare=self.spare)
        id = digest(self._identity, _note_name(session))
        if session not in self.named:
            state = self._journal.note(_note_name(session), WireState)
            self.named[session] = Conversation(self._client, id, state)
        if not self._stored and self._client.settings.store:
            self._stored = set(self._journal.stored())
        conversation = self.named[session]
        conversation.id = id
        conversation.note_stored = self._note_stored if self._may_store else None
        return conversation

    @contextlib.asynccontextmanager
    async def turn_in(self, session: str | None, conversation: Conversation) -> AsyncIterator[None]:
        """Wait for the conversation to be free, and keep its state afterwards."""
        try:
            async with conversation.turn():
                yield
        finally:
            if session is not None:
                self._write_state(session, conversation.state)

    def stores(self, session: str) -> bool:
        """Say whether xAI is asked to store this conversation."""
        known = self.named.get(session)
        allowed = self._client.settings.store and self._may_store
        return allowed and not (known and known.storage_paused)

    async def close_spare(self, kept: int) -> None:
        """Close the idle sockets of one-offs, apart from so many of the last used."""
        while len(self.spare) > kept:
            await self.spare.pop(0).close()

    async def close(self) -> None:
        for channel in self.channels:
            await channel.close()

    @property
    def _may_store(self) -> bool:
        """`forget` needs a journal on disk to learn what to delete."""
        return self._journal.database.path is not None

    def _note_stored(self, id: str, url: str) -> bool:
        is_new = (id, url) not in self._stored
        self._stored.add((id, url))
        self._journal.add_stored((id, url))
        return is_new

    def _write_state(self, session: str, state: WireState) -> None:
        encoded = msgspec.json.encode(state)
        if encoded != self._written.get(session, b"{}"):
            self._written[session] = encoded
            self._journal.add_note(_note_name(session), msgspec.Raw(encoded))


def _note_name(session: str) -> str:
    return f"session:{session}"
