"""The kernel's end of a chat's messages. The page's end is labextension/src/chat/store.ts."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, repeat
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...conversation.model_call import NO_ANSWER
from ...conversation.record import Recording
from ...conversation.spending import LEDGER
from ...digests import nonce
from ...document.snapshot import tidy_prompt
from ...errors import InputError, SettingsError, Stopped, XaiwsError
from ...events import TICKS_PER_USD
from ...policy.models import MODELS
from ...prompt.normalise import describe_error
from ...prompt.question import Question
from ...prompt.values.rendered import well_formed
from ..calls import Call
from ..display.live_html import LiveHtml
from ..display.transcript import Change, Transcript, joined
from ..display.views import View
from ..kernel.aside import between_cells, in_background, when_readable
from ..runner import Runner
from .as_cell import cell_source
from .attachments import Attachment
from .login import lacks_key_for
from .task import Watch, task_source
from .thread import ChatThread
from .transcript import ChatTurn

Message = dict[str, Any]
Index = Annotated[int, Meta(ge=0)]
BUSY = "Another page is being answered in this chat. Wait for it, then retry."
WORKING = "Grok is working at the end of the notebook. Approve its steps there."
RUN_IT = "The task is a new cell at the end of the notebook. Run it to begin."


class _Send(Struct):
    id: str
    prompt: str
    model: str | None = None
    effort: str | None = None
    replaces: Index | None = msgspec.field(default=None, name="from")
    labels: list[str | None] = []
    """For each buffer, the label of a text, or None for an image."""
    do: bool = False
    after: str = ""
    """The cell below which a task's goes."""


class _Insert(Struct):
    """Asks for a new cell below `after`: the turn at `index`, or else this `source`."""

    index: Index | None = None
    source: str = ""
    after: str = ""


@dataclass(slots=True)
class _Attempt(View):
    """A message that has no answer: it is running, or was stopped, or failed."""

    sent: _Send
    attached: Sequence[Attachment]
    on_change: Callable[["_Attempt", Change], None]
    shown: Change = field(default_factory=lambda: Transcript().snapshot())
    """All that the page has been sent, for a page that is reloaded."""
    html: LiveHtml = field(default_factory=LiveHtml)
    failure: Message | None = None
    watch: Watch | None = None
    is_working: bool = False
    """Its task's cell is running, so only an interrupt can stop it."""
    runner: Runner = field(init=False)

    def __post_init__(self) -> None:
        self.runner = Runner(self)

    def push(self, change: Change) -> None:
        if "notices" in change:  # A chat reports an empty answer as a failure, in its own words.
            change["notices"] = [each for each in change["notices"] if each != NO_ANSWER]
        self.on_change(self, change)

    def finish(self, transcript: Transcript) -> None:
        if change := transcript.take():
            self.push(change)

    @property
    def buffers(self) -> list[bytes]:
        return [each.data for each in self.attached]

    def describe(self) -> Message:
        sent, labels = self.sent, [each.label for each in self.attached]
        asked = {"id": sent.id, "prompt": sent.prompt, "from": sent.replaces, "labels": labels}
        return asked | {"isWorking": self.is_working}


