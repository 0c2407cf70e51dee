"""An export file as the only store of some calls: they replay from it, and add to it."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict

from ..conversation.record import Recording
from ..conversation.state import Client
from ..conversation.throttle import Throttle
from ..conversation.turn import Outcome
from ..diagnostics import warn_once
from ..document.providers import Provider
from ..document.record import Failure, Record, make_record
from ..document.snapshot import Cell, Document, make_cell
from ..errors import FailedWhenRecorded, InputError, ReplayMiss, SettingsError, XaiwsError
from ..events import Answer, Emit
from ..prompt.question import Question
from ..prompt.tools.calls import Execute
from .cell_recorder import CellRecorder, Plan, Work
from .export import Line, encode_line, import_export
from .journal import Journal
from .match import Matcher
from .recorder import Recorder

_CHECKED_BYTES = 256


class CannotRecord(InputError, SettingsError):
    """The file cannot be written, so no request is sent whose answer would be lost."""


class FileStore(Recorder):
    """Holds the file's answers in a temporary journal. Several processes may add to one file."""

    def __init__(self, client: Client, path: Path) -> None:
        super().__init__(client)
        self.export = self.path = path
        self.failures: dict[str, Failure] = {}
        """The rows that failed, by key."""
        self.examples: dict[str, dict[str, Recording]] = {}
        """The last answer to each template with its options, by salt and digest."""
        self._has_lines = False
        self._read, self._tail = 0, b""
        self._is_writable = False

    def catch_up(self, document: Document, running: Cell | None = None) -> None:
        """Do nothing: a run of calls sees the file as `read_on` left it."""

    def read_on(self) -> None:
        """Take in the lines that were added since the last time."""
        with self.lock:
            if self._tail != self._tail_at(self._read):  # It was replaced or deleted.
                self.disk = self.journal = Journal()
                self._read, self.failures, self.examples = 0, {}, {}
                self._is_writable = self._has_lines = False
            size = self._size()
            problems = (
                import_export(self.path, self.journal, self._read, self._note).problems
                if size
                else []
            )
            # A first line that another process is still writing begins as ours do.
            if problems and not (self._has_lines or self._tail_at(10) == b'{"format":'):
                raise InputError(
                    f"{self.path} is not a recording, so it is left as it is. {problems[0]}"
                )
            for problem in () if self._read else problems:
                warn_once(f"{problem} That line is not used.")
            if self._tail_at(size).endswith(b"\n"):
                self._read = size
            self._tail = self._tail_at(self._read)

    def _note(self, line: Line) -> None:
        self.failures |= {each.key: each for each in line.failures}
        self._has_lines = True
        for answer in line.answers:
            if answer.sent.values:
                self.examples.setdefault(answer.salt, {})[answer.sent.pin] = answer

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def require_writable(self) -> None:
        """Create the file if need be, and end a last line that a crash or an editor left open."""
        with self.lock:
            if not self._is_writable:
                self.append(b"\n" * (self._tail_at(self._size())[-1:] not in (b"", b"\n")))
                self._is_writable = True

    def append(self, data: bytes) -> None:
        """Add whole lines in one write, which other processes' lines cannot split."""
        try:
            with self.path.open("ab", buffering=0) as file:
                while data:
                    data = data[file.write(data) :]
        except OSError as error:
            self._is_writable = False
            raise CannotRecord(cannot_write(self.path, error.strerror)) from None

    def _tail_at(self, end: int) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(start := max(end - _CHECKED_BYTES, 0), os.SEEK_SET)
                return file.read(end - start)
        except OSError:
            return b""


def cannot_write(path: Path, why: str | None) -> str:
    """Return the message for a recording that cannot be written."""
    return f"The recording {path} cannot be written: {why}. Choose another path."


class _Matcher(Matcher):
    first_salt = ""

    @cached_property
    def salts(self) -> list[str]:
        """Processes that begin an empty file together must agree on its salt."""
        return list(dict.fromkeys(self.journal.salts(self._cell.id))) or [self.first_salt]


class FileRecorder(CellRecorder):
    """One run of some calls, which the file knows as the cell `name`."""

    recorder: FileStore

    def __init__(self, store: FileStore, name: str, salt: str) -> None:
        super().__init__(store, Provider(), make_cell(name, ""))
        store.read_on()
        self._salt, self._unwritten = salt, deque[bytes]()
        self._current = matcher = _Matcher(store.journal, self.provider.document, self.cell, set())
        matcher.first_salt = salt

    def trial(self) -> "FileRecorder":
        """Return a copy whose look-ups take nothing from this run."""
        return self._copy_progress(FileRecorder(self.recorder, self.cell.id, self._salt))

    def example_of(self, question: Question) -> Recording | None:
        """Return an answer in the file to this template, if one may stand for such a call."""
        with self.recorder.lock:
            for salt, examples in self.recorder.examples.items():
                example = examples.get(question.sent(salt, "").pin)
                if example and not self._setup(question).objection(example):
                    return example
        return None

    def answer(
        self, plan: Plan, emit: Emit, execute: Execute, throttle: Throttle | None = None
    ) -> Work:
        """Return the work for the socket loop, once it is sure that an answer can be kept."""
        if plan.script.may_ask and not plan.script.recordings:
            self.recorder.require_writable()
        return super().answer(plan, emit, execute, throttle)

    def keep(self, plan: Plan, outcome: Outcome) -> None:
        """Queue a new answer for the file. The socket loop calls this, so it writes nothing."""
        super().keep(plan, outcome)
        if not outcome.replayed:
            self._queue(make_record(self.cell.stamp, [outcome.recording]), plan)

    def accept(self, plan: Plan, outcome: Outcome) -> Answer:
        """Write the answer, then check it."""
        self.flush()
        return super().accept(plan, outcome)

    def hold_failure(self, plan: Plan, message: str) -> None:
        """Write a row's error, so that replay mode can give it again."""
        failure = Failure(plan.place.nth, plan.script.salt, plan.script.sent.key, message)
        known = self.recorder.failures.get(failure.key)
        if not (self.recorder.replaying or (known and known.message == message)):
            self._queue(make_record(self.cell.stamp, [], failures=(failure,)), plan)
            self.flush()

    def flush(self) -> None:
        """Write the answers that have arrived."""
        with self.recorder.lock:
            if lines := list(self._unwritten):
                self.recorder.append(b"".join(lines))
                for _ in lines:
                    self._unwritten.popleft()

    def _queue(self, record: Record, plan: Plan) -> None:
        line = Line(**asdict(record), cell=self.cell.id, repeat=plan.place.repeat, more=True)
        self._unwritten.append(encode_line(line) + b"\n")

    def _fail_as_recorded(self, *_: object) -> None:
        """Do nothing. A script numbers its calls anew, so `_missed` finds failures by key."""

    def _missed(self, plan: Plan, above: str, refusal: XaiwsError | None) -> Plan:
        store = self.recorder
        if not store.replaying:
            return plan
        if failure := next(self._failures_of(plan, above), None):
            raise FailedWhenRecorded(failure.message)
        lack = "has no answer to this call" if store.path.exists() else "does not exist"
        raise refusal or ReplayMiss(
            f"The recording {store.path} {lack}.\nReplay mode never asks. Undo any change to the "
            "prompt, its values or its options, or run this in `auto` mode to record it."
        )

    def _failures_of(self, plan: Plan, above: str) -> Iterator[Failure]:
        failures = self.recorder.failures
        for salt in {each.salt for each in failures.values()}:
            if failure := failures.get(plan.question.sent(salt, above).key):
                yield failure
