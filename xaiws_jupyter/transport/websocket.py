"""One WebSocket, which serves one request at a time and closes itself when it should."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable
from typing import cast

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import (
    ConnectionClosed,
    InvalidHeader,
    InvalidStatus,
    WebSocketException,
)
from websockets.frames import CloseCode

from ..errors import LimitError, RequestFailed
from ..policy import liveness
from ..policy.failures import Kind
from ..policy.liveness import Limits, Verdict
from . import refusals
from .parser import FRAME_TOO_BIG, MAX_FRAME_BYTES
from .target import HANDSHAKE_S, Sink, Target

KEEPALIVE_S = 15
MAX_PAUSE_S = 0.05
REQUEST_TOO_BIG = (
    "The server closed the socket with code 1009: the request is too large for it.\n"
    "Send less, lower Grok.max_request_image_bytes, or start afresh with `%grok reset`."
)

# At DEBUG level websockets logs headers and frames, so it gets a logger that nothing can enable.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class UpgradeRefused(RequestFailed):
    """The server, or something in between, answered the handshake without opening a socket."""


class _Connection(ClientConnection):
    heard_at = 0.0
    first_read_at = 0.0
    reads = 0

    def data_received(self, data: bytes) -> None:
        self.heard_at = now = self.loop.time()
        self.reads += 1
        if self.reads == 1:
            self.first_read_at = now
        super().data_received(data)
        # Waking up for each token costs more than parsing it, and views redraw only 20 times a
        # second. So a long trickle is read in batches, at the price of 10% of its time at most.
        if self.reads > 16 and len(data) < 16_384 and not self.transport.is_closing():
            self.transport.pause_reading()
            self.loop.call_later(min((now - self.first_read_at) / 10, MAX_PAUSE_S), self.resume)

    def resume(self) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """A redirect could carry the key to another origin, so none is followed."""
        return exc


async def open_socket(target: Target, limits: Limits, on_close: Callable[[str], None]) -> "Socket":
    """Connect to the server, or raise with the cause."""
    try:
        connection = await _Connect(
            target.route.url,
            additional_headers=target.headers,
            ssl=target.tls,
            proxy=target.proxy,
            open_timeout=HANDSHAKE_S,
            compression=None,
            ping_interval=None,
            max_size=MAX_FRAME_BYTES,
            max_queue=None,
            logger=_SILENT,
            create_connection=_Connection,
        )
    except InvalidStatus as error:
        reply = error.response
        wait = next(iter(reply.headers.get_all("retry-after")), None)
        said = refusals.from_http(reply.status_code, bytes(reply.body), wait, target.route.token)
        raise UpgradeRefused(str(said), said.kind, said.status, said.retry_after_s) from None
    except InvalidHeader:
        raise UpgradeRefused(
            "The server's handshake was not a WebSocket's.", Kind.UNKNOWN
        ) from None
    except (OSError, EOFError, ImportError, ValueError, WebSocketException) as error:
        raise refusals.from_network(error, target.server) from None
    _keep_alive(connection.transport.get_extra_info("socket"))
    return Socket(cast(_Connection, connection), limits, on_close)


def _keep_alive(tcp: socket.socket) -> None:
    with contextlib.suppress(OSError, AttributeError):
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # Each system has some.
            if hasattr(socket, name):
                tcp.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), KEEPALIVE_S)


class Socket:
    """One WebSocket, which carries one request at a time and watches its own liveness."""

    def __init__(
        self, connection: _Connection, limits: Limits, on_close: Callable[[str], None]
    ) -> None:
        self._connection, self._limits, self._on_close = connection, limits, on_close
        self._loop = connection.loop
        self._opened_at = self._idle_at = self._loop.time()
        self._pinged_at = 0.0
        self._request: tuple[Sink, asyncio.Future[None]] | None = None
        self._tasks = {self._loop.create_task(self._read())}
        self._timer = self._loop.call_soon(self._check)
        self.closed = False

    def takes_requests(self, limits: Limits) -> bool:
        age_s = self._loop.time() - self._opened_at
        return not self.closed and liveness.takes_requests(age_s, limits)

    async def request(self, payload: bytes, sink: Sink, limits: Limits) -> None:
        """Any ending but a whole response closes the socket, so no late frame meets the next."""
        ended = self._loop.create_future()
        self._request, self._limits = (sink, ended), limits
        self._connection.heard_at, self._connection.reads = self._loop.time(), 0
        self._connection.resume()
        self._check()
        try:
            with contextlib.suppress(ConnectionClosed):  # The reader reports why.
                await self._connection.send(payload, text=True)
            await ended
        except BaseException:
            ended.cancel()
            self.close("request abandoned")
            raise
        self._idle_at, self._connection.reads = self._loop.time(), 0
        self._check()

    def close(self, reason: str, error: BaseException | None = None) -> None:
        if self.closed:
            return
        self.closed = True
        if self._request and not self._request[1].done():
            lost = refusals.failure(Kind.CONNECTION, f"The connection was lost: {reason}.")
            self._request[1].set_exception(error or lost)
        self._request = None
        self._timer.cancel()
        self._connection.transport.abort()
        self._on_close(reason)

    async def wait_closed(self) -> None:
        if pending := [task for task in self._tasks if not task.done()]:
            await asyncio.wait(pending)

    async def _read(self) -> None:
        try:
            while not self.closed:
                frame = await self._connection.recv(decode=False)
                if self._request is None:
                    # With no request open, this is the connection limit or a stray answer.
                    if b'"ping"' not in frame[:64]:
                        self.close("a frame came between requests")
                elif self._request[0](frame):
                    ended, self._request = self._request[1], None
                    if not ended.done():
                        ended.set_result(None)
        except ConnectionClosed as closed:
            # The same message would be too big again, so this is no failure to retry.
            first = closed.sent if closed.rcvd_then_sent is False else closed.rcvd or closed.sent
            too_big = first and first.code == CloseCode.MESSAGE_TOO_BIG
            error = LimitError(REQUEST_TOO_BIG if first is closed.rcvd else FRAME_TOO_BIG)
            code = closed.rcvd.code if closed.rcvd else int(CloseCode.ABNORMAL_CLOSURE)
            self.close(f"closed with code {code}", error if too_big else None)
        except Exception as error:
            self.close("the response ended in an error", error)
        finally:
            self.close("the event loop ended")

    def _check(self) -> None:
        self._timer.cancel()
        if self.closed:
            return
        now, heard_at = self._loop.time(), self._connection.heard_at
        since = liveness.Clocks(
            opened=now - self._opened_at,
            heard=now - heard_at,
            pinged=now - self._pinged_at if self._pinged_at > heard_at else None,
            went_idle=None if self._request else now - self._idle_at,
        )
        verdict, wait_s = liveness.check(since, self._limits)
        if verdict is Verdict.PING:
            self._pinged_at = now
            ping = self._loop.create_task(self._ping())
            self._tasks.add(ping)
            ping.add_done_callback(self._tasks.discard)
        elif verdict is Verdict.SILENT:
            self.close(f"the server was silent for {since.heard:.0f} s, even to a ping")
        elif verdict is not Verdict.WAIT:
            self.close(f"the socket was {verdict.value}")
        if not self.closed:
            self._timer = self._loop.call_later(wait_s, self._check)

    async def _ping(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            await self._connection.ping()
