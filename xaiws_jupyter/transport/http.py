"""Responses as server-sent events, and the API's plain HTTP calls."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx
import msgspec

from ..credentials import origins
from ..errors import LimitError, ProtocolError
from ..policy.failures import Kind
from . import refusals
from .parser import FRAME_TOO_BIG, MAX_FRAME_BYTES
from .target import HANDSHAKE_S, Sink, Target


class HttpClient:
    """Streams responses over HTTP, and makes the API's other calls."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.loop = asyncio.get_running_loop()
        try:
            self._client = httpx.AsyncClient(
                headers=target.headers,
                # httpx would load its authorities even for a plain URL, where none is used.
                verify=target.tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                proxy=target.proxy,
                trust_env=False,
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:  # A proxy that cannot be used.
            raise refusals.from_network(error, target.server) from None

    async def stream(self, payload: bytes, sink: Sink, silence_s: float) -> None:
        url = origins.as_http(self._target.route.url)
        headers = {"content-type": "application/json", "accept": "text/event-stream"}
        timeout = httpx.Timeout(silence_s, connect=HANDSHAKE_S)
        with self._translated():
            async with self._client.stream(
                "POST", url, content=payload, headers=headers, timeout=timeout
            ) as response:
                await self._check(response)
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    raise ProtocolError(
                        f"{self._target.server} did not answer with an event stream.\n"
                        "Check that the URL in `%grok status` is a Responses endpoint."
                    )
                events = EventSplitter()
                chunks = response.aiter_bytes()
                async for chunk in chunks:
                    if any(sink(data) for data in events.feed(chunk)):
                        return await _drain(chunks)
                if any(sink(data) for data in events.feed(b"\n\n")):
                    return None
        raise refusals.failure(Kind.CONNECTION, "The stream ended before the answer did.")

    async def call(self, method: str, path: str) -> Any:
        url = origins.sibling(self._target.route.url, path)
        with self._translated():
            response = await self._client.request(method, url, timeout=HANDSHAKE_S)
            await self._check(response)
        try:
            return msgspec.json.decode(response.content or b"{}")
        except (ValueError, msgspec.DecodeError):
            raise ProtocolError(
                f"{self._target.server} did not answer with JSON. Check the URL in `%grok status`."
            ) from None

    async def close(self) -> None:
        if not self.loop.is_closed():
            await self._client.aclose()

    async def _check(self, response: httpx.Response) -> None:
        if not response.is_success:
            wait, secret = response.headers.get("retry-after"), self._target.route.token
            raise refusals.from_http(response.status_code, await response.aread(), wait, secret)

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise refusals.from_network(error, self._target.server) from None
        except httpx.HTTPError as error:
            silent = isinstance(error, httpx.TimeoutException)
            why = "the server was silent for too long" if silent else type(error).__name__
            raise refusals.failure(Kind.CONNECTION, f"The connection was lost: {why}.") from None
        except Exception as error:
            if not type(error).__module__.startswith("socksio"):  # httpx lets these through.
                raise
            cause = OSError("the proxy does not answer as SOCKS 5")
            raise refusals.from_network(cause, self._target.server) from None


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """A body that is read to its end leaves the connection fit for the next request."""
    with contextlib.suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(0.25):
            async for _ in chunks:
                pass


class EventSplitter:
    """Finds the data of server-sent events. `aiter_lines` would also split at U+2028 in text."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            line, self._line = (self._line + piece).rstrip(b"\r"), bytearray()
            if line.startswith(b"data:"):
                self._data += line[5:] + b"\n"
                self._check_size()
            elif not line:
                data, self._data = bytes(self._data).strip(), bytearray()
                if data and data != b"[DONE]":
                    yield data
        self._line += rest
        self._check_size()

    def _check_size(self) -> None:
        if len(self._line) + len(self._data) > MAX_FRAME_BYTES:
            raise LimitError(FRAME_TOO_BIG)
