"""The kernel's end of a chat's messages. The page's end is labextension/src/chat/store.ts."""

import contextvars
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...errors import InputError, Stopped, XaiwsError
from ...policy.models import MODELS
from ...prompt.normalise import describe_error
from ...prompt.question import Question
from ...prompt.values.rendered import well_formed
from ..calls import Call
from ..display.live_html import LiveHtml, finished_html
from ..display.transcript import MAX_SHOWN_ARGUMENT_CHARS, Change, Transcript, joined
from ..display.views import View
from ..runner import Runner
from .thread import ChatThread
from .transcript import ChatTurn

Message = dict[str, Any]
Index = Annotated[int, Meta(ge=0)]
BUSY = "Another page is being answered in this chat. Wait for it, then retry."


class _Send(Struct):
    id: str
    prompt: str
    model: str
    effort: str | None = None
    replaces: Index | None = msgspec.field(default=None, name="from")


class _Cell(Struct):
    id: str
    index: Index


@dataclass(slots=True)
class _Attempt(View):
    """A message that has no answer: it is running, or was stopped, or failed."""

    sent: _Send
    images: Sequence[bytes]
    on_change: Callable[["_Attempt", Change], None]
    shown: Change = field(default_factory=lambda: Transcript().snapshot())
    """All that the page has been sent, for a page that is reloaded."""
    html: LiveHtml = field(default_factory=LiveHtml)
    failure: Message | None = None
    runner: Runner = field(init=False)

    def __post_init__(self) -> None:
        self.runner = Runner(self)

    def push(self, change: Change) -> None:
        self.on_change(self, change)

    def finish(self, transcript: Transcript) -> None:
        if change := transcript.take():
            self.push(change)

    def describe(self) -> Message:
        sent = self.sent
        return {
            "id": sent.id,
            "prompt": sent.prompt,
            "from": sent.replaces,
            "images": len(self.images),
        }


