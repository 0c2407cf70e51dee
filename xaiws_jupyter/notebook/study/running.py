"""Runs a batch: replays the rows that are recorded, and asks for the others."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from ...conversation import reentry
from ...conversation.batch import Batch
from ...conversation.spending import LEDGER
from ...conversation.throttle import Throttle
from ...conversation.turn import Outcome
from ...errors import ReplayMiss, XaiwsError
from ...events import TICKS_PER_USD, Event, Notice, Requested
from ...recording.cell_recorder import Place, Plan, Work
from ..calls import Call
from ..display.transcript import Change
from ..kernel.loop import call_later
from ..runner import Runner
from .columns import Source
from .inputs import Rows
from .lookups import Lookups
from .progress import Speed


class Running:
    """One run of a batch. Its coroutines run on the socket loop, and hand the rest back."""

    def __init__(self, call: Call, rows: Rows, *, skip: bool, details: bool) -> None:
        self._call, self._rows, self._recorder = call, rows, call.recorder
        # In a conversation, the turns after a failed one would all be asked again on the next run.
        self._in_turns = call.session is not None
        self.batch = Batch([None] * rows.length, stops_at_failure=self._in_turns and not skip)
        self.sources: list[Source | None] = [None] * (rows.length if details else 0)
        """Empty unless details are wanted, as they would take a quarter of a replay's memory."""
        self.notes: set[str] = set()
        self.total = rows.length - len(rows.gaps)
        self.was_stopped = False
        self._lookups = Lookups(call, rows)
        self._looked_up: dict[int, Place | Plan | XaiwsError] = {}
        self._notices, self._speed, self._replayed = list(rows.notices), Speed(), 0
        self._spent_before = LEDGER.spent_by(self._recorder.cell.id)
        self._runner = Runner(call.view(), self._progress)

    def run(self) -> None:
        """Return when every row has ended, or the batch was halted or stopped."""
        call = self._call
        reentry.refuse(call.session)
        pool_size = 1 if self._in_turns else call.workspace.settings.pool_size
        try:
            with reentry.waiting(call.session):
                left = self._rows.present if self._in_turns else self._replay()
                if left:
                    with self._first_stop_is_gentle():
                        self._runner.wait(self._ask_all(left, Throttle(pool_size)))
        except KeyboardInterrupt:
            self.was_stopped = True

    @contextlib.contextmanager
    def _first_stop_is_gentle(self) -> Iterator[None]:
        """Have the first interrupt only set a flag. It could land between a reply and its row."""

        def note(*_: object) -> None:
            self.was_stopped = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        is_main = threading.current_thread() is threading.main_thread()
        is_ours = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        try:
            if is_ours:
                signal.signal(signal.SIGINT, note)
            yield
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    def _replay(self) -> list[int]:
        """Look up each row, finish those that are recorded, and return the others."""
        for row in self._rows.present:
            try:
                plan = self._lookups.plan(row)
                if plan.script.is_settled:
                    outcome = self._recorder.replay(plan)
                    self.batch.results[row] = self._accept(row, plan, outcome)
                    self.batch.done = self._replayed = self._replayed + 1
                elif plan.script.recordings:  # Its tools run again. Its images need not wait here.
                    self._looked_up[row] = plan._replace(
                        question=replace(plan.question, parts=(), values=())
                    )
                else:
                    self._looked_up[row] = plan.place
            except XaiwsError as error:
                error.__context__ = None  # Its frames would keep the row's values alive.
                self._looked_up[row] = error.with_traceback(None)
                if isinstance(error, ReplayMiss):
                    break
        return list(self._looked_up)

    async def _ask_all(self, rows: list[int], throttle: Throttle) -> None:
        try:
            await self.batch.run(rows, partial(self._ask, throttle=throttle), throttle)
        finally:
            if (kept := throttle.sockets_to_keep) is not None:
                await self._recorder.recorder.conversations.close_spare(kept)

    async def _ask(self, row: int, throttle: Throttle) -> object:
        plan, work = await self._runner.call(partial(self._prepare, row, throttle))
        try:
            return await self._runner.call(partial(self._accept, row, plan, await work()))
        except XaiwsError as error:
            await self._runner.call(partial(self._recorder.hold_failure, plan, str(error)))
            raise

    def _prepare(self, row: int, throttle: Throttle) -> tuple[Plan, Work]:
        found = self._looked_up.pop(row, None)
        if isinstance(found, XaiwsError):
            raise found
        if found is None:
            plan = self._lookups.plan(row)
        elif isinstance(found, Place):
            plan = self._recorder.plan_again(self._rows.question(row), found)
        else:
            plan = found._replace(question=self._rows.question(row))
        return plan, self._recorder.answer(plan, self._emit, self._runner.execute, throttle)

    def _accept(self, row: int, plan: Plan, outcome: Outcome) -> object:
        answer = self._recorder.accept(plan, outcome)
        self._lookups.check(outcome.recording)
        self._recorder.hold(plan, outcome.recording)
        self.notes.update(answer.notes)
        if self.sources:
            self.sources[row] = Source(answer.model, answer.usage, answer.answered_at)
        return self._call.value_of(answer)

    def _emit(self, event: Event) -> None:
        if type(event) is Requested:
            self._runner.emit(event)
        elif type(event) is Notice:
            self._notices = [event.text]

    def _progress(self) -> Change:
        batch = self.batch
        if self.was_stopped and not batch.stopped:
            call_later(0, batch.stop)
        failed = len(batch.failures)
        spent = LEDGER.spent_by(self._recorder.cell.id) - self._spent_before
        progress = {
            "done": batch.done,
            "failed": failed,
            "total": self.total,
            "cost_usd": spent / TICKS_PER_USD or None,
            "rate": self._speed.measure(time.monotonic(), batch.done + failed - self._replayed),
            "stopping": batch.stopped,
        }
        return {"progress": progress, "notices": self._notices}
