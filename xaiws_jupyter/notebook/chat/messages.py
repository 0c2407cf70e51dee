"""The kernel's end of a chat's messages. The page's end is labextension/src/chat/store.ts."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...errors import InputError, XaiwsError
from ...events import Event, TextDelta
from ...policy.models import MODELS
from ...prompt.normalise import describe_error
from ...prompt.question import Question
from ...prompt.values.rendered import well_formed
from ..display.transcript import MAX_SHOWN_ARGUMENT_CHARS, Transcript
from ..kernel.loop import call_later
from ..runner import FRAME_S
from .thread import ChatThread
from .transcript import ChatTurn, transcript_of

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
class _Attempt:
    """A message that has no answer: it is running, or was stopped, or failed."""

    sent: _Send
    images: Sequence[bytes]
    transcript: Transcript = field(default_factory=Transcript)
    failure: Message | None = None
    task: "asyncio.Task[None] | None" = None
    drawing: bool = False
    has_text: bool = False

    def describe(self) -> Message:
        sent = self.sent
        return {
            "id": sent.id,
            "prompt": sent.prompt,
            "from": sent.replaces,
            "images": len(self.images),
        }


class ChatLink:
    """Messages arrive on a kernel's thread, and return at once. State changes on the loop."""

    def __init__(self, thread: ChatThread, send: Callable[..., None]) -> None:
        self.thread, self._send = thread, send
        self._stamp = thread.workspace.run.take.stamp
        self._attempt: _Attempt | None = None

    def transcript(self) -> Message:
        return transcript_of(self.thread.name, self._stamp, self.thread.turns)

    def receive(self, message: Message, buffers: Sequence[bytes] = ()) -> None:
        match message.get("type"):
            case "send":
                self._prepare(msgspec.convert(message, _Send), buffers)
            case "cell":
                self._offer_cell(msgspec.convert(message, _Cell))
            case "sync":
                call_later(0, self._send_state)
            case "stop":
                call_later(0, self._stop)
            case "clear":
                call_later(0, self._clear)
            case "dismiss":
                call_later(0, lambda: self._dismiss(message.get("id")))

    def _prepare(self, sent: _Send, buffers: Sequence[bytes]) -> None:
        sent.prompt = well_formed(sent.prompt)
        attempt = _Attempt(sent, list(map(bytes, buffers)))
        question: Question | Exception
        try:
            if sent.replaces is not None:
                replaced = self._turn(sent.replaces)
                attempt.images = attempt.images or self.thread.images_of(replaced)
            question = self.thread.question(sent.prompt, attempt.images, sent.model, sent.effort)
        except Exception as error:  # The page waits for a reply, whatever went wrong.
            question = error
        call_later(0, lambda: self._start(attempt, question))

    def _start(self, attempt: _Attempt, question: Question | Exception) -> None:
        if self._attempt and not self._attempt.failure:
            self._fail(attempt, InputError(BUSY))
            return
        self._attempt = attempt
        self._send({"type": "started", **attempt.describe()})
        if isinstance(question, Exception):
            self._fail(attempt, question)
            return
        turns, replaces = self.thread.turns, attempt.sent.replaces
        index = len(turns) if replaces is None else min(replaces, len(turns))

        def emit(event: Event) -> None:
            attempt.transcript.add(event)
            if not attempt.drawing:
                self._draw(attempt)
            elif type(event) is TextDelta and not attempt.has_text:
                self._flush(attempt)
            attempt.has_text |= type(event) is TextDelta

        asking = self.thread.ask(question, len(attempt.images), index, emit)
        attempt.task = asyncio.create_task(asking)
        attempt.task.add_done_callback(lambda task: self._end(attempt, task))

    def _draw(self, attempt: _Attempt) -> None:
        """The first change and the first text go at once, and the rest 20 times a second."""
        attempt.drawing = self._flush(attempt)
        if attempt.drawing:
            call_later(FRAME_S, lambda: self._draw(attempt))

    def _flush(self, attempt: _Attempt) -> bool:
        change = attempt.transcript.take() if attempt is self._attempt else None
        if change:
            self._send({"type": "change", "id": attempt.sent.id, "change": change})
        return bool(change)

    def _end(self, attempt: _Attempt, task: "asyncio.Task[None]") -> None:
        error = None if task.cancelled() else task.exception()
        if attempt is not self._attempt:
            return
        if error or task.cancelled():
            self._flush(attempt)
            self._fail(attempt, error)
            return
        self._attempt, turns = None, self.thread.turns
        finished = {"id": attempt.sent.id, "index": len(turns) - 1, "turn": _describe(turns[-1])}
        self._send({"type": "finished", **finished})
        self._send({"type": "saved", "output": self.transcript()})

    def _fail(self, attempt: _Attempt, error: BaseException | None) -> None:
        status = "failed" if error else "stopped"
        attempt.failure = {"status": status, "error": _explain(error) if error else ""}
        self._send({"type": "failed", "id": attempt.sent.id, **attempt.failure})

    def _stop(self) -> None:
        if self._attempt and self._attempt.task:
            self._attempt.task.cancel()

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
        if attempt:
            self._flush(attempt)  # Or the text that is not yet sent would come twice.
        state = {
            "type": "state",
            "name": thread.name,
            "inherited": len(thread.inherited),
            "models": {id: model.efforts for id, model in MODELS.items()},
            "turns": list(map(_describe, thread.turns)),
            "attempt": attempt
            and attempt.describe()
            | {"change": attempt.transcript.snapshot(), "failure": attempt.failure},
        }
        self._send(state, attempt.images if attempt else ())
        self._send({"type": "saved", "output": self.transcript()})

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
