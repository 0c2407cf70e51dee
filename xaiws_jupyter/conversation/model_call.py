"""One model call, with the hidden follow-ups that it may take to get an answer."""

import time
from functools import partial

from msgspec.structs import replace

from ..diagnostics import debug
from ..errors import LoopDetected
from ..events import Notice, Requested, Retracted, ThinkingDelta, Usage
from ..policy import compaction, recovery
from ..policy.items import Item, message
from ..policy.models import MODELS
from ..settings import Grok
from ..transport.parser import Looping
from ..transport.reply import PARAGRAPH, Reply
from .compactor import compact, window
from .record import Call
from .retry import RetriedRequest
from .state import Run

LOOP_MARKER = "[Stopped here because it was repeating itself.]"
NO_ANSWER = "The model gave no answer. Run the cell with --fresh to ask again."
CUT_SHORT = "Cut short by"
_CUT_SHORT = {
    "max_output_tokens": "the token limit",
    "max_prompt_tokens": "the prompt's token limit",
    "max_time_limit": "the server's time limit",
}


def recovery_budget(settings: Grok) -> recovery.Budget:
    """Return how often the settings allow a recovery from a loop."""
    return recovery.Budget(
        settings.loop_recovery_limit,
        settings.loop_recovery_cooldown_ms / 1e3,
        settings.loop_recovery_budget_ms / 1e3,
    )


def _cut_short(reply: Reply, limit: int | None) -> str:
    """llama.cpp calls a response complete when it stops at the limit, so its usage must tell."""
    visible = reply.usage.output_tokens - reply.usage.reasoning_tokens
    at_limit = visible == limit and not (reply.function_calls or reply.server_calls)
    return reply.incomplete or ("max_output_tokens" if at_limit else "")


class ModelCaller:
    """Makes the live calls of one turn."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._nudged = False
        conversation = run.conversation
        conversation.recoveries = conversation.recoveries.after_user_turn(
            recovery_budget(run.settings)
        )

    async def call(self, key: str, items: list[Item], *, first: bool) -> tuple[Call, list[Item]]:
        """The call as it is recorded, and the items that it adds to the history.

        The call and its events are in the user's terms, without a schema's wrapper and with each
        tool's own name. The items are as the server sent them.
        """
        run, schema = self._run, self._run.options.schema
        if not (schema and schema.is_wrapped):
            return await self._call(key, items, first)
        from ..prompt.tools.wrapping import UnwrappedStream

        emit, stream = run.emit, UnwrappedStream(run.emit)
        run.emit = stream.emit
        try:
            call, added = await self._call(key, items, first)
        finally:
            run.emit = emit
        return replace(call, text=stream.finish(call.text)), added

    async def _call(self, key: str, items: list[Item], first: bool) -> tuple[Call, list[Item]]:
        run = self._run
        run.emit(Requested(run.options.model))
        added: list[Item] = []
        thoughts: list[str] = []
        while True:
            context = items + added
            make_room = partial(compact, run, context, force=True, overflowing=True)
            if self._is_near_window(context):
                await make_room()
            try:
                reply = await RetriedRequest(run, context, make_room).reply()
            except Looping as loop:
                thoughts.append(loop.reply.thinking)
                added += await self._recover(loop, context)
            else:
                added += reply.items
                thoughts.append(reply.thinking)
                silent = not (reply.text.strip() or reply.function_calls or reply.incomplete)
                if not recovery.needs_nudge(
                    only_thinking=silent, first_in_run=first, nudged=self._nudged
                ):
                    break
                self._nudged = True
                run.emit(Retracted(len(reply.text), 0))
                run.emit(Notice("The model only thought. Asking it to go on."))
                added.append(recovery.NUDGE)
            first = False
            if thoughts[-1]:
                run.emit(ThinkingDelta(PARAGRAPH))

        if reason := _cut_short(reply, run.options.fields.get("max_output_tokens")):
            run.announce(f"{CUT_SHORT} {_CUT_SHORT.get(reason, 'the server')}.")
        elif silent:
            run.announce(NO_ANSWER)
        own_names = {tool.sent_name: name for name, tool in run.options.tools.items()}
        functions = [
            replace(each, name=own_names.get(each.name, each.name))
            for _, each in reply.function_calls
        ]
        call = Call(
            key,
            int(time.time()),
            reply.model or run.options.model,
            reply.text,
            PARAGRAPH.join(filter(None, thoughts)),
            (*reply.server_calls, *functions),
            tuple(dict.fromkeys(reply.citations)),
            run.usage,
            tuple(run.notes),
            "" if reply.model == run.options.model in MODELS else run.options.model,
        )
        run.usage, run.notes = Usage(), []
        return call, added

    def _is_near_window(self, items: list[Item]) -> bool:
        state = self._run.conversation.state
        tokens = compaction.estimate_tokens(state.compacted(items), state.measured)
        return compaction.is_near_window(tokens, window(self._run))

    async def _recover(self, loop: Looping, context: list[Item]) -> list[Item]:
        run, conversation, now = self._run, self._run.conversation, time.monotonic()
        verdict = conversation.recoveries.judge(now, recovery_budget(run.settings))
        debug(run.settings.debug, "loop", in_thinking=loop.in_thinking, verdict=verdict.name)
        if verdict is not recovery.Verdict.RECOVER:
            raise LoopDetected(
                f"The model kept repeating itself and was stopped. {verdict.value}\n"
                "Run the cell again, or reword the prompt."
            ) from None
        conversation.recoveries = conversation.recoveries.after_recovery(now)
        run.emit(Retracted(len(loop.reply.text), 0))
        run.announce("The model began to repeat itself, so it was stopped and asked again.")
        await compact(run, context)
        kept = loop.unfinished[-recovery.KEPT_LOOP_CHARS :]
        sanitised = message("assistant", f"{kept}{PARAGRAPH}{LOOP_MARKER}".lstrip())
        return [*loop.reply.items, sanitised, recovery.LOOP_STEER]
