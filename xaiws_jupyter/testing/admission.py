"""Reads a request as xAI would, and lets it in or raises `Refusal`."""

import msgspec

from . import billing, rules, wordings
from .controls import Controls
from .models import Model
from .request import Request
from .storage import SocketMemory, Storage
from .wordings import ERRORS, Json, Refusal


class Admission:
    """Checks each request against xAI's rules and limits."""

    def __init__(self, controls: Controls, storage: Storage) -> None:
        self._controls, self._storage = controls, storage
        self.recorded_ciphertext: set[str] = set()
        """Reasoning that a recording has played, which lacks the simulator's checksum."""

    def check_key(self, headers: dict[str, str]) -> None:
        if self._controls.api_key is None:
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key:
            raise Refusal(ERRORS["no_key"][0])
        if key != self._controls.api_key:
            is_oauth_token = key.count(".") == 2
            raise Refusal(ERRORS["bad_token" if is_oauth_token else "bad_key"][0])

    def is_oversized(self, request: Request) -> bool:
        return request.transport == "websocket" and request.size > self._controls.max_message_bytes

    def admit(
        self, request: Request, message: bytes, memory: SocketMemory
    ) -> tuple[Model, list[billing.Prefix]]:
        """Fill in the request's body and context, or refuse it."""
        try:
            request.body = body = msgspec.json.decode(message, type=Json)
            if request.transport == "http":
                self.check_key(request.headers)
            elif body.get("type") != "response.create":
                raise Refusal("Request validation error: the type must be response.create")
            items = self._resolve(request, memory)
            if self.is_oversized(request):
                raise Refusal("The message is too large, so the connection was dropped.")
            model = self._find_model(body["model"])
            rules.check_options(body, model)
            for item in items:
                rules.check_item(item, self.recorded_ciphertext)
            rules.check_pairs(request.context)
            prompt = billing.measure(request)
        except (msgspec.DecodeError, AttributeError, KeyError, TypeError, ValueError) as error:
            # A body of the wrong shape trips whichever check reads it first.
            raise Refusal(f"Request validation error: {error!r}") from None
        size = billing.tokens(prompt[-1].chars)
        window = self._controls.context_window or model.context_tokens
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
        for known, model in self._controls.models.items():
            if name == known or name in model.aliases:
                return model
        raise Refusal(wordings.unknown_model(name))
