"""One attempt: connect, choose between full history and a stored reference, and send."""

import time
import zlib
from collections.abc import Callable

import msgspec

from ..credentials.routes import Route
from ..diagnostics import debug
from ..errors import RequestFailed
from ..events import Notice
from ..policy import continuation
from ..policy.budget import Quote
from ..policy.compaction import Measured
from ..policy.continuation import Position
from ..policy.failures import Kind
from ..policy.items import CHARS_PER_TOKEN, Prefix, encode_items
from ..policy.models import GUESSED_OUTPUT_TOKENS, MODERATION_FEE_TICKS, estimate_ticks
from ..transport.parser import ResponseParser
from ..transport.reply import Reply
from ..transport.target import Target
from .payload import Payload, input_tokens
from .spending import Charge
from .state import Conversation, Run


class Attempt:
    """Sends a payload once, and counts it against the cap however it ends."""

    def __init__(self, run: Run, payload: Payload, route: Route) -> None:
        self._run, self._payload, self._route = run, payload, route
        self._scope = f"{route.url} {run.conversation.id}"
        self.parser = ResponseParser(
            run.emit, novelty_threshold=run.settings.loop_novelty_threshold, secret=route.token
        )
        self.stored: bool = payload.fields["store"]
        self.continued = False
        self.connected = False
        options = msgspec.json.encode([run.cell, run.options.model, run.options.fields])
        self.tokens = input_tokens(run.options, payload.items)
        self._quote = Quote(
            str(zlib.crc32(options)),
            estimate_ticks(run.options.model, self.tokens, 0),
            estimate_ticks(run.options.model, 0, GUESSED_OUTPUT_TOKENS),
        )
        self._charge = Charge(run.cell, run.options.model, self._quote)

    async def send(self, pause: Callable[[], None]) -> Reply:
        """Return the reply. `pause` is called while the request waits for room under the cap."""
        await self._charge.open(self._run.settings.max_cost_usd, pause)
        try:
            reply = await self._exchange()
        except BaseException as error:
            self._count_failure(error)
            raise
        self._account(reply)
        return reply

    async def _exchange(self) -> Reply:
        conversation, payload = self._run.conversation, self._payload
        channel = conversation.channel
        start = await self._connect()
        conversation.storage_paused = conversation.opted_in and not self.stored
        items = payload.items[start.covers.count :] if start else payload.items
        body = payload.fields | {"input": encode_items(items)}
        if start:
            body["previous_response_id"], self.continued = start.response_id, True
        debug(
            self._run.settings.debug,
            "request",
            model=body.get("model"),
            items=len(items),
            store=self.stored,
            continued=self.continued,
        )
        first_on_socket, id_is_new, self.connected = not channel.has_stored, False, True
        try:
            await channel.request(body, self.parser.feed)
        finally:
            # A response that was abandoned may be stored too, and `forget` must know of it.
            if self.stored and self.parser.response.id and conversation.note_stored:
                id_is_new = conversation.note_stored(self.parser.response.id, self._route.url)
        reply = self.parser.reply
        if self.stored and reply.id and reply.is_whole:
            covers = Prefix.of(payload.items + reply.items)
            conversation.head = Position(reply.id, covers, self._scope, time.time())
            conversation.state.checkpoint = continuation.next_checkpoint(
                conversation.state.checkpoint,
                conversation.head,
                first_on_socket=first_on_socket,
                id_is_new=id_is_new,
            )
        else:
            forget_positions(conversation)
        return reply

    async def _connect(self) -> Position | None:
        conversation, settings = self._run.conversation, self._run.settings
        headers = dict(conversation.client.headers)
        if settings.cache_retention != "none":
            headers["x-grok-conv-id"] = conversation.id
        target = Target(self._route, settings.ca_bundle, tuple(headers.items()))
        await self._open(target)
        if not self.stored:
            return None
        start = continuation.choose_start(
            self._payload.items,
            conversation.head,
            conversation.state.checkpoint,
            socket_has_stored=conversation.channel.has_stored,
            scope=self._scope,
            now=time.time(),
        )
        if start.position is None:
            forget_positions(conversation)
        if start.new_socket:
            await conversation.channel.close()
            await self._open(target)
        return start.position

    async def _open(self, target: Target) -> None:
        channel = self._run.conversation.channel
        if await channel.open(target) and channel.fallback_reason:
            self._run.emit(Notice(f"Streaming over HTTP, because {channel.fallback_reason}."))

    def _count_failure(self, error: BaseException) -> None:
        """Count a request unless it never left, or was turned down before its response began."""
        kind, parser = error.kind if isinstance(error, RequestFailed) else None, self.parser
        began = parser.saw_output or (parser.response.id and kind != Kind.RATE_LIMIT)
        if self.connected and (began or kind in (None, Kind.CONNECTION, Kind.MODERATION)):
            seen = estimate_ticks(
                self._run.options.model, self.tokens, parser.chars // CHARS_PER_TOKEN
            )
            fee = MODERATION_FEE_TICKS if kind == Kind.MODERATION else 0
            self._charge.lost(parser.response.model or "", max(seen, fee))
        else:
            self._charge.refused()

    def _account(self, reply: Reply) -> None:
        run, state = self._run, self._run.conversation.state
        run.usage += reply.usage
        priced = self._charge.answered(reply.model, reply.usage)
        if not priced and run.settings.max_cost_usd is not None:
            run.announce("The server gave no cost, so the spending cap did not count this answer.")
        state.omitted_images = self._payload.omitted_images
        if reply.context_tokens:
            covers = Prefix.of(self._payload.context + reply.items)
            state.measured = Measured(covers, reply.context_tokens)
        if hook := run.conversation.client.on_response:
            hook(msgspec.json.decode(self.parser.final_response))


def forget_positions(conversation: Conversation) -> None:
    """Make the next request send the whole history."""
    conversation.head = conversation.state.checkpoint = None