class ChatMessages:
    """Messages arrive on a kernel's thread, and return at once. Each answer has a thread."""

    def __init__(self, thread: ChatThread, send: Callable[..., None]) -> None:
        self.thread, self._send = thread, send
        self._attempt: _Attempt | None = None
        self._lock = threading.RLock()

    def receive(self, message: Message, buffers: Sequence[bytes] = ()) -> None:
        """Act on a message from the page."""
        with self._lock:
            match message.get("type"):
                case "send":
                    self._start(msgspec.convert(message, _Send), buffers)
                case "cell":
                    self._offer_cell(msgspec.convert(message, _Cell))
                case "sync":
                    self._send_state()
                case "stop":
                    self._stop()
                case "clear":
                    self._clear()
                case "dismiss":
                    self._dismiss(message.get("id"))

    def _start(self, sent: _Send, buffers: Sequence[bytes]) -> None:
        sent.prompt = well_formed(sent.prompt)
        attempt = _Attempt(sent, list(map(bytes, buffers)), self._show)
        if self._attempt and not self._attempt.failure:
            self._fail(attempt, InputError(BUSY))
            return
        self._attempt = attempt
        try:
            if sent.replaces is not None:
                replaced = self._turn(sent.replaces)
                attempt.images = attempt.images or self.thread.images_of(replaced)
            work = self.thread.prepare(sent.prompt, attempt.images, sent.model, sent.effort)
        except Exception as error:  # The page waits for a reply, whatever went wrong.
            self._announce(attempt)
            self._fail(attempt, error)
            return
        self._announce(attempt)
        # The context is passed on, since ipykernel finds in it the message that is being answered.
        answer = partial(contextvars.copy_context().run, self._answer, attempt, *work)
        threading.Thread(target=answer, name="xaiws-chat", daemon=True).start()

    def _announce(self, attempt: _Attempt) -> None:
        inherited = len(self.thread.inherited)
        self._send({"type": "started", "inherited": inherited, **attempt.describe()})

    def _answer(self, attempt: _Attempt, call: Call, question: Question) -> None:
        replaces = attempt.sent.replaces
        index = len(self.thread.turns) if replaces is None else replaces
        try:
            self._finish(attempt, self.thread.ask(call, question, index, attempt.runner))
        except (Exception, Stopped) as error:
            attempt.finish(attempt.runner.transcript.restored())
            with self._lock:
                if attempt is self._attempt:
                    self._fail(attempt, None if isinstance(error, Stopped) else error)
        self.thread.workspace.send_status()

    def _show(self, attempt: _Attempt, change: Change) -> None:
        with self._lock:
            if attempt is self._attempt:
                attempt.shown = joined(attempt.shown, change)
                for each in attempt.html.with_blocks(change):
                    self._send({"type": "change", "id": attempt.sent.id, "change": each})

    def _finish(self, attempt: _Attempt, turns: list[ChatTurn]) -> None:
        with self._lock:
            if attempt is self._attempt:
                self.thread.keep(turns)
                self._attempt = None
                finished = {"index": len(turns) - 1, "turn": _describe(turns[-1])}
                self._send({"type": "finished", "id": attempt.sent.id, **finished})
                self._send({"type": "saved", "output": self.thread.transcript()})

    def _fail(self, attempt: _Attempt, error: BaseException | None) -> None:
        status = "failed" if error else "stopped"
        attempt.failure = {"status": status, "error": _explain(error) if error else ""}
        self._send({"type": "failed", "id": attempt.sent.id, **attempt.failure})

    def _stop(self) -> None:
        if self._attempt:
            self._attempt.runner.stop()

    def _dismiss(self, id: object) -> None:
        if self._attempt and self._attempt.failure and self._attempt.sent.id == id:
            self._attempt = None

    def _clear(self) -> None:
        self._stop()
        self._attempt = None
        self.thread.clear()
        self._send_state()

    def _send_state(self) -> None:
        attempt, thread = self._attempt, self.thread
        state = {
            "type": "state",
            "name": thread.name,
            "inherited": len(thread.inherited),
            "models": {id: model.efforts for id, model in MODELS.items()},
            "turns": list(map(_describe, thread.turns)),
            "attempt": attempt
            and attempt.describe()
            | {"change": attempt.shown | attempt.html.so_far(), "failure": attempt.failure},
        }
        self._send(state, attempt.images if attempt else ())
        self._send({"type": "saved", "output": thread.transcript()})

    def _offer_cell(self, wanted: _Cell) -> None:
        try:
            reply = {"source": self.thread.as_cell(self._turn(wanted.index), wanted.id)}
        except XaiwsError as error:
            reply = {"error": str(error)}
        self._send({"type": "cell", "id": wanted.id, **reply})

    def _turn(self, index: int) -> ChatTurn:
        turns = self.thread.turns
        if index >= len(turns):
            raise InputError("That turn is no longer in the chat. Send it as a new message.")
        return turns[index]


def _explain(error: BaseException) -> str:
    return str(error) if isinstance(error, XaiwsError) else describe_error(error)


def _describe(turn: ChatTurn) -> Message:
    answer = turn.recording.as_answer()
    tools = [
        {"name": call.name, "arguments": call.arguments[:MAX_SHOWN_ARGUMENT_CHARS]}
        for call in answer.tool_calls
    ]
    return {
        "prompt": turn.prompt,
        "images": turn.images,
        "answer": {
            "text": answer.text,
            "thinking": answer.thinking,
            "html": finished_html(answer.text, answer.thinking),
            "tools": tools,
            "notices": answer.notes,
        },
        "outcome": {
            "citations": [{"url": cited.url, "title": cited.title} for cited in answer.citations],
            "model": answer.model,
            "tokens": answer.usage.input_tokens + answer.usage.output_tokens,
            "cost_usd": answer.usage.cost_usd,
        },
    }
