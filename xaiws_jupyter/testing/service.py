"""The simulated API: its routes, and the course of a turn."""

import asyncio
import threading
import time
from collections import deque

from . import billing, wordings
from .admission import Admission
from .controls import Controls
from .limits import RateLimits
from .models import Model, list_language_models, list_models
from .playback import play
from .request import Request, of_type
from .script import Fault, Reply, Step
from .storage import SocketMemory, Storage, Stored
from .stream import Stream
from .wire import HttpCall, Peer
from .wordings import Json, Refusal, Wording

PATH = "/v1/responses"


class Service:
    """Answers the simulator's HTTP calls and socket messages."""

    def __init__(self, controls: Controls, keep_requests: bool) -> None:
        self.controls, self._keep_requests = controls, keep_requests
        self.script: deque[Step] = deque()
        self.peers: set[Peer] = set()
        self.storage = Storage()
        self._admission = Admission(controls, self.storage)
        self._limits = RateLimits(controls)
        self._meter = billing.Meter()
        self._unkept_requests = 0
        self._arrival = threading.Condition()

    def wait_for_requests(self, n: int, timeout_s: float) -> None:
        def arrived() -> int:
            return len(self.controls.requests) + self._unkept_requests

        with self._arrival:
            if not self._arrival.wait_for(lambda: arrived() >= n, timeout_s):
                raise TimeoutError(f"{arrived()} of {n} requests arrived in {timeout_s:g} s.")

    async def on_call(self, peer: Peer, call: HttpCall) -> None:
        if self._keep_requests:
            self.controls.http_calls.append((call.method, call.path))
        if (call.method, call.path) == ("POST", PATH):
            peer.memory = SocketMemory()  # Over HTTP every response has an id of its own.
            await self.on_message(peer, call.body)
            return
        try:
            if call.path == PATH and "sec-websocket-key" in call.headers:
                self._upgrade(peer)
            else:
                self._admission.check_key(call.headers)
                peer.respond(200, self._look_up(call.method, call.path))
        except Refusal as refusal:
            peer.strike(Fault("error", refusal.wording))

    def _upgrade(self, peer: Peer) -> None:
        if isinstance(self.controls.refuse_upgrade, int):
            raise Refusal(Wording("The upgrade was refused.", self.controls.refuse_upgrade, None))
        if self.controls.refuse_upgrade:
            peer.strike(self.controls.refuse_upgrade)
            return
        self._admission.check_key(peer.headers)
        self._limits.admit_socket(sum(1 for each in self.peers if each.number))
        self.controls.connections += 1
        peer.upgrade(self.controls.connections)

    def _look_up(self, method: str, path: str) -> Json:
        match method, path.split("/")[1:]:
            case "GET", ["v1", "api-key"]:
                barred = "api_key_blocked", "api_key_disabled", "team_blocked"
                return {"acls": ["api-key:model:*"], **dict.fromkeys(barred, False)}
            case "GET", ["v1", "models"]:
                return list_models(self.controls.models)
            case "GET", ["v1", "language-models"]:
                return list_language_models(self.controls.models)
            case "GET", ["v1", "responses", response_id]:
                return self.storage.load(response_id, SocketMemory()).response
            case "DELETE", ["v1", "responses", response_id]:
                if not self.storage.first.pop(response_id, None):
                    raise Refusal(wordings.lost_id(response_id))
                self.controls.deleted.append(response_id)
                return {"id": response_id, "object": "response", "deleted": True}
        raise Refusal(Wording(f"There is no route for {method} {path}.", 404, "not-found"))

    async def on_message(self, peer: Peer, message: bytes) -> None:
        request = Request(
            {}, peer.headers, "websocket" if peer.number else "http", peer.number, len(message)
        )
        try:
            model, prompt = self._admission.admit(request, message, peer.memory)
            self._limits.admit(
                time.monotonic(), request.body["model"], billing.tokens(prompt[-1].chars)
            )
            reply = self._next_reply(request)
        except Refusal as refusal:
            request.rejected = refusal.wording.message
            self._log(request)
            _forget_reference(request, peer)
            oversized = self._admission.is_oversized(request)
            peer.strike(Fault.drop() if oversized else Fault("error", refusal.wording))
            return
        self._log(request)
        if reply.fault and reply.fault.action == "error":
            _forget_reference(request, peer)
        await self._answer(peer, request, reply, model, prompt)

    def _log(self, request: Request) -> None:
        with self._arrival:
            if self._keep_requests:
                self.controls.requests.append(request)
            else:
                self._unkept_requests += 1
            self._arrival.notify_all()

    def _next_reply(self, request: Request) -> Reply:
        if request.body.get("generate") is False:
            return Reply()
        try:
            step = self.script.popleft() if self.script else self.controls.responder(request)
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
            self._admission.recorded_ciphertext.update(
                item.get("encrypted_content") for item in sealed
            )
        else:
            response_id = peer.memory.next_id(stores and self.controls.repeat_ids)
            stream = Stream(reply, request.body, response_id)
            stream.finish(self._meter.usage(prompt, stream.output, reply, model))
            events, output = stream.events, stream.output
        response = events[-1].get("response", {})
        usage = response.get("usage") or {}
        self.controls.billed_ticks += billing.billed_ticks(reply, usage)
        self._limits.add_output(
            time.monotonic(), request.body["model"], usage.get("output_tokens", 0)
        )

        def store() -> None:
            if stores and "id" in response:
                stored = Stored(response, request.context + output, request.instructions)
                self.storage.save(stored, peer.memory)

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
