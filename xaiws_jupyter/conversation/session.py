"""The async core on its own: one conversation over one kept socket, with no IPython."""

import asyncio
import inspect
import re
from collections import deque
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from ..credentials.routes import read_secret
from ..credentials.saved import keys_in_use
from ..diagnostics import warn
from ..digests import nonce
from ..errors import InputError, LimitError, ReplayMiss
from ..events import Answer, Emit, Event, Finished, TextDelta, ThinkingDelta, ToolCall
from ..policy.items import Item
from ..prompt.flags import MODEL_FLAGS, Flags, read_flags, suggest
from ..prompt.options import resolve_options
from ..prompt.passed import PassedValues
from ..prompt.question import make_question
from ..prompt.tools.calls import Result, execute_here
from ..settings import Grok
from . import reentry
from .compactor import compact
from .state import Client, Conversation, PayloadHook, ResponseHook, Run, WireState
from .turn import Past, Script, read_value, run_turn

if TYPE_CHECKING:
    from ..prompt.tools.functions import Tool

MAX_UNREAD_EVENTS = 4_096
MAX_UNREAD_CHARS = 8 * 2**20


class Session:
    """A conversation with Grok. Keyword arguments are settings, such as `model` or `url`.

    ```python
    async with Session(effort="low") as session:
        print((await session.ask("Name a prime.")).text)
    ```

    A session has no notebook, so it records nothing and is never stored at xAI.
    """

    def __init__(
        self,
        *,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        on_payload: PayloadHook | None = None,
        on_response: ResponseHook | None = None,
        **settings: Any,
    ) -> None:
        if any(map(inspect.iscoroutinefunction, (on_payload, on_response))):
            raise InputError("A hook is never awaited. Define it with `def`, not `async def`.")
        self.settings = _settings_from(settings)
        if isinstance(api_key, str):
            keys_in_use.add(api_key.strip())  # So that even the first prompt has it masked.
        client = Client(self.settings, api_key, _checked(headers or {}), on_payload, on_response)
        self._conversation = Conversation(client, nonce())
        self._items: list[Item] = []
        self.turns: list[tuple[str, Answer]] = []
        """Each prompt with its answer."""

    async def ask(
        self,
        prompt: str,
        *,
        values: Mapping[str, object] | None = None,
        on_event: Emit = lambda event: None,
        **flags: Any,
    ) -> Answer:
        """Ask, and add the turn to the history. References are looked up in `values` alone."""
        self._prepare()
        chosen = read_flags(flags, MODEL_FLAGS)
        options = resolve_options(chosen, self.settings)
        passed = PassedValues(values, raw=chosen.raw or values is None, tell=warn)
        question = make_question(prompt, options, passed.resolver)
        async with self._conversation.turn():
            run = Run(self._conversation, options, on_event)
            script = Script("", question.sent("", ""))
            outcome = await run_turn(run, question, script, Past(self._items), self._execute)
            answer = outcome.recording.as_answer(read_value(options, outcome.recording))
            self._items += [item for segment in outcome.segments for item in segment]
            self.turns.append((prompt, answer))
        on_event(Finished(answer))
        return answer

    async def stream(self, prompt: str, **arguments: Any) -> AsyncGenerator[Event]:
        """The events of `ask`, ending in `Finished`. Closing this early stops the request."""
        backlog = _Backlog()
        asking = asyncio.ensure_future(self.ask(prompt, on_event=backlog.add, **arguments))
        asking.add_done_callback(lambda _: backlog.changed.set())
        try:
            while backlog or not asking.done():
                if backlog:
                    yield backlog.take()
                else:
                    backlog.changed.clear()
                    await backlog.changed.wait()
            asking.result()
        finally:
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)

    async def compact(self) -> bool:
        """Replace the older turns by a summary on the wire. False if there is only one turn."""
        self._prepare()
        options = resolve_options(Flags(), self.settings)
        async with self._conversation.turn():
            run = Run(self._conversation, options, lambda event: None)
            return await compact(run, self._items, force=True)

    def reset(self) -> None:
        self._items, self.turns, self._conversation.state = [], [], WireState()

    async def close(self) -> None:
        """Close the socket, failing any request on it. The history stays, and `ask` reconnects."""
        await self._conversation.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _prepare(self) -> None:
        self.settings.reread()
        if self.settings.mode == "replay":
            raise ReplayMiss(
                "Replay mode never connects, and a Session has no recordings. "
                'Pass mode="live" to let it ask.'
            )
        reentry.refuse(self)
        read_secret(self.settings)

    async def _execute(
        self, tools: Mapping[str, "Tool"], calls: Sequence[ToolCall]
    ) -> list[Result]:
        with reentry.waiting(self):
            return await execute_here(tools, calls)


def _settings_from(arguments: Mapping[str, object]) -> Grok:
    """A bad argument is an error. Only a bad value from outside the program falls through."""
    settings, declared = Grok(), Grok.declared()
    for name, value in arguments.items():
        if name not in declared:
            raise InputError(f"`{name}` is not a setting. {suggest(name, declared)}")
        try:
            setattr(settings, name, None if value is None else declared[name].check(value))
        except ValueError as expected:
            raise InputError(f"`{name}` must be {expected}. Correct it.") from None
    if settings.given.get("store"):
        raise InputError("A Session is never stored at xAI. Leave `store` out.")
    return settings


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    """An HTTP library would quote a malformed value, which may be a secret, in its own error."""
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+\n[ -~]*", f"{name}\n{value}", re.ASCII):
            raise InputError(f"The header {name!r} needs a one-word name and one line of ASCII.")
    return {name: str(value).strip() for name, value in headers.items()}


class _Backlog:
    """Unread events. For a reader that falls far behind, neighbouring deltas are joined."""

    def __init__(self) -> None:
        self._runs: deque[tuple[Event, list[str]]] = deque()
        self._chars = 0
        self.changed = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, event: Event) -> None:
        texts = [event.text] if isinstance(event, TextDelta | ThinkingDelta) else []
        self._chars += sum(map(len, texts))
        behind = len(self._runs) >= MAX_UNREAD_EVENTS // 2
        if texts and behind and type(self._runs[-1][0]) is type(event):
            self._runs[-1][1].extend(texts)
        else:
            self._runs.append((event, texts))
        if len(self._runs) > MAX_UNREAD_EVENTS or self._chars > MAX_UNREAD_CHARS:
            raise LimitError(
                "The stream is 4,096 events or 8 MiB ahead of its reader. Read faster."
            )
        self.changed.set()

    def take(self) -> Event:
        event, texts = self._runs.popleft()
        self._chars -= sum(map(len, texts))
        if isinstance(event, TextDelta | ThinkingDelta):
            return type(event)("".join(texts))
        return event
