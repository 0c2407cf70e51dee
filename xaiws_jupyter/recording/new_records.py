"""The records that a run of a cell leaves in its outputs."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from ..conversation.record import Recording
from ..document.record import MAX_RECORD_BYTES, Failure, Placement, Record, make_record
from ..document.snapshot import Cell
from .journal_format import Memo


class NewRecords:
    """Collects the answers of one run, and decides which earlier ones stay beside them."""

    def __init__(self, before: Cell) -> None:
        self._before = before
        self.shown: list[Record] = []
        """The records that have an output of their own: an answer's, or a chat's."""
        self.turns: list[Placement] = []
        self.remark = ""
        self.asked = self.replayed = 0
        self._held: dict[int, Recording] = {}
        self._held_ids: dict[int, str] = {}
        self._failures: list[Failure] = []
        self._bytes = self._cost = 0

    @property
    def overflows(self) -> bool:
        """Whether the answers that no output shows are too large for the notebook to keep."""
        return self._bytes > MAX_RECORD_BYTES

    def note_answer(self, *, replayed: bool) -> None:
        self.replayed += replayed
        self.asked += not replayed

    def hold(self, nth: int, recording: Recording) -> None:
        """Add the answer to call number `nth` to the invisible record."""
        self._held_ids[nth] = recording.id
        self._cost += sum(call.usage.cost_ticks or 0 for call in recording.calls)
        if not self.overflows:
            self._held[nth] = recording
            self._bytes += len(msgspec.json.encode(recording))

    def hold_failure(self, failure: Failure) -> None:
        self._failures.append(failure)
        self._bytes += len(msgspec.json.encode(failure))

    def invisible(self, *, failed: bool) -> list[Record]:
        """Return the records that no output shows: this run's, then any chat's that it missed.

        A run that failed adds no turn.
        """
        if failed:
            self.turns, self._failures = [], []
        before = self._before.records
        answers = [] if self.overflows else [self._held[nth] for nth in sorted(self._held)]
        fell_short = failed or self.overflows or self._only_did_less()
        used = {each.id for each in answers} | {id for record in self.shown for id in record.ids}
        # The answer that the cell showed comes first, since a failed cell shows it again.
        calls = sorted((r for r in before if r.chat is None), key=lambda record: not record.shown)
        earlier = [a for r in calls for a in r.recordings if fell_short and a.id not in used]
        failures = () if self.overflows else self._sorted_failures()
        record = make_record(
            self._before.stamp,
            answers,
            earlier=tuple(earlier),
            turns=tuple(self.turns),
            failures=failures,
            remark=self.remark,
        )
        is_needed = answers or earlier or self.turns or failures or self.overflows
        opened = {None, *(each.chat for each in self.shown)}
        chats = [each for each in before if failed and each.answers and each.chat not in opened]
        return [replace(record, cost=self._cost)] * bool(is_needed) + chats

    def memos(self, invisible: Sequence[Record]) -> Iterator[Memo]:
        """Yield what the journal keeps of this run's records, which has no limit on size."""
        cell = self._before.id
        yield from (Memo.of(cell, record) for record in self.shown if record.chat is None)
        if invisible and (self._held_ids or self.turns or self._failures):
            ids = [self._held_ids[nth] for nth in sorted(self._held_ids)]
            record = replace(invisible[0], failures=self._sorted_failures())
            yield Memo.of(cell, record, list(dict.fromkeys([*ids, *record.ids])))

    def _only_did_less(self) -> bool:
        """Say whether the run may have got only part way: it replayed a part, and asked nothing."""
        cell = self._before
        is_unchanged = any(record.stamp == cell.stamp for record in cell.records)
        return not (cell.shows_answer or self.asked or self.shown) and bool(
            self.replayed or is_unchanged
        )

    def _sorted_failures(self) -> tuple[Failure, ...]:
        return tuple(sorted(self._failures, key=lambda each: each.nth))
