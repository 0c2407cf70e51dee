"""One run of a cell: each call gets its history, and a paid answer if one fits."""

from collections.abc import Callable, Coroutine, Sequence
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..conversation.compactor import compact
from ..conversation.record import Recording
from ..conversation.spending import LEDGER
from ..conversation.state import Conversation, Run
from ..conversation.throttle import Throttle
from ..conversation.turn import Outcome, Past, Script, read_value, run_turn
from ..diagnostics import warn
from ..digests import digest
from ..document.history import Turn, history_digest, placement
from ..document.providers import Provider
from ..document.record import Failure, Placement, Record, make_record
from ..document.snapshot import Cell, make_cell
from ..errors import FailedWhenRecorded, ReplayMiss, SchemaMismatch, XaiwsError
from ..events import Answer, Emit, Requested
from ..prompt.options import Options
from ..prompt.question import Question
from ..prompt.tools.calls import Execute
from .explain_miss import explain_asking_again, explain_miss, explain_pinned, refuse_setup
from .history_items import lacked_history
from .match import Matcher
from .new_records import NewRecords
from .recorder import Recorder
from .repeats import Repeats
from .setup import CurrentSetup
from .without_key import WithoutKey, naming

Work = Callable[[], Coroutine[Any, Any, Outcome]]


class Place(NamedTuple):
    """Which call of its cell this is: among all of them, and among those equal to it."""

    nth: int
    repeat: int


class Plan(NamedTuple):
    """A call that has been looked up, and is ready to be replayed or asked."""

    question: Question
    session: str | None
    history: Sequence[Turn]
    place: Place
    script: Script
    value: object = None
    """What the first recording gave under the schema, so that validators run once."""
    is_filed: bool = False


