"""A notebook's calls: each gets the cells above as history, or its recording."""

import time

from ...digests import stamp_of
from ...events import Emit, Requested
from ...prompt.flags import Flags
from ...prompt.options import Options
from ...prompt.question import Question
from ...prompt.tools.calls import Execute
from ..compactor import compact
from ..state import Client, Run
from ..throttle import Throttle
from ..turn import Outcome, run_turn
from .conversations import Conversations
from .files import Files
from .histories import Turns
from .past import Past
from .planner import Plan
from .take import Take
from .timeline import Execution


class Book:
    """Planning may happen on any thread. Coroutines all run on one loop."""

    def __init__(self, client: Client) -> None:
        self.client, self.files = client, Files()
        self.lock = self.files.lock
        self.conversations, self.past = Conversations(client, self.files), Past(self.files)

    def begin(self, execution: Execution) -> Take:
        with self.lock:
            files = self.files
            cell = files.timeline.begin(execution, time.time())
            for gone in (cell, *map(files.timeline.lasting_id, execution.deleted)):
                files.library.release(gone)
            files.write_entries()
            files.back_up()
            return Take(files, cell, stamp_of(execution.source))

    def take_outside_cells(self) -> Take:
        """For calls that belong to no cell, as in a script or a widget's callback."""
        return Take(self.files, self.files.timeline.outside(time.time()), 0)

    def history(self, take: Take, session: str | None) -> Turns:
        with self.lock:
            return [] if session is None else self.files.timeline.history(take.cell, session)

    def plan(self, take: Take, question: Question, session: str | None, flags: Flags) -> Plan:
        with self.lock:
            asks = flags.fresh or self.client.settings.mode == "live"
            look = self.files.replaying or not asks
            turns = self.history(take, session)
            return take.planner.plan(question, session, turns, look=look, pin=flags.pin)

    async def answer(
        self,
        take: Take,
        plan: Plan,
        emit: Emit,
        execute: Execute,
        throttle: Throttle | None = None,
    ) -> Outcome:
        async with self.conversations.turn_in(plan.session) as conversation:
            outcome = await run_turn(
                Run(conversation, plan.question.options, emit, take.cell, throttle),
                plan.question,
                plan.script,
                lambda run: self.past.items(run, plan.session, plan.turns),
                execute,
            )
            with self.lock:
                take.keep(plan, outcome)
                if plan.session is not None and not outcome.answer.replayed:
                    self.past.add(plan.session, outcome)
            return outcome

    async def compact(self, take: Take, session: str, options: Options, emit: Emit) -> None:
        async with self.conversations.turn_in(session) as conversation:
            run = Run(conversation, options, emit, take.cell)
            emit(Requested(options.model))
            items = self.past.items(run, session, self.history(take, session))
            found = conversation.state.compaction_of(items)
            if not (found and found.made_from == len(items)):  # As in an earlier Run All.
                await compact(run, items, force=True)

    def forget(self) -> None:
        with self.lock:
            self.files.forget()
            self.conversations, self.past = Conversations(self.client, self.files), Past(self.files)
