"""One request, carried through its failures until there is a reply or nothing left to try."""

import asyncio
import contextlib
import random
from collections.abc import Awaitable, Callable

from ..credentials.routes import Route, choose_route, unlock
from ..diagnostics import debug
from ..digests import digest
from ..errors import RequestFailed
from ..events import Notice
from ..policy import images
from ..policy.failures import Kind
from ..policy.items import Item, Prefix
from ..policy.pace import gives_up_on_limit, may_be_out_of_sockets
from ..policy.retry import MAX_RETRY_AFTER_S, Circumstances, Remedy, backoff_s, choose_remedy
from ..transport.reply import Reply
from .attempt import Attempt, forget_positions
from .payload import Payload, build_payload, own_images
from .state import Run
from .throttle import Slot, Throttle

WAITING_FOR_CAP = "Waiting to see whether the requests in flight use up the spending cap."
_WHY_WAIT = {Kind.OVERLOADED: "The server is overloaded", Kind.RATE_LIMIT: "Rate limit reached"}


class RetriedRequest:
    """Sends one request until it is answered, or no remedy is left.

    `compact` makes room after an overflow, and says whether it could.
    """

    def __init__(
        self, run: Run, items: list[Item], compact: Callable[[], Awaitable[bool]] | None = None
    ) -> None:
        self._run, self._items, self._compact = run, items, compact
        self._conversation = run.conversation
        self._used: list[Remedy] = []
        self._rejected_token: str | None = None
        self._requeued = 0
        self._told_of_cap = False

    async def reply(self) -> Reply:
        """Return the reply, or raise the failure that could not be mended."""
        run, settings = self._run, self._run.settings
        while True:
            route = choose_route(settings, self._conversation.client.api_key)
            route = await unlock(route, settings, self._rejected_token)
            payload = build_payload(run, self._items)
            attempt = Attempt(run, payload, route)
            size = sum([len(item.data) for item in payload.items]) if run.throttle else 0
            slot = Slot(digest(route.url, run.options.model), attempt.tokens, size, run.answered)
            try:
                return await self._send(attempt, slot)
            except RequestFailed as error:
                failure = error
            except BaseException:
                if attempt.continued or attempt.parser.saw_output:
                    forget_positions(self._conversation)
                raise
            if run.throttle and self._goes_back_in_line(run.throttle, failure, attempt, slot):
                forget_positions(self._conversation)
                attempt.parser.retract()
            elif reply := await self._recover(failure, attempt, payload, route):
                return reply

    async def _send(self, attempt: Attempt, slot: Slot) -> Reply:
        run, throttle = self._run, self._run.throttle

        def pause() -> None:
            if throttle:
                throttle.check(slot)
            elif not self._told_of_cap:
                self._told_of_cap = True
                run.emit(Notice(WAITING_FOR_CAP))

        async with throttle.sending(slot) if throttle else contextlib.nullcontext():
            with self._conversation.borrowed_channel():
                reply = await attempt.send(pause)
        run.answered = True
        if throttle:
            throttle.answered(reply.usage.input_tokens + reply.usage.output_tokens or slot.tokens)
        return reply

    def _goes_back_in_line(
        self, throttle: Throttle, failure: RequestFailed, attempt: Attempt, slot: Slot
    ) -> bool:
        """Tell the batch of a limit that was met. Say whether the row just waits its turn again.

        That is no fault of the row's, so it keeps its retries.
        """
        run, settings, kind = self._run, self._run.settings, Kind(failure.kind)
        no_socket = may_be_out_of_sockets(kind, str(failure), connected=attempt.connected)
        if no_socket and throttle.refused_socket(self._conversation.idle_sockets):
            return True
        if kind is not Kind.RATE_LIMIT or failure.retry_after_s > MAX_RETRY_AFTER_S:
            return False
        stalls = throttle.refused(slot, failure, settings.retry_base_delay_ms / 1e3)
        debug(settings.debug, "rate limit", stalls=stalls)
        self._requeued += 1
        if gives_up_on_limit(self._requeued, stalls, settings.max_retries):
            if stalls:  # No other row gets through either.
                throttle.end()
            raise failure
        if stalls or failure.retry_after_s or not throttle.answers:
            run.emit(Notice("Rate limit reached. Slowing down to fit it."))
        return True

    async def _recover(
        self, failure: RequestFailed, attempt: Attempt, payload: Payload, route: Route
    ) -> Reply | None:
        run, state, kind = self._run, self._conversation.state, Kind(failure.kind)
        circumstances = Circumstances(
            attempt.parser.saw_output,
            attempt.continued,
            attempt.stored,
            route.oauth,
            any(item.encrypted for item in payload.items),
            any(item.image_bytes for item in payload.items),
            self._conversation.channel.ever_connected
            or bool(run.throttle and run.throttle.answers),
            failure.retry_after_s,
        )
        remedy = choose_remedy(kind, circumstances, self._used, run.settings.max_retries)
        debug(run.settings.debug, "failed", kind=kind, status=failure.status, remedy=remedy.name)
        self._used.append(remedy)
        if remedy not in (Remedy.REPLAY, Remedy.NEW_TOKEN):
            forget_positions(self._conversation)
        if remedy is Remedy.FAIL:
            raise self._final(failure, route)
        if remedy in (Remedy.SEND_UNSTORED, Remedy.KEEP_OUTPUT):
            state.too_large_to_store = Prefix.of(payload.context)
        if remedy is Remedy.KEEP_OUTPUT:
            run.announce(f"{remedy.value} The end of this answer may be missing.")
            return attempt.parser.keep_partial()

        attempt.parser.retract()
        if remedy is Remedy.BACK_OFF:
            await self._wait(failure, kind)
        elif remedy is Remedy.DROP_IMAGES:
            run.announce(remedy.value)
            # The server does not say which image. It has accepted the history's before.
            own = own_images(run, self._items, payload.context) - run.refused_images
            run.refused_images |= own or {each[0] for each in images.list_images(payload.context)}
        else:
            run.emit(Notice(remedy.value))
        if remedy is Remedy.NEW_TOKEN:
            self._rejected_token = route.token
        elif remedy is Remedy.STRIP_REASONING:
            state.unreadable |= {item.digest for item in payload.items if item.encrypted}
        elif remedy is Remedy.COMPACT and not (self._compact and await self._compact()):
            raise failure
        return None

    async def _wait(self, failure: RequestFailed, kind: Kind) -> None:
        run, retry = self._run, self._used.count(Remedy.BACK_OFF)
        base_s = run.settings.retry_base_delay_ms / 1e3
        wait_s = backoff_s(retry, base_s, failure.retry_after_s, random.random())
        why = _WHY_WAIT.get(kind, "The connection was lost")
        run.emit(Notice(f"{why}. Retry {retry} of {run.settings.max_retries} in {wait_s:.0f} s."))
        await asyncio.sleep(wait_s)

    def _final(self, failure: RequestFailed, route: Route) -> RequestFailed:
        message = str(failure)
        if retries := self._used.count(Remedy.BACK_OFF):
            message += f"\nIt was retried {retries} time{'s' * (retries > 1)}."
        if failure.kind in (Kind.BAD_KEY, Kind.NO_KEY):
            message += f"\nThe key came from {route.source}." if route.source else ""
            message += f"\n{route.withheld}" if route.withheld else ""
        return RequestFailed(message, str(failure.kind), failure.status, failure.retry_after_s)