class ChatMessages:
    """Messages arrive on any of the kernel's threads, and return at once. An answer has its own."""

    def __init__(self, thread: ChatThread, send: Callable[..., None]) -> None:
        self.thread, self._send = thread, send
        self._attempt: _Attempt | None = None
        self._answered: tuple[str, list[ChatTurn]] | None = None
        """The id of the message that made the last turn, and the turns before it did."""
        self._lock = threading.RLock()

    def receive(self, message: Message, buffers: Sequence[bytes] = ()) -> None:
        """Act on a message from the page."""
        id = message.get("id")
        match message.get("type"):
            case "send":
                self._start(msgspec.convert(message, _Send), buffers)
            case "sync":
                self._send_state(id)
            case "look":
                self._look()
            case "stop":
                self._stop(id)
            case "clear":
                self._reply(id, self._clear)
            case "dismiss":
                self._dismiss(id)
            case "insert":
                self._reply(id, partial(self._insert, msgspec.convert(message, _Insert)))
            case "names":
                self._reply(id, partial(self._names, message.get("reference")))
            case "login":
                in_background(self._reply, id, partial(self._log_in, str(message.get("key"))))

    def close(self) -> None:
        """Stop any answer that is on its way."""
        with self._lock:
            if self._is_live(self._attempt) and self._attempt:
                self._stop(self._attempt.sent.id)

    def _is_live(self, attempt: _Attempt | None) -> bool:
        return attempt is not None and attempt is self._attempt and not attempt.failure

    def _start(self, sent: _Send, buffers: Sequence[bytes]) -> None:
        sent.prompt = well_formed(sent.prompt)
        attached = list(map(Attachment, map(bytes, buffers), chain(sent.labels, repeat(None))))
        attempt = _Attempt(sent, attached, self._show)
        with self._lock:
            if self._is_live(self._attempt):
                self._send({"type": "failed", "id": sent.id, "status": "failed", "error": BUSY})
                return
            self._attempt = attempt
        shell, prepare = self.thread.workspace.shell, partial(self._prepare, attempt)
        if sent.do:
            between_cells(shell, prepare)
        else:
            when_readable(shell, sent.prompt, prepare)

    def _prepare(self, attempt: _Attempt) -> None:
        sent, thread = attempt.sent, self.thread
        if not self._is_live(attempt):
            return
        try:
            if sent.replaces is not None:
                replaced = self._turn(sent.replaces)
                attempt.attached = attempt.attached or thread.attached_to(replaced)
            self._announce(attempt)
            if sent.do:
                self._start_task(attempt)
                return
            work = thread.prepare(sent.prompt, attempt.attached, sent.model, sent.effort)
        except (Exception, KeyboardInterrupt) as error:  # The page waits, whatever went wrong.
            self._fail(attempt, error)
            return
        self._send_facts()
        if self._is_live(attempt):
            in_background(self._answer, attempt, *work)

    def _announce(self, attempt: _Attempt) -> None:
        self._send({"type": "started", **attempt.describe()}, attempt.buffers)

    def _start_task(self, attempt: _Attempt) -> None:
        sent, thread = attempt.sent, self.thread
        kept = thread.turns[: sent.replaces]
        picked: dict[str, object] = {"model": sent.model, "effort": sent.effort}
        last = kept[-1] if kept else None
        source = task_source(thread, sent.prompt, attempt.attached, last, picked)

        def began() -> None:
            attempt.is_working = True
            self._announce(attempt)
            self._show(attempt, {"notices": [WORKING]})

        def ended(outcome: Recording | BaseException) -> None:
            if isinstance(outcome, BaseException):
                self._show(attempt, {"notices": []})
                self._fail(attempt, outcome)
            else:
                self._finish(attempt, [*kept, ChatTurn(tidy_prompt(sent.prompt), 0, outcome)])
            self._send_facts()

        attempt.watch = Watch(thread, source, began, ended)
        made = self._add_cell(sent.after, source, uses_magics=True)
        self._send({"type": "task", "id": sent.id, **made})
        if page := thread.workspace.speaking_page():
            page.run(made["cell"], source)
        else:
            self._show(attempt, {"notices": [RUN_IT]})

    def _answer(self, attempt: _Attempt, call: Call, question: Question) -> None:
        kept = self.thread.turns[: attempt.sent.replaces]
        try:
            turns = self.thread.ask(call, question, attempt.attached, kept, attempt.runner)
            self._finish(attempt, turns)
        except (Exception, Stopped) as error:
            attempt.finish(attempt.runner.transcript.restored())
            self._fail(attempt, error)
        self._send_facts()
        self.thread.workspace.send_status()

    def _show(self, attempt: _Attempt, change: Change) -> None:
        with self._lock:
            if self._is_live(attempt):
                attempt.shown = joined(attempt.shown, change)
                for each in attempt.html.with_blocks(change):
                    self._send({"type": "change", "id": attempt.sent.id, "change": each})

    def _finish(self, attempt: _Attempt, turns: list[ChatTurn]) -> None:
        with self._lock:
            if self._is_live(attempt):
                self._attempt, self._answered = None, (attempt.sent.id, self.thread.turns)
                self.thread.keep(turns)
                finished = {"index": len(turns) - 1, "turn": turns[-1].described}
                self._send({"type": "finished", "id": attempt.sent.id, **finished})
                self._send({"type": "saved", "output": self.thread.saved()})

    def _fail(self, attempt: _Attempt, error: BaseException) -> None:
        with self._lock:
            if self._is_live(attempt):
                if attempt.watch:
                    attempt.watch.cancel()
                stopped = isinstance(error, KeyboardInterrupt)
                said = "" if stopped else explain(error)
                attempt.failure = {"status": "stopped" if stopped else "failed", "error": said}
                self._send({"type": "failed", "id": attempt.sent.id, **attempt.failure})

    def _stop(self, id: object) -> None:
        """End the message with this id. If its answer came before the Stop did, take that back.

        A page that has outlived the kernel which answered it gives the answer's id instead.
        """
        with self._lock:
            attempt, turns = self._attempt, self.thread.turns
            message, before = self._answered or (None, turns[:-1])
            if attempt and attempt.sent.id == id:
                self._fail(attempt, KeyboardInterrupt())
                attempt.runner.stop()
            elif id and turns and id in (message, turns[-1].recording.id):
                self._answered = None
                self.thread.keep(before)
                self._send_state()

    def _dismiss(self, id: object) -> None:
        with self._lock:
            if self._attempt and self._attempt.failure and self._attempt.sent.id == id:
                self._attempt = None

    def _clear(self) -> Message:
        with self._lock:
            self.close()
            self._attempt = self._answered = None
            self.thread.clear()
            self._send_state(cleared=True)
        return {}

    def _look(self) -> None:
        with contextlib.suppress(SettingsError):  # The first message reports it.
            self.thread.catch_up()
        self._send_facts()

    def _facts(self) -> Message:
        thread, settings = self.thread, self.thread.workspace.settings
        cells = thread.run.cell.id, *thread.task_cells
        return {
            "inherited": len(thread.inherited),
            "spent_usd": sum(map(LEDGER.spent_by, cells)) / TICKS_PER_USD,
            "default_model": settings.model,
            "keyless": lacks_key_for(settings),
        }

    def _send_facts(self) -> None:
        with contextlib.suppress(SettingsError):
            self._send({"type": "facts", "facts": self._facts()})

    def _send_state(self, id: object = None, *, cleared: bool = False) -> None:
        with self._lock:
            attempt, thread = self._attempt, self.thread
            state = {
                "type": "state",
                "id": id,
                "name": thread.name,
                "facts": self._facts(),
                "given": {"model": thread.flags.model, "effort": thread.flags.effort},
                "models": {id: model.efforts for id, model in MODELS.items()},
                "turns": [turn.described for turn in thread.turns],
                "answered": self._answered and self._answered[0],
                "cleared": cleared,
                "attempt": attempt
                and attempt.describe()
                | {"change": attempt.shown | attempt.html.so_far(), "failure": attempt.failure},
            }
            self._send(state, attempt.buffers if attempt else ())
            self._send({"type": "saved", "output": thread.saved()})

    def _reply(self, id: object, work: Callable[[], Message]) -> None:
        try:
            reply = work()
        except Exception as error:
            reply = {"error": explain(error)}
        self._send({"type": "reply", "id": id, **reply})

    def _insert(self, wanted: _Insert) -> Message:
        if wanted.index is None:
            return self._add_cell(wanted.after, wanted.source, uses_magics=False)
        thread, turn = self.thread, self._turn(wanted.index)
        thread.workspace.refresh()
        source = cell_source(thread.workspace, thread.flags, turn)
        made = self._add_cell(wanted.after, source, uses_magics=True)
        thread.give_to_cell(turn, made["cell"], source)
        return made

    def _add_cell(self, after: str, source: str, *, uses_magics: bool) -> Message:
        """Add a cell by the page protocol. A page without the extension adds it itself."""
        from ..magics import load

        workspace = self.thread.workspace
        if uses_magics:
            load(workspace.shell)
        page = workspace.speaking_page()
        cell = page.insert(after, source) if page else nonce()
        return {"cell": cell, "source": source, "inserted": page is not None}

    def _names(self, reference: object) -> Message:
        from ..tab_completion import complete_reference

        offer = complete_reference(str(reference), self.thread.workspace.namespace)
        return {"fragment": offer.fragment, "matches": [each._asdict() for each in offer.matches]}

    def _log_in(self, key: str) -> Message:
        from ..commands.account import log_in

        said = log_in(self.thread.workspace, key)
        self._send_facts()
        return {"said": said}

    def _turn(self, index: int) -> ChatTurn:
        turns = self.thread.turns
        if index >= len(turns):
            raise InputError("That turn is no longer in the chat. Send it as a new message.")
        return turns[index]


def explain(error: BaseException) -> str:
    """Return an error in words for the page."""
    return str(error) if isinstance(error, XaiwsError) else describe_error(error)
