"""Tells the lab extension what its status bar shows, and which cell was replayed."""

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
        """A reloaded page is a new client, which knows nothing of the old comm."""
        if client != self._client:
            if self._comm:
                self._comm.close()
            self._client, self._comm = client, None

    def send(self, replayed_cell: str | None = None) -> None:
        if not self._client:
            return
        with contextlib.suppress(SettingsError):
            status = self._status()
            data = status | ({"cell": replayed_cell, "replayed": True} if replayed_cell else {})
            if self._comm is None:
                from comm import create_comm

                self._comm = create_comm(target_name="xaiws", data=data)
            elif data != self._sent:
                self._comm.send(data)
            self._sent = status

    def _status(self) -> dict[str, object]:
        settings = self._book.client.settings
        states = {each.channel.state for each in self._book.channels.values()}
        return {
            "model": settings.model,
            "connection": next((each for each in ("open", "http") if each in states), "closed"),
            "storing": self._book.stores(""),
            "mode": settings.mode,
            "spent_usd": LEDGER.spent_usd,
        }
