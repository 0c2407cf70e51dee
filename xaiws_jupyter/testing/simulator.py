"""The simulator's thread and port, and the methods that a test calls from its own thread."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable
from typing import Self

from ..credentials.origins import SIMULATOR_KEY
from .controls import Controls
from .request import Request
from .script import Step
from .service import PATH, Service
from .storage import RepeatIds
from .wire import Peer
from .wordings import Json


class Simulator(Controls):
    """xAI's Responses API on one loopback port, served from a thread of its own."""

    def __init__(
        self,
        api_key: str | None = SIMULATOR_KEY,
        repeat_ids: RepeatIds = True,
        tls: ssl.SSLContext | None = None,
        port: int = 0,
        keep_requests: bool = True,
    ) -> None:
        super().__init__(api_key, repeat_ids)
        self.port, self._tls = port, tls
        self._service = Service(self, keep_requests)
        self._thread: threading.Thread | None = None

    def start(self) -> Self:
        """Listen. After `stop`, this resumes on the same port with what was stored."""
        if self._thread:
            return self
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._loop = loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=loop.run_forever, name="xai-simulator", daemon=True)
        self._thread.start()
        # asyncio turns on TCP_NODELAY only for sockets whose protocol it can see.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serving = loop.create_server(
            lambda: Peer(self._service), sock=listener, ssl=self._tls, backlog=1024
        )
        self._server = asyncio.run_coroutine_threadsafe(serving, loop).result()
        return self

    def stop(self) -> None:
        if not self._thread:
            return
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._thread = None

    async def _shut_down(self) -> None:
        self._server.close()
        # A connection that was being accepted turns into a peer, and a task, a step later.
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            self.drop_connections()
            for task in others:
                task.cancel()
            await asyncio.wait(others)
        self.drop_connections()
        await asyncio.sleep(0)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"{'wss' if self._tls else 'ws'}://127.0.0.1:{self.port}{PATH}"

    @property
    def http_url(self) -> str:
        return "http" + self.url.removeprefix("ws")

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a kernel at this simulator."""
        return {"XAIWS_URL": self.url, "XAI_API_KEY": self.api_key or SIMULATOR_KEY}

    @property
    def open_connections(self) -> int:
        """WebSockets that are open now."""
        return sum(1 for peer in list(self._service.peers) if peer.number)

    @property
    def stored(self) -> list[str]:
        """The ids that are stored and not deleted, oldest first."""
        return list(self._service.storage.first)

    def will_answer(self, *steps: Step) -> None:
        """Queue one step for each of the next valid requests."""
        self._service.script.extend(steps)

    def wait_for_requests(self, n: int, timeout_s: float = 20) -> list[Request]:
        """Block until `n` requests have arrived in all."""
        self._service.wait_for_requests(n, timeout_s)
        return self.requests

    def drop_connections(self) -> None:
        """Cut every connection, with no close frame."""
        self._for_each_peer(Peer.abort)

    def send_to_all(self, frame: Json) -> None:
        """Send an event on every open WebSocket, idle or not."""
        self._for_each_peer(lambda peer: peer.send([frame]) if peer.number else None)

    def forget_stored(self) -> None:
        """Lose every stored response, as if it had expired."""
        self._service.storage.first.clear()
        self._for_each_peer(lambda peer: peer.memory.newest.clear())

    def _for_each_peer(self, action: Callable[[Peer], None]) -> None:
        def visit() -> None:
            for peer in list(self._service.peers):
                action(peer)

        async def visit_on_loop() -> None:
            visit()

        if self._thread in (None, threading.current_thread()):
            visit()
        else:
            asyncio.run_coroutine_threadsafe(visit_on_loop(), self._loop).result()
