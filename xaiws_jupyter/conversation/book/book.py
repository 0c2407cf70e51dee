"""A notebook's conversations: each call gets the cells above as history, or its recording."""

import contextlib
import threading
import time
from collections.abc import AsyncIterator, Mapping
from itertools import chain
from pathlib import Path

import msgspec

from ...events import Emit, Requested
from ...policy.items import Item, message, parts_of
from ..compactor import compact
from ..digests import digest, nonce, stamp_of
from ..flags import Flags
from ..options import Options
from ..question import Question, with_placeholders
from ..state import Client, Conversation, Run, WireState
from ..throttle import Throttle
from ..toolcalls import Execute
from ..turn import Outcome, rebuild, run_turn
from .cells import read_grok_cell
from .files import Files
from .histories import Turns
from .take import Plan, Take
from .timeline import Execution

PLACEHOLDERS = (
    "Some turns above were answered elsewhere, so the values and tool results in them were sent "
    "as placeholders. Run those cells to send the real ones."
)
MISSING = "Some turns above have no readable record, and were left out. Run those cells again."


class Book:
    """Planning may happen on any thread. Coroutines all run on one loop."""

    def __init__(self, client: Client) -> None:
        self.client, self.files = client, Files()
        self.lock = threading.RLock()
        self.conversations: dict[str, Conversation] = {}
        self._spare: list[Conversation] = []
        self._identity = nonce()
        self._items: dict[str | None, dict[str, list[Item]]] = {}
        self._written_states: dict[str, bytes] = {}

    def refresh(self, path: Path | None, *, replaying: bool) -> None:
        with self.lock:
            if self.files.locate(path):
                self._identity = digest(str(path).encode(errors="replace"))
            self.files.refresh(replaying=replaying)

    def begin(self, execution: Execution) -> Take:
        with self.lock:
            files = self.files
            cell = files.timeline.begin(execution, time.time())
            for gone in (cell, *map(files.timeline.lasting_id, execution.deleted)):
                files.library.release(gone)
            files.write_entries()
            return Take(files, cell, stamp_of(execution.source))

    def take_outside_cells(self) -> Take:
        """For calls that belong to no cell, as in a script or a widget's callback."""
        return Take(self.files, self.files.timeline.outside(time.time()), 0)

    def history(self, take: Take, session: str | None) -> Turns:
        with self.lock:
            return [] if session is None else self.files.timeline.history(take.cell, session)

    def plan(
        self, take: Take, question: Question, session: str | None, flags: Flags, turns: Turns
    ) -> Plan:
        with self.lock:
            asks = flags.fresh or self.client.settings.mode == "live"
            look = self.files.replaying or not asks
            return take.plan(question, session, turns, look=look, pin=flags.pin)

    async def answer(
        self,
        take: Take,
        plan: Plan,
        emit: Emit,
        execute: Execute,
        throttle: Throttle | None = None,
    ) -> Outcome:
        async with self._conversation(plan.session) as conversation:
            run = Run(conversation, plan.question.options, emit, take.cell, throttle)
            outcome = await run_turn(
                run,
                plan.question,
                plan.script,
                lambda run: self.items(run, plan.session, plan.turns),
                execute,
            )
            with self.lock:
                take.keep(plan, outcome)
                if plan.session is not None and not outcome.answer.replayed:
                    items = list(chain(*outcome.segments))
                    self._items.setdefault(plan.session, {})[outcome.recording.link] = items
            return outcome

    async def compact(self, take: Take, session: str, options: Options, emit: Emit) -> None:
        async with self._conversation(session) as conversation:
            run = Run(conversation, options, emit, take.cell)
            emit(Requested(options.model))
            items = self.items(run, session, self.history(take, session))
            found = conversation.state.compaction_of(items)
            if not (found and found.made_from == len(items)):  # As in an earlier Run All.
                await compact(run, items, force=True)

    def items(self, run: Run, session: str | None, turns: Turns) -> list[Item]:
        """Only the history in use stays in memory, already encoded."""
        with self.lock:
            known, now = self._items.get(session, {}), {}
            items: list[Item] = []
            for cell, link in turns:
                found = known.get(link) or self._journalled(link)
                if found:
                    now[link] = found
                items += found or self._rebuilt(run, cell, link)
            self._items[session] = now
            return items

    def _journalled(self, link: str) -> list[Item]:
        files = self.files
        return list(chain(*(files.journal.segments(link) or files.memory.segments(link) or ())))

    def _rebuilt(self, run: Run, cell: str, link: str) -> list[Item]:
        """A turn that this machine never saw. Nothing in its saved source is evaluated."""
        recording = self.files.library.by_link(link)
        if recording is None:
            run.announce(MISSING)
            return []
        prompt = self.prompt_of(cell, link)
        if prompt is None or recording.sent.values or len(recording.calls) > 1:
            run.announce(PLACEHOLDERS)
        if prompt and recording.sent.values:
            prompt = with_placeholders(prompt)
        user = message("user", prompt or "[This prompt was made by code, and was not kept.]")
        return list(chain(*rebuild(user, recording)))

    def answer_of(self, link: str) -> str:
        """The text that a turn ended with."""
        with self.lock:
            if recording := self.files.library.by_link(link):
                return recording.calls[-1].text
            last = [item for item in self._journalled(link) if item.kind == "assistant"][-1:]
            return "".join(part.get("text", "") for each in last for part in parts_of(each.content))

    def stores(self, session: str) -> bool:
        """Whether xAI is asked to store this conversation."""
        known = self.conversations.get(session)
        allowed = self.client.settings.store and self.files.path and not self.files.replaying
        return bool(allowed) and not (known and known.storage_paused)

    def prompt_of(self, cell: str, link: str) -> str | None:
        saved = self.files.timeline.saved.cells
        if cell in saved:
            grok = read_grok_cell(saved[cell].source)
            return grok.prompt if grok else None
        chats = (record for each in saved.values() for record in each.records if record.prompts)
        pairs = (pair for chat in chats for pair in zip(chat.prompts, chat.answers, strict=False))
        return next((prompt for prompt, answer in pairs if answer.link == link), None)

    def conversation(self, session: str | None) -> Conversation:
        """A named conversation is kept. For a one-off, any idle socket will do."""
        with self.lock:
            name = "one-off" if session is None else f"session:{session}"
            id = digest(self._identity, name)
            if session is None:
                conversation = Conversation(self.client, id)
                if self._spare:
                    conversation.channel = self._spare.pop().channel
                return conversation
            if session not in self.conversations:
                state = self.files.journal.note(name, WireState)
                self.conversations[session] = Conversation(self.client, id, state)
            conversation = self.conversations[session]
            conversation.id = id
            conversation.note_stored = self.files.journal.add_stored if self.files.path else None
            return conversation

    @contextlib.asynccontextmanager
    async def _conversation(self, session: str | None) -> AsyncIterator[Conversation]:
        conversation = self.conversation(session)
        try:
            async with conversation.turn():
                yield conversation
        finally:
            if session is None:
                self._spare.append(conversation)
            else:
                self._write_state(session, conversation.state)

    def _write_state(self, session: str, state: WireState) -> None:
        encoded = msgspec.json.encode(state)
        if encoded != self._written_states.get(session, b"{}") and not self.files.replaying:
            self._written_states[session] = encoded
            self.files.journal.put_note(f"session:{session}", msgspec.Raw(encoded))

    @property
    def channels(self) -> Mapping[str, Conversation]:
        with self.lock:
            return self.conversations | {f"one-off {n}": c for n, c in enumerate(self._spare, 1)}

    async def close(self) -> None:
        for conversation in self.channels.values():
            await conversation.channel.close()

    def forget(self) -> None:
        with self.lock:
            self.files.forget()
            self.conversations, self._items, self._written_states = {}, {}, {}
