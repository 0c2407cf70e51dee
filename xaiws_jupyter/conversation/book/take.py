"""One execution of a cell: which recording each of its calls gets, and what it leaves behind."""

import time
import zlib
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

import msgspec

from ..question import Question
from ..record import (
    MAX_RECORD_BYTES,
    FailedWhenRecorded,
    Failure,
    Placement,
    Record,
    Recording,
    Sent,
    make_record,
)
from ..turn import Outcome, Script, Segments
from .cells import Step
from .files import Files
from .histories import Turns
from .journal import By, Place, Uses
from .misses import explain_miss

WRITE_BATCH = 500


class Plan(NamedTuple):
    question: Question
    script: Script
    session: str | None
    turns: Turns
    place: Place
    nth: int


def _links(turns: Turns) -> bytes:
    return "".join([link for _, link in turns]).encode()


class Take:
    def __init__(self, files: Files, cell: str, stamp: int) -> None:
        self.cell, self.stamp = cell, stamp
        self._files = files
        self._calls = 0
        self._occurrences: Counter[str] = Counter()
        self._spares: dict[str, Iterator[Recording]] = {}
        self._used: dict[int, str] = {}
        self._unwritten: list[tuple[Place, Recording]] = []
        self._failures: list[Failure] = []
        self._taken: set[str] = set()
        self._steps: list[Step] = []
        self._placements: list[Placement] = []
        self._unshown: dict[int, Recording] = {}
        self._unshown_turns: list[Placement] = []
        self._unshown_bytes = self._unshown_cost = 0
        self.asked = False
        """Whether the server answered any call."""

    @property
    def overflows(self) -> bool:
        """The answers that no output shows are too large for the notebook to keep."""
        return self._unshown_bytes > MAX_RECORD_BYTES

    @property
    def made_calls(self) -> bool:
        return self._calls > 0

    @property
    def replayed(self) -> bool:
        return bool(self._used) and not self.asked

    def plan(
        self,
        question: Question,
        session: str | None,
        turns: Turns,
        *,
        look: bool = True,
        pin: bool = False,
    ) -> Plan:
        """Number this call among its equals and, if `look`, find the recording that fits it."""
        files, history = self._files, sha256(_links(turns)).hexdigest()
        unsalted = question.sent("", history)
        key, pinned = unsalted.key, unsalted.pin
        place = Place(self.cell, self._occurrences[key], self._occurrences[pinned])
        nth, self._calls = self._calls, self._calls + 1
        failure = files.library.failure(self.cell, nth) if files.replaying else None
        if failure and failure.key == question.sent(failure.salt, history).key:
            self._failures.append(failure)
            raise FailedWhenRecorded(failure.message)
        self._occurrences.update((key, pinned))

        sent = {salt: question.sent(salt, history) for salt in files.library.salts(self.cell)}
        found = self._find(list(sent.values()), place, "pin" if pin else "key") if look else None
        if found is None and files.replaying:
            saved = files.timeline.saved.cells.get(self.cell)
            problem = saved.problem if saved else ""
            if files.path is None:
                problem = "The notebook's path is not known: set XAIWS_NOTEBOOK."
            raise explain_miss(question, history, files.library.saved_for(self.cell), nth, problem)

        salt, segments = next(iter(sent)), None
        if found:
            self._claim(found)
            salt = found.salt
            if session is not None or len(found.calls) > 1:
                segments = files.journal.segments(found.link)
        script = Script(
            salt,
            sent.get(salt) or question.sent(salt, history),
            found,
            segments,
            pin,
            may_ask=not files.replaying,
        )
        return Plan(question, script, session, turns, place, nth)

    def _find(self, sent: list[Sent], place: Place, by: By) -> Recording | None:
        library = self._files.library
        journal = None if self._files.replaying else self._files.journal
        digests = [each.pin if by == "pin" else each.key for each in sent]
        nth = place.pin_nth if by == "pin" else place.key_nth
        own = [
            held
            for digest in digests
            for held in library.own(journal, by, digest, self.cell, nth)
            if held.recording.id not in self._taken
        ]
        if own:
            return max(own, key=lambda held: held.written).recording
        reserved = self._files.timeline.waiting if journal else set
        for digest in digests:
            spares = self._spares.get(digest) or library.others(
                journal, by, digest, self.cell, reserved
            )
            if found := next(spares, None):
                self._spares[digest] = spares
                return found
        return None

    def _claim(self, recording: Recording) -> None:
        self._taken.add(recording.id)
        self._files.library.claim(self.cell, recording)

    def keep(self, plan: Plan, outcome: Outcome) -> None:
        """Write a finished answer down, before anything else can go wrong."""
        recording, replayed = outcome.recording, outcome.answer.replayed
        self._used[plan.nth] = recording.id
        if not replayed:
            self.asked = True
            self._claim(recording)
        needs_items = plan.session is not None or len(recording.calls) > 1
        is_new = not (replayed and plan.script.segments)
        items = {recording.link: outcome.segments} if needs_items and is_new else {}
        if not self._files.replaying:
            self._unwritten.append((plan.place, recording))
        # What was replayed is recorded somewhere already, so it can wait for a larger write.
        if items or not replayed or len(self._unwritten) >= WRITE_BATCH:
            self._write(items)

    def _write(self, items: dict[str, Segments]) -> None:
        placed, self._unwritten = self._unwritten, []
        if placed or items:
            self._files.journal.put_recordings(placed, items)

    def show(self, plan: Plan, outcome: Outcome) -> Record:
        """The record for an output that shows this answer."""
        turns = self._join(plan.session, plan.turns, outcome.recording.link)
        return make_record(self.stamp, [outcome.recording], turns=turns, shown=True)

    def hold(self, plan: Plan, outcome: Outcome) -> None:
        """Keep an answer that no output shows for the cell's invisible record."""
        recording = outcome.recording
        self._unshown_turns += self._join(plan.session, plan.turns, recording.link)
        self._unshown_cost += recording.usage.cost_ticks or 0
        if not self.overflows:
            self._unshown[plan.nth] = recording
            self._unshown_bytes += len(msgspec.json.encode(recording))
        if self.overflows:
            self._unshown.clear()

    def hold_failure(self, plan: Plan, message: str) -> None:
        self._failures.append(Failure(plan.nth, plan.script.salt, plan.script.sent.key, message))
        self._unshown_bytes += len(msgspec.json.encode(self._failures[-1]))

    def add_turns(self, session: str, turns: Turns, links: list[str]) -> None:
        """Add turns that were made elsewhere."""
        after = zlib.crc32(_links(turns))
        for link in links:
            self._placements.append(Placement(session, link, after))
            self._unshown_turns.append(self._placements[-1])
            after = zlib.crc32(link.encode(), after)
        self.add_steps([Step(session, link) for link in links])

    def add_steps(self, steps: list[Step]) -> None:
        self._set_steps(self._steps + steps)

    def end(self, *, failed: bool) -> Record | None:
        """The invisible record, if the cell needs one. A cell that failed has no turn."""
        files = self._files
        self._write({})
        if failed and self._placements:
            self._placements, self._unshown_turns = [], []
            self._set_steps([step for step in self._steps if not step.link])
        failures = () if failed else tuple(sorted(self._failures, key=lambda each: each.nth))
        if (self._used or failures) and not files.replaying:
            ids = tuple(self._used[nth] for nth in sorted(self._used))
            files.journal.put_uses(
                self.cell, Uses(self.stamp, ids, tuple(self._placements), failures)
            )
            files.write_runs()
        if not (self._unshown or self._unshown_turns or failures or self.overflows):
            return None
        if self.overflows:
            self._unshown, failures = {}, ()
        answers = [self._unshown[nth] for nth in sorted(self._unshown)]
        record = make_record(
            self.stamp, answers, turns=tuple(self._unshown_turns), failures=failures
        )
        return msgspec.structs.replace(record, cost=self._unshown_cost)

    def _join(self, session: str | None, turns: Turns, link: str) -> tuple[Placement, ...]:
        if session is None:
            return ()
        self._placements.append(Placement(session, link, zlib.crc32(_links(turns))))
        self.add_steps([Step(session, link)])
        return (self._placements[-1],)

    def _set_steps(self, steps: list[Step]) -> None:
        self._steps = steps
        self._files.timeline.set_steps(self.cell, steps, time.time())
        self._files.write_entries()
