"""A notebook's conversations with their sockets, and the state that the journal keeps of each."""

import contextlib
from collections.abc import AsyncIterator

import msgspec

from ...digests import digest
from ...transport.channel import Channel
from ..state import Client, Conversation, WireState
from .files import Files


class Conversations:
    def __init__(self, client: Client, files: Files) -> None:
        self._client, self._files = client, files
        self.named: dict[str, Conversation] = {}
        self.spare: list[Channel] = []
        """The idle sockets of one-offs. Any of them will do for the next."""
        self._written: dict[str, bytes] = {}

    @property
    def channels(self) -> list[Channel]:
        with self._files.lock:
            return [each.channel for each in self.named.values()] + self.spare

    @property
    def _may_store(self) -> bool:
        """`forget` needs a journal on disk to learn what to delete."""
        return self._files.journal.database.path is not None

    def get(self, session: str | None) -> Conversation:
        files = self._files
        if session is None:
            return Conversation(self._client, digest(files.identity, "one-off"), spare=self.spare)
        with files.lock:
            id = digest(files.identity, _note_name(session))
            if session not in self.named:
                state = files.journal.note(_note_name(session), WireState)
                self.named[session] = Conversation(self._client, id, state)
            conversation = self.named[session]
            conversation.id = id
            conversation.note_stored = files.journal.add_stored if self._may_store else None
            return conversation

    @contextlib.asynccontextmanager
    async def turn_in(self, session: str | None) -> AsyncIterator[Conversation]:
        conversation = self.get(session)
        try:
            async with conversation.turn():
                yield conversation
        finally:
            if session is not None:
                self._write_state(session, conversation.state)

    def stores(self, session: str) -> bool:
        """Whether xAI is asked to store this conversation."""
        known = self.named.get(session)
        allowed = self._client.settings.store and self._may_store
        return allowed and not (known and known.storage_paused)

    async def close(self) -> None:
        for channel in self.channels:
            await channel.close()

    def _write_state(self, session: str, state: WireState) -> None:
        encoded = msgspec.json.encode(state)
        if encoded != self._written.get(session, b"{}") and not self._files.replaying:
            self._written[session] = encoded
            self._files.journal.put_notes({_note_name(session): msgspec.Raw(encoded)})


def _note_name(session: str) -> str:
    return f"session:{session}"
