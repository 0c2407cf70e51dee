"""A conversation's way to the server: its kept socket, or HTTP where sockets are refused."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from ..diagnostics import debug
from ..errors import RequestFailed
from ..policy.failures import Kind, tries_http
from ..policy.liveness import Limits
from ..settings import Grok
from . import refusals
from .target import Sink, Target

if TYPE_CHECKING:
    from .http import HttpClient
    from .websocket import Socket

CLOSED = "The conversation was closed during the request. Ask again to reconnect."


class Channel:
    """A conversation's connection: a kept socket, or HTTP streaming where sockets are refused."""

    def __init__(self, settings: Grok, on_change: Callable[[], None]) -> None:
        self._settings, self._on_change = settings, on_change
        self._target: Target | None = None
        self._socket: Socket | None = None
        self._http: HttpClient | None = None
        self.ever_connected = False
        self.has_stored = False
        """Whether the open socket has carried a stored response. Over HTTP, ids do not repeat."""
        self.fallback_reason = ""

    @property
    def state(self) -> Literal["closed", "open", "http"]:
        if self._http:
            return "http"
        return "open" if self._socket and not self._socket.closed else "closed"

    async def open(self, target: Target) -> bool:
        """Make sure of a connection that may take a new request, and say whether it is new."""
        limits = Limits.of(self._settings)
        if (
            target != self._target
            or (self._socket and not self._socket.takes_requests(limits))
            or (self._http and self._http.loop.is_closed())
        ):
            await self.close()
        self._target = target
        if self._socket or self._http:
            return False
        if target.route.url.startswith("ws"):
            from .websocket import UpgradeRefused, open_socket

            try:
                self._socket = await open_socket(target, limits, self._closed)
            except UpgradeRefused as refusal:
                if not tries_http(Kind(refusal.kind)):
                    raise RequestFailed(
                        str(refusal), refusal.kind, refusal.status, refusal.retry_after_s
                    ) from None
                status = f" (HTTP {refusal.status})" if refusal.status else ""
                self.fallback_reason = f"the WebSocket upgrade was refused{status}"
            self.ever_connected = True
        if not self._socket:
            from .http import HttpClient

            self._http = HttpClient(target)
        debug(self._settings.debug, "connected", to=target.server, by=self.state)
        self._on_change()
        return True

    async def request(self, body: dict[str, Any], sink: Sink) -> None:
        envelope = {"stream": True} if self._http else {"type": "response.create"}
        limits, payload = Limits.of(self._settings), msgspec.json.encode(envelope | body)
        debug(self._settings.debug, "sent", bytes=len(payload))
        try:
            if self._http:
                await self._http.stream(payload, sink, limits.ping_after_s + limits.grace_s)
                self.ever_connected = True
            elif self._socket and not self._socket.closed:
                await self._socket.request(payload, sink, limits)
                self.has_stored |= body["store"]
            else:
                raise refusals.failure(Kind.CONNECTION, "The connection closed before the request.")
        except RequestFailed:
            if not (self._http or self._socket):  # Our owner closed it, and wants no retry.
                raise RequestFailed(CLOSED, Kind.UNKNOWN) from None
            await self.close()  # An outage refuses upgrades too, so HTTP is not kept either.
            raise

    async def close(self) -> None:
        socket, http = self._socket, self._http
        self._socket = self._http = None
        self.has_stored, self.fallback_reason = False, ""
        if socket:
            socket.close("no longer needed")
            await socket.wait_closed()
        if http:
            await http.close()

    def _closed(self, reason: str) -> None:
        debug(self._settings.debug, "socket closed", reason=repr(reason))
        self._on_change()
