"""What one execution of a cell leaves behind: its turns, its records and its journal entries."""

import time
import zlib

import msgspec

from ..record import MAX_RECORD_BYTES, Failure, Placement, Record, Recording, make_record
from ..turn import Outcome, Segments
from .cells import Step
from .files import Files
from .histories import Turns, joined_links
from .journal import Place, Uses
from .planner import Plan, Planner

WRITE_BATCH = 500


class Take:
    def __init__(self, files: Files, cell: str, stamp: int) -> None:
        self.cell, self.stamp, self.planner = cell, stamp, Planner(files, cell)
        self._files = files
        self._used: dict[int, str] = {}
        self._asked = False
        self.why_asked = self.overlooked = ""
        self._unwritten: list[tuple[Place, Recording]] = []
        self._failures: list[Failure] = []
        self._steps: list[Step] = []
        self._placements: list[Placement] = []
        self._unshown: dict[int, Recording] = {}
        self._unshown_turns: list[Placement] = []
        self._unshown_bytes = self._unshown_cost = 0

    @property
    def overflows(self) -> bool:
        """The answers that no output shows are too large for the notebook to keep."""
        return self._unshown_bytes > MAX_RECORD_BYTES

    @property
    def replayed(self) -> bool:
        return bool(self._used) and not self._asked

    def keep(self, plan: Plan, outcome: Outcome) -> None:
        """Write a finished answer down, before anything else can go wrong."""
        recording, replayed = outcome.recording, outcome.answer.replayed
        self._used[plan.nth] = recording.id
        if not plan.nth:
            self.why_asked, self.overlooked = plan.why_asked, plan.overlooked
        if not replayed:
            self._asked = True
            self.planner.claim(recording)
        needs_items = plan.session is not None or len(recording.calls) > 1
        is_new = not (replayed and plan.script.segments)
        items = {recording.link: outcome.segments} if needs_items and is_new else {}
        if not self._files.replaying:
            self._unwritten.append((plan.place, recording))
        # What was replayed is recorded somewhere already, so it can wait for a larger write.
        if items or not replayed or len(self._unwritten) >= WRITE_BATCH:
            self._write(items)

    def show(self, plan: Plan, outcome: Outcome) -> Record:
        """The record for an output that shows this answer."""
        with self._files.lock:
            turns = self._join(plan.session, plan.turns, [outcome.recording.link])
        return make_record(self.stamp, [outcome.recording], turns=tuple(turns), shown=True)

    def hold(self, plan: Plan, outcome: Outcome) -> None:
        """Keep an answer that no output shows for the cell's invisible record."""
        recording = outcome.recording
        with self._files.lock:
            self.hold_turns(plan.session, plan.turns, [recording.link])
            self._unshown_cost += recording.usage.cost_ticks or 0
            if not self.overflows:
                self._unshown[plan.nth] = recording
                self._unshown_bytes += len(msgspec.json.encode(recording))
            if self.overflows:
                self._unshown.clear()

    def hold_failure(self, plan: Plan, message: str) -> None:
        failure = Failure(plan.nth, plan.script.salt, plan.script.sent.key, message)
        with self._files.lock:
            self._failures.append(failure)
            self._unshown_bytes += len(msgspec.json.encode(failure))

    def hold_turns(self, session: str | None, above: Turns, links: list[str]) -> None:
        self._unshown_turns += self._join(session, above, links)

    def add_barrier(self, session: str | None) -> None:
        with self._files.lock:
            self._set_steps([*self._steps, Step(session)])

    def end(self, *, failed: bool) -> Record | None:
        """The invisible record, if the cell needs one. A cell that failed has no turn."""
        files = self._files
        with files.lock:
            self._write({})
            if failed and self._placements:
                self._placements, self._unshown_turns = [], []
                self._set_steps([step for step in self._steps if not step.link])
            rows = [] if failed else self._failures + self.planner.failed_again
            failures = tuple(sorted(rows, key=lambda each: each.nth))
            if (self._used or failures) and not files.replaying:
                ids = tuple(self._used[nth] for nth in sorted(self._used))
                uses = Uses(self.stamp, ids, tuple(self._placements), failures)
                files.journal.put_uses(self.cell, uses)
                files.write_runs()
            return self._invisible_record(failures)

    def _invisible_record(self, failures: tuple[Failure, ...]) -> Record | None:
        if self.overflows:
            self._unshown, failures = {}, ()
        elif not (self._unshown or self._unshown_turns or failures):
            return None
        answers = [self._unshown[nth] for nth in sorted(self._unshown)]
        turns = tuple(self._unshown_turns)
        record = make_record(self.stamp, answers, turns=turns, failures=failures)
        return msgspec.structs.replace(record, cost=self._unshown_cost)

    def _write(self, items: dict[str, Segments]) -> None:
        placed, self._unwritten = self._unwritten, []
        if placed or items:
            self._files.journal.put_recordings(placed, items)

    def _join(self, session: str | None, above: Turns, links: list[str]) -> list[Placement]:
        if session is None:
            return []
        placed, after = [], zlib.crc32(joined_links(above))
        for link in links:
            placed.append(Placement(session, link, after))
            after = zlib.crc32(link.encode(), after)
        self._placements += placed
        self._set_steps(self._steps + [Step(session, link) for link in links])
        return placed

    def _set_steps(self, steps: list[Step]) -> None:
        self._steps = steps
        self._files.timeline.set_steps(self.cell, steps, time.time())
        self._files.write_entries()
