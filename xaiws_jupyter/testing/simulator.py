"""The simulator: its thread, its routes and the course of a turn."""

import asyncio
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable
from typing import Self

import msgspec

from . import billing, rules, wordings
from .models import MODELS, Model, list_language_models, list_models
from .playback import play
from .request import Request, of_type
from .script import Fault, Reply, Step
from .storage import RepeatIds, SocketMemory, Storage, Stored
from .stream import Stream
from .wire import HttpCall, Peer
from .wordings import ERRORS, Json, Refusal, Wording

_PATH = "/v1/responses"


def simulated_answer(request: Request) -> str:
    """The default responder."""
    asked = " ".join("".join(request.user_messages[-1:])[:80].split())
    return f'This is a simulated answer, not from Grok. You asked: "{asked}"'


class Simulator:
    """xAI's Responses API on one loopback port, served from a thread of its own."""

    def __init__(
        self,
        api_key: str | None = "xai-simulated-key",
        repeat_ids: RepeatIds = True,
        tls: ssl.SSLContext | None = None,
        port: int = 0,
        keep_requests: bool = True,
    ) -> None:
        self.api_key, self.repeat_ids, self.port = api_key, repeat_ids, port
        self.responder: Callable[[Request], Step] = simulated_answer
        self.models = dict(MODELS)
        self.refuse_upgrade: Fault | int | None = None
        self.answer_pings = True
        self.context_window: int | None = None
        self.max_message_bytes = 16 * 2**20

        self.requests: list[Request] = []
        self.http_calls: list[tuple[str, str]] = []
        self.deleted: list[str] = []
        self.connections = 0
        self.pings = 0

        self._tls, self._keep_requests = tls, keep_requests
        self._script: deque[Step] = deque()
        self._peers: set[Peer] = set()
        self._storage = Storage()
        self._meter = billing.Meter()
        self._recorded_ciphertext: set[str] = set()
        self._unkept_requests = 0
        self._arrival = threading.Condition()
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
        serving = loop.create_server(lambda: Peer(self), sock=listener, ssl=self._tls, backlog=1024)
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
        return f"{'wss' if self._tls else 'ws'}://127.0.0.1:{self.port}{_PATH}"

    @property
    def http_url(self) -> str:
        return "http" + self.url.removeprefix("ws")

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a kernel at this simulator."""
        return {"XAIWS_URL": self.url, "XAI_API_KEY": self.api_key or "xai-simulated-key"}

    @property
    def open_connections(self) -> int:
        """WebSockets that are open now."""
        return sum(1 for peer in list(self._peers) if peer.number)

    @property
    def stored(self) -> list[str]:
        """The ids that are stored and not deleted, oldest first."""
        return list(self._storage.first)

    def will_answer(self, *steps: Step) -> None:
        """Queue one step for each of the next valid requests."""
        self._script.extend(steps)

    def wait_for_requests(self, n: int, timeout_s: float = 20) -> list[Request]:
        """Block until `n` requests have arrived in all."""

        def arrived() -> int:
            return len(self.requests) + self._unkept_requests

        with self._arrival:
            if not self._arrival.wait_for(lambda: arrived() >= n, timeout_s):
                raise TimeoutError(f"{arrived()} of {n} requests arrived in {timeout_s:g} s.")
        return self.requests

    def drop_connections(self) -> None:
        """Cut every connection, with no close frame."""
        self._for_each_peer(Peer.abort)

    def send_to_all(self, frame: Json) -> None:
        """Send an event on every open WebSocket, idle or not."""
        self._for_each_peer(lambda peer: peer.send([frame]) if peer.number else None)

    def forget_stored(self) -> None:
        """Lose every stored response, as if it had expired."""
        self._storage.first.clear()
        self._for_each_peer(lambda peer: peer.memory.newest.clear())

    def _for_each_peer(self, action: Callable[[Peer], None]) -> None:
        def visit() -> None:
            for peer in list(self._peers):
                action(peer)

        async def visit_on_loop() -> None:
            visit()

        if self._thread in (None, threading.current_thread()):
            visit()
        else:
            asyncio.run_coroutine_threadsafe(visit_on_loop(), self._loop).result()

    async def _on_call(self, peer: Peer, call: HttpCall) -> None:
        if self._keep_requests:
            self.http_calls.append((call.method, call.path))
        if (call.method, call.path) == ("POST", _PATH):
            peer.memory = SocketMemory()  # Over HTTP every response has an id of its own.
            await self._on_message(peer, call.body)
            return
        try:
            if call.path == _PATH and "sec-websocket-key" in call.headers:
                self._upgrade(peer)
            else:
                self._check_key(call.headers)
                peer.respond(200, self._look_up(call.method, call.path))
        except Refusal as refusal:
            peer.strike(Fault("error", refusal.wording))

    def _upgrade(self, peer: Peer) -> None:
        if isinstance(self.refuse_upgrade, int):
            raise Refusal(Wording("The upgrade was refused.", self.refuse_upgrade, None))
        if self.refuse_upgrade:
            peer.strike(self.refuse_upgrade)
            return
        self._check_key(peer.headers)
        self.connections += 1
        peer.upgrade(self.connections)

    def _check_key(self, headers: dict[str, str]) -> None:
        if self.api_key is None:
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key:
            raise Refusal(ERRORS["no_key"][0])
        if key != self.api_key:
            is_oauth_token = key.count(".") == 2
            raise Refusal(ERRORS["bad_token" if is_oauth_token else "bad_key"][0])

    def _look_up(self, method: str, path: str) -> Json:
        match method, path.split("/")[1:]:
            case "GET", ["v1", "models"]:
                return list_models(self.models)
            case "GET", ["v1", "language-models"]:
                return list_language_models(self.models)
            case "GET", ["v1", "responses", response_id]:
                return self._storage.load(response_id, SocketMemory()).response
            case "DELETE", ["v1", "responses", response_id]:
                if not self._storage.first.pop(response_id, None):
                    raise Refusal(wordings.lost_id(response_id))
                self.deleted.append(response_id)
                return {"id": response_id, "object": "response", "deleted": True}
        raise Refusal(Wording(f"There is no route for {method} {path}.", 404, "not-found"))

    async def _on_message(self, peer: Peer, message: bytes) -> None:
        request = Request(
            {}, peer.headers, "websocket" if peer.number else "http", peer.number, len(message)
        )
        try:
            model, prompt = self._admit(request, message, peer.memory)
            reply = self._next_reply(request)
        except Refusal as refusal:
            request.rejected = refusal.wording.message
            self._log(request)
            _forget_reference(request, peer)
            peer.strike(
                Fault.drop() if self._is_oversized(request) else Fault("error", refusal.wording)
            )
            return
        self._log(request)
        if reply.fault and reply.fault.action == "error":
            _forget_reference(request, peer)
        await self._answer(peer, request, reply, model, prompt)

    def _log(self, request: Request) -> None:
        with self._arrival:
            if self._keep_requests:
                self.requests.append(request)
            else:
                self._unkept_requests += 1
            self._arrival.notify_all()

    def _is_oversized(self, request: Request) -> bool:
        return request.transport == "websocket" and request.size > self.max_message_bytes

    def _admit(
        self, request: Request, message: bytes, memory: SocketMemory
    ) -> tuple[Model, list[billing.Prefix]]:
        """Fill in the request's body and context, or refuse it."""
        try:
            request.body = body = msgspec.json.decode(message, type=Json)
            if request.transport == "http":
                self._check_key(request.headers)
            elif body.get("type") != "response.create":
                raise Refusal("Request validation error: the type must be response.create")
            items = self._resolve(request, memory)
            if self._is_oversized(request):
                raise Refusal("The message is too large, so the connection was dropped.")
            model = self._find_model(body["model"])
            rules.check_options(body, model)
            for item in items:
                rules.check_item(item, self._recorded_ciphertext)
            rules.check_pairs(request.context)
            prompt = billing.measure(request)
        except (msgspec.DecodeError, AttributeError, KeyError, TypeError, ValueError) as error:
            # A body of the wrong shape trips whichever check reads it first.
            raise Refusal(f"Request validation error: {error!r}") from None
        size, window = billing.tokens(prompt[-1].chars), self.context_window or model.context_tokens
        if size > window:
            raise Refusal(wordings.too_long(size, window))
        return model, prompt

    def _resolve(self, request: Request, memory: SocketMemory) -> list[Json]:
        """Put the stored chain before the new items, and return the new ones."""
        body = request.body
        items = msgspec.convert(body["input"], str | list[Json])
        if isinstance(items, str):
            items = [{"role": "user", "content": items}]
        request.context, request.instructions = items, body.get("instructions")
        if (previous := body.get("previous_response_id")) is not None:
            if request.instructions is not None:
                raise Refusal(ERRORS["instructions"][0])
            chain = self._storage.load(previous, memory)
            request.context, request.instructions = chain.context + items, chain.instructions
        elif not items:
            raise Refusal("Request validation error: the input is empty")
        return list(items)

    def _find_model(self, name: str) -> Model:
        for known, model in self.models.items():
            if name == known or name in model.aliases:
                return model
        raise Refusal(wordings.unknown_model(name))

    def _next_reply(self, request: Request) -> Reply:
        if request.body.get("generate") is False:
            return Reply()
        try:
            step = self._script.popleft() if self._script else self.responder(request)
        except Exception as error:
            raise Refusal(f"The simulator's responder raised {error!r}") from None
        match step:
            case Reply():
                return step
            case Fault():
                return Reply(fault=step)
            case str():
                return Reply(step)
        raise Refusal(f"The simulator cannot answer with {step!r}. Give a str, Reply or Fault.")

    async def _answer(
        self, peer: Peer, request: Request, reply: Reply, model: Model, prompt: list[billing.Prefix]
    ) -> None:
        stores = request.body.get("store") is not False
        if events := reply.events:
            output = [event["item"] for event in of_type(events, "response.output_item.done")]
            sealed = output + events[-1].get("response", {}).get("output", [])
            self._recorded_ciphertext.update(item.get("encrypted_content") for item in sealed)
        else:
            stream = Stream(reply, request.body, peer.memory.next_id(stores and self.repeat_ids))
            stream.finish(self._meter.usage(prompt, stream.output, reply, model))
            events, output = stream.events, stream.output
        response = events[-1].get("response", {})

        def store() -> None:
            if stores and "id" in response:
                stored = Stored(response, request.context + output, request.instructions)
                self._storage.save(stored, peer.memory)

        if request.transport == "websocket" or request.body.get("stream"):
            await play(peer, reply, events, store)
            return
        await asyncio.sleep(reply.wait_s)
        if reply.fault:
            peer.strike(reply.fault)
        else:
            store()
            peer.respond(200, response)


def _forget_reference(request: Request, peer: Peer) -> None:
    """A failed turn evicts its id from the socket's cache, leaving the first state under it."""
    peer.memory.newest.pop(str(request.body.get("previous_response_id")), None)
