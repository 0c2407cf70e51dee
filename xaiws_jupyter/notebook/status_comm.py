"""Tells the lab extension what its status bar shows, and how to mark the cell that ran."""

import contextlib
from typing import Any

from ..conversation.book.book import Book
from ..conversation.spending import LEDGER
from ..errors import SettingsError


class StatusComm:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._client = ""
        self._comm: Any = None
        self._sent: dict[str, object] = {}

    def connect(self, client: str) -> None:
        """A reloaded page is a new client, which may know nothing of the old comm."""
        with self._book.lock:
            if client != self._client:
                if self._comm:
                    self._comm.close()
                self._client, self._comm = client, None

    def send(self, mark: dict[str, object] | None = None) -> None:
        """Both the cell's thread and the background loop call this."""
        if not self._client:
            return
        with self._book.lock, contextlib.suppress(SettingsError):
            status = self._status()
            data = status | (mark or {})
            if self._comm is None:
                from comm import create_comm

                self._comm = create_comm(target_name="xaiws", data=data)
                self._comm.on_msg(self._send_again)
            elif data != self._sent:
                self._comm.send(data)
            self._sent = status

    def _send_again(self, message: object) -> None:
        """A reloaded page asks, so that it has a status before any cell runs."""
        self._sent = {}
        self.send()

    def _status(self) -> dict[str, object]:
        settings = self._book.client.settings
        states = {channel.state for channel in self._book.conversations.channels}
        return {
            "model": settings.model,
            "connection": next((each for each in ("open", "http") if each in states), "closed"),
            "storing": self._book.conversations.stores(""),
            "mode": settings.mode,
            "spent_usd": LEDGER.spent_usd,
        }
