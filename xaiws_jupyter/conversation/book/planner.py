"""Which recording, if any, each call of one execution of a cell gets."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from ...errors import ReplayMiss
from ...prompt.question import Question, Sent
from ..record import FailedWhenRecorded, Failure, Recording
from ..turn import Script
from .files import Files
from .histories import Turns, joined_links
from .journal import By, Place
from .misses import explain_asking_again, explain_miss, explain_pinned


class Plan(NamedTuple):
    question: Question
    script: Script
    session: str | None
    turns: Turns
    place: Place
    nth: int
    why_asked: str
    """What changed since the cell's last answer, if the user may not know."""
    overlooked: str
    """What changed since a pinned answer."""


class Planner:
    def __init__(self, files: Files, cell: str) -> None:
        self._files, self._cell = files, cell
        self.calls = 0
        self.failed_again: list[Failure] = []
        self._occurrences: Counter[str] = Counter()
        self._spares: dict[str, Iterator[Recording]] = {}
        self._taken: set[str] = set()

    def plan(
        self, question: Question, session: str | None, turns: Turns, *, look: bool, pin: bool
    ) -> Plan:
        """Number this call among its equals and, if `look`, find the recording that fits it."""
        files, history = self._files, sha256(joined_links(turns)).hexdigest()
        unsalted = question.sent("", history)
        key, pinned = unsalted.key, unsalted.pin
        place = Place(self._cell, self._occurrences[key], self._occurrences[pinned])
        nth, self.calls = self.calls, self.calls + 1
        failure = files.library.failure(self._cell, nth) if files.replaying else None
        if failure and failure.key == question.sent(failure.salt, history).key:
            self.failed_again.append(failure)
            raise FailedWhenRecorded(failure.message)
        self._occurrences.update((key, pinned))

        sent = {salt: question.sent(salt, history) for salt in files.library.salts(self._cell)}
        found = self._find(list(sent.values()), place, "pin" if pin else "key") if look else None
        if found is None and files.replaying:
            raise self._miss(question, history, nth)

        salt, segments = next(iter(sent)), None
        if found:
            self.claim(found)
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
        last = self._last_answer() if look and not (found or nth) else None
        why_asked = explain_asking_again(question, history, last) if last else ""
        overlooked = explain_pinned(question, history, found) if found and pin and not nth else ""
        return Plan(question, script, session, turns, place, nth, why_asked, overlooked)

    def claim(self, recording: Recording) -> None:
        self._taken.add(recording.id)
        self._files.library.claim(self._cell, recording)

    def _find(self, sent: list[Sent], place: Place, by: By) -> Recording | None:
        library = self._files.library
        journal = None if self._files.replaying else self._files.journal
        digests = [each.pin if by == "pin" else each.key for each in sent]
        nth = place.pin_nth if by == "pin" else place.key_nth
        own = [
            held
            for digest in digests
            for held in library.own(journal, by, digest, self._cell, nth)
            if held.recording.id not in self._taken
        ]
        if own:
            return max(own, key=lambda held: held.written).recording
        reserved = self._reserved if journal else set
        for digest in digests:
            spares = self._spares.get(digest) or library.others(
                journal, by, digest, self._cell, reserved
            )
            if found := next(spares, None):
                self._spares[digest] = spares
                return found
        return None

    def _reserved(self) -> set[str]:
        timeline = self._files.timeline
        vacated = timeline.split_from(self._cell)
        for cell in vacated:
            self._files.library.release(cell)
        return timeline.waiting() - vacated

    def _last_answer(self) -> Recording | None:
        journal = self._files.journal
        _, uses = journal.uses(self._cell) or (0, None)
        if uses and uses.ids:
            return journal.by_id(uses.ids[0])
        return next(iter(self._files.library.saved_for(self._cell)), None)

    def _miss(self, question: Question, history: str, nth: int) -> ReplayMiss:
        files = self._files
        saved = files.timeline.saved.cells.get(self._cell)
        problem = saved.problem if saved else ""
        if files.path is None:
            problem = "The notebook's path is not known: set XAIWS_NOTEBOOK."
        return explain_miss(question, history, files.library.saved_for(self._cell), nth, problem)