class CellRecorder:
    """A call goes through `look_up`, `answer` and `accept`, then `show` or `hold`.

    Only the work that `answer` returns runs on the socket loop.
    """

    def __init__(self, recorder: Recorder, provider: Provider, cell: Cell) -> None:
        """`cell` has the text that is running, and the records that it showed before."""
        self.recorder, self.provider, self.cell = recorder, provider, cell
        self.records = NewRecords(cell)
        self.calls = 0
        self.why_asked = self.overlooked = ""
        """What changed since the cell's last answer, or since the one that `--pin` kept."""
        self.own_turns: dict[str, list[Turn]] = {}
        self.resets: list[str | None] = []
        self.repeats = Repeats()
        self._current: Matcher | None = None
        self._last_document: object = None
        self._last_setup: CurrentSetup | None = None
        self._will_end = False
        self._keyless = WithoutKey(lambda: self._matcher.last_answers(), recorder.for_other_values)

    @classmethod
    def begin(cls, recorder: Recorder, provider: Provider, id: str, source: str) -> "CellRecorder":
        """Start a run of the cell with this id, which may be new to the document."""
        with recorder.lock:
            recorder.note_version(provider)
            recorder.back_up(provider.document)
            cell, shown = make_cell(id, source), provider.document.get(id)
            recorder.seen.add((id, cell.stamp))
            run = cls(recorder, provider, cell.showing(shown) if shown else cell)
            run._will_end = True
            return run

    def trial(self) -> "CellRecorder":
        """Return a copy whose look-ups take nothing from this run, for a dry run."""
        return self._copy_progress(CellRecorder(self.recorder, self.provider, self.cell))

    def _copy_progress[R: CellRecorder](self, copy: R) -> R:
        with self.recorder.lock:
            copy.calls, copy.repeats = self.calls, self.repeats.copy()
            copy.own_turns, copy.resets = self.own_turns, self.resets
            copy._matcher.taken |= self._matcher.taken
        return copy

    def history(self, session: str | None) -> list[Turn]:
        """Return the turns that the cells above show, then those that this run has added."""
        if session is None:
            return []
        with self.recorder.lock:
            self._catch_up()
            reading = self.recorder.read_above(self.provider.document, self.cell.id)
            is_reset = None in self.resets or session in self.resets
            above = () if is_reset else reading.turns.get(session, ())
            return [*above, *self.own_turns.get(session, ())]

    def past(self, session: str | None, history: Sequence[Turn], options: Options) -> Past:
        """Return a history as it goes on the wire."""
        recorder = self.recorder
        with recorder.lock:
            return recorder.history_items.past(recorder.journal, session, history, options.mask)

    def conversation(self, session: str | None) -> Conversation:
        with self.recorder.lock:
            return self.recorder.conversations.get(session)

    def look_up(
        self,
        question: Question,
        session: str | None,
        history: Sequence[Turn],
        *,
        fresh: bool = False,
        pin: bool = False,
        repeat: int | None = None,
    ) -> Plan:
        """Number a call, and take the first answer that the matching rule offers and that fits.

        A caller that makes only a part of the cell's calls tells equal ones apart by `repeat`.
        """
        recorder, above = self.recorder, history_digest(history)
        with recorder.lock:
            matcher = self._catch_up()
            forms = filter(None, (question, question.by_pixels))
            sent = [form.sent(salt, above) for form in forms for salt in matcher.salts]
            matcher.is_partial = repeat is not None or self.repeats.is_shared
            nth = self.calls
            self.calls += 1
            if recorder.replaying:
                self._fail_as_recorded(question, above, matcher.failures.get(nth))
            place = Place(nth, self.repeats.take(sent[0].key) if repeat is None else repeat)
        script = Script(matcher.salts[0], sent[0], may_ask=not recorder.replaying)
        plan = Plan(question, session, history, place, script)
        if not recorder.replaying and (fresh or recorder.client.settings.mode == "live"):
            return plan
        candidates, setup = matcher.candidates(sent, place.repeat, pin=pin), self._setup(question)
        refusal: XaiwsError | None = None
        while True:
            with recorder.lock:  # It is not held while the user's validators run.
                candidate = next(candidates, None)
            if candidate is None:
                return self._standing_in(plan, above) or self._missed(plan, above, refusal)
            recording = candidate.recording
            if objection := setup.objection(recording):
                matcher.taken.discard(recording.id)  # It may fit a later call.
                refusal = refusal or refuse_setup(objection)
            elif pin or not self._is_outdated(recording, plan):
                try:
                    value = read_value(question.options, recording)
                except SchemaMismatch as mismatch:
                    refusal = mismatch
                    continue
                plan = plan._replace(value=value, is_filed=candidate.is_filed)
                return self._replaying(plan, recording, above, pin=pin)

    def plan_again(self, question: Question, place: Place) -> Plan:
        """Return the plan of a one-off that found no answer, so that a batch need not keep it."""
        salt = self._matcher.salts[0]
        script = Script(salt, question.sent(salt, history_digest(())))
        return Plan(question, None, (), place, script)

    def answer(
        self, plan: Plan, emit: Emit, execute: Execute, throttle: Throttle | None = None
    ) -> Work:
        """Gather what the call needs from the journal, and return the work for the socket loop."""
        script, conversations = plan.script, self.recorder.conversations
        may_ask = script.may_ask and not script.is_settled
        past = (
            self.past(plan.session, plan.history, plan.question.options)
            if may_ask and plan.history
            else Past()
        )
        conversation = self.conversation(plan.session)
        run = Run(conversation, plan.question.options, emit, self.cell.id, throttle)
        setup = self._setup(plan.question).salted(script.salt)
        changes = ""
        if may_ask and not self._setup(plan.question).has_key:
            with self.recorder.lock:
                changes = self._keyless.why_it_asks(plan.question, plan.history, plan.place.nth)

        async def work() -> Outcome:
            async with conversations.turn_in(plan.session, conversation):
                with naming(changes):
                    outcome = await run_turn(run, plan.question, script, past, execute)
                if not outcome.replayed:
                    outcome = outcome._replace(recording=replace(outcome.recording, setup=setup))
                self.keep(plan, outcome)
                return outcome

        return work

    def replay(self, plan: Plan) -> Outcome:
        """Finish a one-off whose script is settled, with no trip to the socket loop."""
        outcome = Outcome(plan.script.recordings[0], [], replayed=True)
        self.keep(plan, outcome)
        return outcome

    def keep(self, plan: Plan, outcome: Outcome) -> None:
        """Put a finished turn in the journal, before anything else can go wrong."""
        recorder, recording = self.recorder, outcome.recording
        self._matcher.taken.add(recording.id)
        if not (outcome.replayed and plan.is_filed and recording is plan.script.recordings[0]):
            recorder.journal.add_answer(self.cell.id, self.cell.stamp, plan.place.repeat, recording)
        # A pinned turn may have replayed without its values.
        has_values = bool(plan.question.values) or not recording.sent.values
        is_new = has_values and outcome.segments and recording.link not in plan.script.segments
        if is_new and (plan.session is not None or len(recording.calls) > 1):
            recorder.journal.add_segments(recording.link, outcome.segments)
            if plan.session is not None:
                recorder.history_items.add(plan.session, recording.link, outcome.segments)

    def accept(self, plan: Plan, outcome: Outcome) -> Answer:
        """Check a finished turn against its schema, and return it as the user gets it."""
        recording = outcome.recording
        if outcome.replayed:
            LEDGER.replay(self.cell.id, recording.calls[-1].model, recording.usage)
        is_checked = outcome.replayed and recording is plan.script.recordings[0]
        value = plan.value if is_checked else read_value(plan.question.options, recording)
        self.records.note_answer(replayed=outcome.replayed)
        answer = recording.as_answer(value, replayed=outcome.replayed)
        marks = self._keyless.notes(plan.history, plan.place.nth, recording)
        return replace(answer, notes=(*answer.notes, *marks)) if marks else answer

    def annotate(self, plan: Plan, recording: Recording, notes: Sequence[str]) -> Recording:
        """Add notes to an answer that has just been given, in the journal too."""
        *calls, last = recording.calls
        recording = replace(recording, calls=(*calls, replace(last, notes=(*last.notes, *notes))))
        self.recorder.journal.add_answer(
            self.cell.id, self.cell.stamp, plan.place.repeat, recording
        )
        return recording

    def show(self, plan: Plan, recording: Recording, markdown: str) -> Record:
        """Return the record for the output that shows this answer."""
        with self.recorder.lock:
            turn = Turn(recording.link, recording, plan.question.prompt, self.cell.source)
            turns = self._join(plan.session, plan.history, turn)
            fields = {"turns": turns, "shown": True, "markdown": digest(markdown)}
            self.records.shown.append(record := make_record(self.cell.stamp, [recording], **fields))
            return record

    def hold(self, plan: Plan, recording: Recording) -> None:
        """Keep an answer that no output shows, for the cell's invisible record."""
        with self.recorder.lock:
            turn = Turn(recording.link, recording, None, self.cell.source)
            self.records.turns += self._join(plan.session, plan.history, turn)
            self.records.hold(plan.place.nth, recording)
            if not (self.recorder.replaying or self.records.remark):
                self.records.remark = self._setup(plan.question).remark(recording)
                if self.records.remark and not self._will_end:
                    warn(self.records.remark)

    def hold_failure(self, plan: Plan, message: str) -> None:
        """Keep the error of a batch's row, so that replay mode can give it again."""
        script = plan.script
        with self.recorder.lock:
            self.records.hold_failure(
                Failure(plan.place.nth, script.salt, script.sent.key, message)
            )

    def hold_imported(self, session: str, link: str) -> None:
        """Add a turn whose items the journal has, but which no call of ours made."""
        turn = Turn(link, None, None, self.cell.source)
        self.records.turns += self._join(session, self.history(session), turn)

    def reset(self, session: str | None) -> None:
        """Empty one conversation from here on, or with None all of them."""
        with self.recorder.lock:
            self.resets.append(session)
            for name in list(self.own_turns) if session is None else [session]:
                self.own_turns[name] = []
                self.records.turns = [t for t in self.records.turns if t.session != name]

    def compact(self, session: str, options: Options, emit: Emit) -> Coroutine[Any, Any, None]:
        """Return the work that has the older turns of this cell's history summarised."""
        items = list(self.past(session, self.history(session), options).items)
        conversation = self.conversation(session)

        async def work() -> None:
            async with self.recorder.conversations.turn_in(session, conversation):
                emit(Requested(options.model))
                found = conversation.state.compaction_of(items)
                if not (found and found.made_from == len(items)):  # As in an earlier Run All.
                    await compact(Run(conversation, options, emit, self.cell.id), items, force=True)

        return work()

    def warnings_before_asking(self, plan: Plan) -> list[str]:
        """Return the reasons why the user may want to stop this request.

        They appear in the live view only, so that a replay's output is the same.
        """
        warnings = [self.why_asked] * bool(self.why_asked and not plan.place.nth)
        if plan.session is not None:
            with self.recorder.lock:
                reading = self.recorder.read_above(self.provider.document, self.cell.id)
                warnings += self.recorder.assumptions(self.provider, self.cell.id)
            if number := reading.unanswered:
                cells = f"{number:,} %%grok cell{'s' * (number > 1)}"
                warnings.append(f"Not run since it was written or edited: {cells} above.")
        return warnings

    def end(self, *, failed: bool, count: int | None, is_blank: bool) -> list[Record]:
        """Tell the document and the journal what the cell now shows.

        Return the records that still need an invisible output.
        """
        recorder = self.recorder
        with recorder.lock:
            if recorder.replaying and self.calls:  # nbval compares what the cell printed.
                self.records.remark = "".join(record.remark for record in self.cell.records)
            if self.records.remark:
                warn(self.records.remark)
            invisible = self.records.invisible(failed=failed)
            records = (*self.records.shown, *invisible)
            cell = self.cell.with_records(records, count, is_blank=is_blank and not records)
            recorder.resets[cell.id, cell.stamp] = tuple(self.resets)
            self.provider.show(cell)
            if self.calls or self.records.turns:
                for memo in self.records.memos(invisible):
                    recorder.journal.add_memo(memo)
            if [(r.ids, r.turns) for r in records if r.turns] != [
                (r.ids, r.turns) for r in self.cell.records if r.turns
            ]:
                recorder.note_unsaved_work(self.provider)
            if self.calls:
                recorder.list_in_index(cell)
            recorder.journal.database.flush()
            return invisible

    @property
    def _matcher(self) -> Matcher:
        return self._current or self._catch_up()

    def _catch_up(self) -> Matcher:
        """Have the journal brought up to date, and return the matcher for it."""
        recorder, document = self.recorder, self.provider.document
        is_new = self._current is None or self._current.journal is not recorder.journal
        if is_new or document is not self._last_document:
            self._last_document = document
            recorder.catch_up(document, self.cell)
        if is_new or self._current is None:
            self._current = Matcher(recorder.journal, document, self.cell, recorder.seen)
            recorder.list_in_index(self.cell)
        return self._current

    def _setup(self, question: Question) -> CurrentSetup:
        """Return the call's setup, which all the rows of a batch share."""
        setup = self._last_setup
        if setup is None or setup.options is not question.options:
            setup = self._last_setup = CurrentSetup(self.recorder.client.settings, question.options)
        return setup

    def _is_outdated(self, recording: Recording, plan: Plan) -> bool:
        """Say whether an answer was given on placeholders, though the real history is now here."""
        if self.recorder.replaying or not lacked_history(recording):
            return False
        return not self.past(plan.session, plan.history, plan.question.options).notes

    def _replaying(self, plan: Plan, found: Recording, above: str, *, pin: bool) -> Plan:
        recordings, segments = [found], {}
        with self.recorder.lock:
            if len(found.calls) > 1 and not pin:
                recordings += self._matcher.branches(found, plan.place.repeat)
            if plan.session is not None or len(found.calls) > 1:
                kept = ((r.link, self.recorder.journal.segments(r.link)) for r in recordings)
                segments = {link: items for link, items in kept if items}
        recordings[1:] = [
            each
            for each in recordings[1:]
            if not self._setup(plan.question).objection(each) and _fits_schema(plan.question, each)
        ]
        if pin and not plan.place.nth:
            self.overlooked = explain_pinned(plan.question, above, found)
        script = plan.script
        sent = plan.question.sent(found.salt, above) if pin else found.sent
        return plan._replace(
            script=Script(found.salt, sent, recordings, segments, pin, script.may_ask)
        )

    def _standing_in(self, plan: Plan, above: str) -> Plan | None:
        """Return a plan that replays an answer for other values, if `without_key` allows that."""
        recorder, question = self.recorder, plan.question
        if recorder.replaying or self._setup(question).has_key:
            return None
        # A worker that makes only some of the calls cannot tell which recorded one is in its place.
        if recorder.client.settings.without_key != "recorded" or self._matcher.is_partial:
            return None
        with recorder.lock:
            found = self._keyless.stand_in(question, plan.history, plan.place.nth)
        if not found:
            return None
        # Without its values, the question is not journalled as what this answer was given to.
        return plan._replace(
            question=replace(question, values=()),
            script=Script(found.salt, question.sent(found.salt, above), [found], pinned=True),
            value=read_value(question.options, found),
            is_filed=True,
        )

    def _missed(self, plan: Plan, above: str, refusal: XaiwsError | None) -> Plan:
        with self.recorder.lock:
            if self.recorder.replaying:
                raise refusal or self._replay_miss(plan, above)
            if not plan.place.nth and (last := next(self._matcher.last_answers(), None)):
                objection = self._setup(plan.question).objection(last)
                self.why_asked = explain_asking_again(plan.question, above, last, objection)
        return plan

    def _replay_miss(self, plan: Plan, above: str) -> ReplayMiss:
        recorder, nth = self.recorder, plan.place.nth
        problem = recorder.problem_in(self.provider.document, self.cell)
        if recorder.export is None:
            problem = "The notebook's path is not known: set XAIWS_NOTEBOOK."
        saved = list(islice(self._matcher.last_answers(), max(nth + 1, 100)))
        return explain_miss(plan.question, above, saved, nth, problem)

    def _fail_as_recorded(self, question: Question, above: str, failure: Failure | None) -> None:
        if failure and failure.key == question.sent(failure.salt, above).key:
            self.records.hold_failure(failure)
            raise FailedWhenRecorded(failure.message)

    def _join(
        self, session: str | None, above: Sequence[Turn], turn: Turn
    ) -> tuple[Placement, ...]:
        if session is None:
            return ()
        self.own_turns.setdefault(session, []).append(turn)
        return (placement(session, above, turn.link),)


def _fits_schema(question: Question, recording: Recording) -> bool:
    try:
        read_value(question.options, recording)
    except SchemaMismatch:
        return False
    return True
